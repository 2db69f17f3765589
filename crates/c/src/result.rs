//! How a call ends, and the message that goes with a failure.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nextroom_client::ClientError;

use crate::given::Text;

/// Octave bands, from 125 Hz to 8 kHz.
pub const BANDS: usize = 7;
const _: () = assert!(BANDS == nextroom_client::units::BANDS);

/// The version of this header. A library of another version, by nr_version(), doesn't fit it.
pub const NR_VERSION: u32 = 1;

/// How a call ended. Errors are negative, and nr_error() explains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum NrResult {
    /// It is done.
    NrOk = 0,
    /// No error: the answer hasn't come, or there is nothing new.
    NrNotYet = 1,
    /// A NULL pointer, an unknown constant, text that isn't UTF-8, or a size that doesn't fit.
    NrBadArgument = -1,
    /// The client, ticket or link has been closed or forgotten, or never was one.
    NrStaleHandle = -2,
    /// The service didn't start, or nothing is listening, or it speaks another version.
    NrCantConnect = -3,
    /// The service went before it answered. The client is getting it back.
    NrLost = -4,
    /// What was asked for can't be done. The client is still good.
    NrRefused = -5,
    /// A fault in this library, which stopped at its edge. Please report it.
    NrInternal = -6,
}

/// Its error has left a message.
pub(crate) type Outcome<T = ()> = Result<T, NrResult>;

/// Bytes in a message. They are set aside, so that a failure on an audio thread allocates nothing.
const LONGEST: usize = 2048;

thread_local! {
    static MESSAGE: RefCell<[u8; LONGEST + 1]> = const { RefCell::new([0; LONGEST + 1]) };
}

impl NrResult {
    /// Leaves a message for `nr_error`.
    #[cold]
    pub(crate) fn because(self, why: impl Display) -> Self {
        MESSAGE.with_borrow_mut(|message| {
            let mut room = &mut message[..LONGEST];
            let _ = write!(room, "{why}");
            let written = LONGEST - room.len();
            // A message that is cut short still ends with a whole letter.
            let whole = message[..written].utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
            message[whole] = 0;
        });
        self
    }
}

impl From<&ClientError> for NrResult {
    fn from(error: &ClientError) -> Self {
        match error {
            ClientError::Connect(_) => Self::NrCantConnect.because(error),
            ClientError::Lost => Self::NrLost.because(error),
            ClientError::Refused(_) => Self::NrRefused.because(error),
        }
    }
}

impl From<ClientError> for NrResult {
    fn from(error: ClientError) -> Self {
        Self::from(&error)
    }
}

pub(crate) fn bad(why: impl Display) -> NrResult {
    NrResult::NrBadArgument.because(why)
}

/// The body of every call. No panic gets past it.
#[inline]
pub(crate) fn guard(call: impl FnOnce() -> Outcome) -> NrResult {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(outcome) => outcome.err().unwrap_or(NrResult::NrOk),
        Err(panic) => {
            let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            NrResult::NrInternal.because(format_args!("the library panicked: {}", why.unwrap_or("it gave no reason")))
        }
    }
}

/// The NR_VERSION that this library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn nr_version() -> u32 {
    NR_VERSION
}

/// Why this thread's last error happened, or "" if it has had none. The text lasts until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn nr_error() -> Text {
    Text::lend(MESSAGE.with(|message| message.as_ptr().cast_const().cast()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        assert_eq!(guard(|| panic!("at {}", std::hint::black_box(7))), NrResult::NrInternal);
        assert_eq!(nr_error().get("message"), Ok("the library panicked: at 7"));
    }

    #[test]
    fn a_long_message_is_cut_between_letters() {
        bad(format!("a{}", "é".repeat(LONGEST)));
        assert_eq!(nr_error().get("message").map(str::len), Ok(LONGEST - 1));
    }
}
