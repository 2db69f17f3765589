//! For `#[serde(with)]`: stores what is behind `Arc`s. Each comes back on its own, shared with nothing.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Shared {
    type Stored: DeserializeOwned;
    fn store(&self) -> impl Serialize;
    fn restore(stored: Self::Stored) -> Self;
}

impl<T: Serialize + ?Sized> Shared for Arc<T>
where
    Box<T>: DeserializeOwned,
{
    type Stored = Box<T>;
    fn store(&self) -> impl Serialize {
        &**self
    }
    fn restore(stored: Box<T>) -> Self {
        stored.into()
    }
}

impl<S: Shared> Shared for Vec<S> {
    type Stored = Vec<S::Stored>;
    fn store(&self) -> impl Serialize {
        self.iter().map(S::store).collect::<Vec<_>>()
    }
    fn restore(stored: Self::Stored) -> Self {
        stored.into_iter().map(S::restore).collect()
    }
}

impl<K: Serialize + DeserializeOwned + Eq + Hash, S: Shared> Shared for FxHashMap<K, S> {
    type Stored = Vec<(K, S::Stored)>;
    fn store(&self) -> impl Serialize {
        self.iter().map(|(key, value)| (key, value.store())).collect::<Vec<_>>()
    }
    fn restore(stored: Self::Stored) -> Self {
        stored.into_iter().map(|(key, value)| (key, S::restore(value))).collect()
    }
}

pub fn serialize<S: Serializer>(value: &impl Shared, serializer: S) -> Result<S::Ok, S::Error> {
    value.store().serialize(serializer)
}

pub fn deserialize<'de, T: Shared, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Stored::deserialize(deserializer).map(T::restore)
}
