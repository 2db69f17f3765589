//! What the benchmarks share.

/// Seconds of this thread's processor time, so that other programs don't count.
pub fn thread_time() -> f64 {
    nextroom::drive::bench::thread_time().as_secs_f64()
}
