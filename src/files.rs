//! Notes the files that loading reads, for a recording; and gives it the recorded ones in their place, for a replay.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

enum Tap {
    Noting(Vec<PathBuf>),
    Replacing(std::vec::IntoIter<PathBuf>),
}

thread_local! {
    static TAP: RefCell<Option<Tap>> = const { RefCell::new(None) };
}

/// What to open in order to read a file. Every loader asks it once for each.
pub(crate) fn locate(path: &Path) -> PathBuf {
    TAP.with_borrow_mut(|tap| match tap {
        None => path.into(),
        Some(Tap::Noting(paths)) => {
            paths.push(path.into());
            path.into()
        }
        Some(Tap::Replacing(copies)) => copies.next().unwrap_or_default(),
    })
}

/// Does some loading on this thread, and says what files it read, in order.
pub(crate) fn noting<T>(load: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    TAP.set(Some(Tap::Noting(Vec::new())));
    let loaded = load();
    (loaded, if let Some(Tap::Noting(paths)) = TAP.take() { paths } else { Vec::new() })
}

/// Does the same loading from copies of those files, and from no others. They go by order and not by name, as a name
/// from one system means nothing on another.
pub(crate) fn replacing<T>(copies: Vec<PathBuf>, load: impl FnOnce() -> T) -> T {
    TAP.set(Some(Tap::Replacing(copies.into_iter())));
    let loaded = load();
    TAP.set(None);
    loaded
}
