//! Numbers that stand for clients and links, so that a stale one is an error and not a crash.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use crate::result::{NrResult, Outcome, bad};

/// Clients at once, and links at once.
const SLOTS: usize = 64;

/// A number that no handle of any kind has had. Its remainder by [`SLOTS`] is free for a slot.
pub(crate) fn fresh() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(1);
    MADE.fetch_add(1, Relaxed) * SLOTS as u64
}

pub(crate) fn stale(kind: &str, handle: u64) -> NrResult {
    NrResult::NrStaleHandle.because(format_args!("{handle} is no {kind}: it is gone, or never was one"))
}

/// A call that panicked has been reported, and leaves nothing that is unsafe to use.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Slot<T> {
    /// Zero while it is free. It is apart from the lock, so that no other handle's calls ever touch that.
    handle: AtomicU64,
    value: Mutex<Option<T>>,
}

pub(crate) struct Table<T> {
    kind: &'static str,
    slots: [Slot<T>; SLOTS],
}

impl<T> Table<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, slots: [const { Slot { handle: AtomicU64::new(0), value: Mutex::new(None) } }; SLOTS] }
    }

    pub fn add(&self, value: T) -> Outcome<u64> {
        let claim =
            |(handle, slot): &(u64, &Slot<T>)| slot.handle.compare_exchange(0, *handle, Relaxed, Relaxed).is_ok();
        let (handle, slot) = (fresh()..).zip(&self.slots).find(claim).ok_or_else(|| {
            NrResult::NrRefused.because(format_args!("{SLOTS} {}s are open already, which is the limit", self.kind))
        })?;
        *lock(&slot.value) = Some(value);
        Ok(handle)
    }

    pub fn remove(&self, handle: u64) -> Outcome<T> {
        let mut value = lock(&self.slot(handle)?.value);
        self.slot(handle)?.handle.store(0, Relaxed);
        value.take().ok_or_else(|| stale(self.kind, handle))
    }

    /// Waits for any other thread's call on it.
    #[inline]
    pub fn with<R>(&self, handle: u64, call: impl FnOnce(&mut T) -> Outcome<R>) -> Outcome<R> {
        self.call(handle, lock(&self.slot(handle)?.value), call)
    }

    /// For an audio thread: another thread's call on it is an error.
    pub fn at_once<R>(&self, handle: u64, call: impl FnOnce(&mut T) -> Outcome<R>) -> Outcome<R> {
        match self.slot(handle)?.value.try_lock() {
            Ok(value) => self.call(handle, value, call),
            Err(TryLockError::Poisoned(value)) => self.call(handle, value.into_inner(), call),
            Err(TryLockError::WouldBlock) => Err(bad(format_args!("another thread is using that {}", self.kind))),
        }
    }

    #[inline]
    fn call<R>(
        &self,
        handle: u64,
        mut value: MutexGuard<Option<T>>,
        call: impl FnOnce(&mut T) -> Outcome<R>,
    ) -> Outcome<R> {
        // Again, as it may have gone before the lock was taken.
        self.slot(handle)?;
        call(value.as_mut().ok_or_else(|| stale(self.kind, handle))?)
    }

    #[inline]
    fn slot(&self, handle: u64) -> Outcome<&Slot<T>> {
        let slot = &self.slots[handle as usize % SLOTS];
        if handle != 0 && slot.handle.load(Relaxed) == handle { Ok(slot) } else { Err(stale(self.kind, handle)) }
    }
}
