//! Writes files whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::NamedTempFile;

/// Why a file wasn't saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The file's extension names no format that fits.
    #[error("{}: the name must end in .{} or .{}", path.display(), formats[0], formats[1])]
    Format {
        /// As it was given.
        path: PathBuf,
        /// The extensions that would do.
        formats: [&'static str; 2],
    },
    /// It is one of the inputs.
    #[error("{}: writing it would replace a file that is being read", .0.display())]
    Input(PathBuf),
    /// The file couldn't be written. One that was there before is unchanged.
    #[error("{}: can't write it: {cause}", path.display())]
    Write {
        /// As it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Refuses an output that is one of the inputs, or whose folder is missing, before the work that it is to hold.
pub fn check_output(path: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), SaveError> {
    let Ok(existing) = path.canonicalize() else {
        let folder = path.with_file_name(".").metadata();
        return folder.map(drop).map_err(|cause| SaveError::Write { path: path.into(), cause });
    };
    let is_input = inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == existing));
    if is_input { Err(SaveError::Input(path.into())) } else { Ok(()) }
}

/// Saves what `encode` makes for the one of `formats` that the path's extension names.
pub(crate) fn save_as(
    path: &Path,
    formats: [&'static str; 2],
    encode: impl FnOnce(&str) -> io::Result<Vec<u8>>,
) -> Result<(), SaveError> {
    let format =
        formats.into_iter().find(|format| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(format)));
    let format = format.ok_or_else(|| SaveError::Format { path: path.into(), formats })?;
    save(path, || encode(format))
}

/// Saves what `encode` makes, by way of a temporary file.
pub fn save(path: &Path, encode: impl FnOnce() -> io::Result<Vec<u8>>) -> Result<(), SaveError> {
    let write = || {
        // Through links, so that they stay links.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = beside(&path)?;
        file.write_all(&encode()?)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| SaveError::Write { path: path.into(), cause })
}

/// Temporary files that may still exist.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Deletes every file that is half written, for a process that is about to end without unwinding.
pub fn discard_unfinished() {
    UNFINISHED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .drain(..)
        .for_each(|path| drop(std::fs::remove_file(path)));
}

/// A temporary file with the permissions that the destination has, or would get.
pub(crate) fn beside(destination: &Path) -> io::Result<NamedTempFile> {
    let existing = destination.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is a folder or a device, not a file"));
    } else if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let temporary = tempfile::Builder::new().make_in(destination.parent().unwrap_or(destination), create)?;
    let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    unfinished.retain(|path| path.exists());
    unfinished.push(temporary.path().into());
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(temporary)
}
