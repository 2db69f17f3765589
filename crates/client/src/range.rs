//! Refuses numbers that are out of range.

use std::borrow::Borrow;
use std::ops::RangeInclusive;

/// A value that is out of its range, or isn't a number.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{field} is {value}, but must be from {} to {}", range.start(), range.end())]
pub struct RangeError {
    /// Which value, as a sentence would start with it.
    pub field: &'static str,
    /// What it is.
    pub value: f32,
    /// What it may be.
    pub range: RangeInclusive<f32>,
}

/// Names the first of a field's values that is out of range.
pub fn within(
    field: &'static str,
    values: impl IntoIterator<Item: Borrow<f32>>,
    range: RangeInclusive<f32>,
) -> Result<(), RangeError> {
    let stray = values.into_iter().map(|value| *value.borrow()).find(|value| !range.contains(value));
    stray.map_or(Ok(()), |value| Err(RangeError { field, value, range }))
}
