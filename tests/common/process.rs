//! What Linux says of a process.
#![allow(dead_code, reason = "each program uses its own part")]

use std::fs;

/// Megabytes that it has in memory. None on other systems.
pub fn memory(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}

/// Seconds of processor time that its living threads have had.
pub fn time(process: u32) -> Option<f64> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten();
    let of = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    Some(threads.filter_map(of).sum::<f64>() * 1e-9)
}
