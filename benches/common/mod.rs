//! What the benchmarks share.

/// Seconds of this thread's processor time, so that other programs don't count.
#[cfg(target_os = "linux")]
pub fn thread_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_secs_f64()
}

/// Seconds of real time.
#[cfg(not(target_os = "linux"))]
pub fn thread_time() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}
