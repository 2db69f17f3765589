//! What the process uses of the machine.

use std::time::Duration;

/// The processor time of all its threads so far.
pub fn process_time() -> Duration {
    cpu_time::ProcessTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
}

/// The processor time of this thread so far.
pub fn thread_time() -> Duration {
    cpu_time::ThreadTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
}

/// The most memory that it has had resident since the last [`forget_peak_memory`], in millions of bytes. Only Linux
/// tells.
pub fn peak_memory_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Lowers the peak to what is in use now. Where that is refused, the peak stays that of the whole process.
pub fn forget_peak_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call only gives free pages back to the system.
    unsafe {
        libc::malloc_trim(0)
    };
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/clear_refs", "5");
}
