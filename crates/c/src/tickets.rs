//! Answers that are on their way.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nextroom_client::{Client, ClientError, Pending};

use crate::connection::{CLIENTS, Connection, NrClient};
use crate::given::needed;
use crate::handles::{fresh, lock, stale};
use crate::lent::Lent;
use crate::result::{NrResult, Outcome, bad, guard};

/// Stands for an answer that is on its way. It lasts, with all that its answer points to, until nr_forget() or
/// nr_close(). A call that only loads something may be given NULL for its ticket: a failure then comes as
/// NR_EVENT_REFUSED.
pub type NrTicket = u64;

/// For `milliseconds`: waits until the answer has come, or the service is lost. With 0, a call returns at once.
#[expect(dead_code, reason = "it is 49 days, and needs no case of its own")]
pub const NR_FOREVER: u32 = 0xFFFF_FFFF;

/// It owns what an answer points to, and last the answer itself.
type Answer = Result<Lent, ClientError>;

struct Ticket {
    wait: Box<dyn Fn(Duration) -> Option<Answer> + Send>,
    answer: Option<Answer>,
}

/// Each has a lock of its own, so that a thread that waits for one holds up no other.
type Shared = Arc<Mutex<Ticket>>;

static TICKETS: Mutex<BTreeMap<NrTicket, (NrClient, Shared)>> = Mutex::new(BTreeMap::new());

/// Gives the ticket for an answer, if the game wants one.
fn issue<T: 'static, C: Copy + Any>(
    client: NrClient,
    ticket: Option<&mut NrTicket>,
    pending: Pending<T>,
    convert: fn(T, &mut Lent) -> C,
) {
    let Some(ticket) = ticket else { return };
    let keep = move |answer| {
        let mut lent = Lent::default();
        let converted = convert(answer, &mut lent);
        lent.list(vec![converted]);
        lent
    };
    let wait = Box::new(move |time| Some(pending.wait_for(time)?.map(keep)));
    *ticket = fresh();
    lock(&TICKETS).insert(*ticket, (client, Mutex::new(Ticket { wait, answer: None }).into()));
}

/// The body of a call that loads something.
pub(crate) fn order(
    client: NrClient,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
    call: impl FnOnce(&mut Connection) -> Outcome<Pending<()>>,
) -> NrResult {
    let ticket = ticket.map(|ticket| ticket.write(0));
    guard(|| CLIENTS.with(client, |connection| call(connection).map(|done| issue(client, ticket, done, |(), _| ()))))
}

/// The body of a call that asks something.
pub(crate) fn ask<T: 'static, C: Copy + Any>(
    client: NrClient,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
    convert: fn(T, &mut Lent) -> C,
    call: impl FnOnce(&mut Client) -> Outcome<Pending<T>>,
) -> NrResult {
    guard(|| {
        let ticket = Some(needed("ticket", ticket)?.write(0));
        CLIENTS.with(client, |open| call(&mut open.client).map(|pending| issue(client, ticket, pending, convert)))
    })
}

/// The body of a call that reads an answer.
pub(crate) fn read<C: Copy + Any>(handle: NrTicket, milliseconds: u32, out: Option<&mut MaybeUninit<C>>) -> NrResult {
    guard(|| {
        let (out, ticket) = (needed("answer", out)?, find(handle)?);
        let mut ticket = lock(&ticket);
        let answer = ticket.wait(milliseconds)?.last();
        out.write(answer.ok_or_else(|| bad(format_args!("ticket {handle} is for another kind of answer")))?);
        Ok(())
    })
}

impl Ticket {
    fn wait(&mut self, milliseconds: u32) -> Outcome<&Lent> {
        if self.answer.is_none() {
            self.answer = (self.wait)(Duration::from_millis(milliseconds.into()));
        }
        Ok(self.answer.as_ref().ok_or(NrResult::NrNotYet)?.as_ref()?)
    }
}

fn find(ticket: NrTicket) -> Outcome<Shared> {
    lock(&TICKETS).get(&ticket).map(|(_, found)| found.clone()).ok_or_else(|| stale("ticket", ticket))
}

pub(crate) fn forget_all(client: NrClient) {
    lock(&TICKETS).retain(|_, (owner, _)| *owner != client);
}

/// Waits for any ticket's answer. It gives NR_OK, NR_NOT_YET or the question's own error, as often as it is called.
/// Other threads can use the client meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn nr_wait(ticket: NrTicket, milliseconds: u32) -> NrResult {
    guard(|| lock(&*find(ticket)?).wait(milliseconds).map(drop))
}

/// Frees a ticket and its answer. It cancels nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nr_forget(ticket: NrTicket) -> NrResult {
    guard(|| {
        let forgotten = lock(&TICKETS).remove(&ticket);
        forgotten.map(drop).ok_or_else(|| stale("ticket", ticket))
    })
}
