//! Names for the parts of a model that depend on what they are, and not on their numbers, which every edit changes.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Also the seed of a part's rays, so that it is traced alike whenever it is traced.
pub type Key = u64;

pub fn key_of(value: &impl Hash) -> Key {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
