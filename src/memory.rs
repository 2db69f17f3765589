//! A hint to the processor's cache.

/// Asks for memory that will soon be read, for loops that would otherwise spend much of their time waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T]) {
    (0..size_of_val(items)).step_by(64).for_each(|offset| prefetch_address(items.as_ptr().addr() + offset));
}

/// The same for one cache line. Any address will do.
#[inline(always)]
pub(crate) fn prefetch_address(address: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a prefetch reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address)) };
    }
    let _ = address;
}
