//! Hints to the processor's cache, and to the system's paging.

/// Asks for memory that will soon be read, for loops that would otherwise spend much of their time waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T]) {
    (0..size_of_val(items)).step_by(64).for_each(|offset| prefetch_address(items.as_ptr().addr() + offset));
}

/// The same for one item of a table. Any index will do.
#[inline(always)]
pub(crate) fn prefetch_item<T>(table: &[T], index: u32) {
    let start = table.as_ptr().wrapping_add(index as usize).addr();
    (0..size_of::<T>()).step_by(64).for_each(|offset| prefetch_address(start + offset));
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

/// Asks for large pages under a table that is read all over. Each small one would need an entry in the processor's
/// own table of pages, which holds a few megabytes' worth. It takes about a millisecond for each, so it is
/// not for the thread that updates. A refusal is no error.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn enlarge_pages<T>(table: &[T]) {
    #[cfg(target_os = "linux")]
    {
        const LARGE: usize = 2 << 20;
        /// Since Linux 6.1. The `libc` crate has it for glibc only.
        const MADV_COLLAPSE: libc::c_int = 25;
        let (start, end) = (table.as_ptr().addr().next_multiple_of(LARGE), table.as_ptr_range().end.addr());
        let length = end.saturating_sub(start) / LARGE * LARGE;
        // SAFETY: the range is within the table, and this advice changes no byte of it.
        unsafe { libc::madvise(table.as_ptr().with_addr(start).cast_mut().cast(), length, MADV_COLLAPSE) };
    }
}
