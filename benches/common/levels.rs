//! The levels that a benchmark is asked to use.

use std::error::Error;
use std::path::Path;

use nextroom::scene::{LoadOptions, Scene};

/// Times each level that the command line names, or else the demo's.
pub fn each(time: impl Fn(&str, Scene) -> Result<(), Box<dyn Error>>) -> Result<(), Box<dyn Error>> {
    // Cargo adds `--bench`.
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if paths.is_empty() {
        return time("the demo", Scene::demo());
    }
    paths.iter().try_for_each(|path| time(path, Scene::load(Path::new(path), &LoadOptions::default())?))
}
