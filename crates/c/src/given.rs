//! What C passes in, checked as far as it can be.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use nextroom_client::protocol::LONGEST_MESSAGE;

use crate::result::{Outcome, bad};

/// The most bytes in an array. No larger one fits in a message, and a count that was negative is caught by it.
const LONGEST_LIST: usize = 4 * LONGEST_MESSAGE;

/// The header's `const char *`. Only C and [`Text::lend`] make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub(crate) fn null() -> Self {
        Self(std::ptr::null())
    }

    /// For C to read. The bytes must end with a zero.
    pub(crate) fn lend(text: *const c_char) -> Self {
        Self(text)
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn get(&self, name: &str) -> Outcome<&str> {
        needed(name, self.optional(name)?)
    }

    pub(crate) fn optional(&self, name: &str) -> Outcome<Option<&str>> {
        // SAFETY: by the header's rule, text that isn't NULL ends with a zero, and lasts for the call.
        let text = (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str());
        text.transpose().map_err(|_| bad(format_args!("`{name}` isn't UTF-8")))
    }
}

#[inline]
pub(crate) fn needed<T>(name: &str, pointer: Option<T>) -> Outcome<T> {
    pointer.ok_or_else(|| bad(format_args!("`{name}` is NULL")))
}

/// An enum, which in C may hold any number.
pub(crate) fn constant<E: CheckedBitPattern<Bits = u32>>(name: &str, given: &MaybeUninit<E>) -> Outcome<E> {
    // SAFETY: `E` has the layout of its `Bits`, and C has given it some value.
    let number = unsafe { given.as_ptr().cast::<u32>().read() };
    bytemuck::checked::try_cast(number)
        .map_err(|_| bad(format_args!("`{name}` is {number}, which is none of its constants")))
}

/// An array.
///
/// # Safety
/// `first` is NULL, or points to `count` items that last for `'a`.
#[inline]
pub(crate) unsafe fn list<'a, T>(name: &str, first: *const T, count: usize) -> Outcome<&'a [T]> {
    // SAFETY: it isn't NULL, and the caller promises the rest.
    Ok(if has_items(name, first, count)? { unsafe { std::slice::from_raw_parts(first, count) } } else { &[] })
}

/// An array to fill, zeroed.
///
/// # Safety
/// As for [`list`], and nothing else uses the items meanwhile.
pub(crate) unsafe fn zeroed<'a>(name: &str, first: *mut f32, count: usize) -> Outcome<&'a mut [f32]> {
    if !has_items(name, first, count)? {
        return Ok(&mut []);
    }
    // SAFETY: it isn't NULL, zero bytes are a float, and the caller promises the rest.
    unsafe {
        first.write_bytes(0, count);
        Ok(std::slice::from_raw_parts_mut(first, count))
    }
}

#[inline]
fn has_items<T>(name: &str, first: *const T, count: usize) -> Outcome<bool> {
    if count > LONGEST_LIST / size_of::<T>() {
        Err(bad(format_args!("`{name}` has {count} items, which is past the limit of {LONGEST_LIST} bytes")))
    } else if count > 0 && first.is_null() {
        Err(bad(format_args!("`{name}` is NULL, but its count is {count}")))
    } else {
        Ok(count > 0)
    }
}
