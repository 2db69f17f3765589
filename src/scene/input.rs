//! Opening files, within a limit on their size.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::error::{Fault, invalid};

/// Windows editors put this at the start of UTF-8 text.
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Opens an ordinary file of at most `limit` bytes.
pub(super) fn open(path: &Path, limit: u64) -> Result<File, Fault> {
    let path = &crate::files::locate(path);
    // Asked before opening, because opening a pipe waits for its writer and a device may never end.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(invalid!("it isn't an ordinary file"));
    }
    if metadata.len() > limit {
        return Err(Fault::TooMany { what: "MiB in a file", limit: limit >> 20 });
    }
    Ok(File::open(path)?)
}

/// All of an ordinary file of at most `limit` bytes.
pub(super) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    open(path, limit)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Parsers abort the process if an allocation fails. So ask first for what one will need, where a refusal can be told.
pub(super) fn expect_to_need(bytes: usize) -> Result<(), Fault> {
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes)?;
    std::hint::black_box(trial);
    Ok(())
}

/// In lower case, and empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Where a path that is written in a file leads. Either kind of slash divides folders.
pub(super) fn beside(file: &Path, written: &str) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).join(written.replace('\\', "/"))
}
