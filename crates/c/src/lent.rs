//! Text and arrays that C reads in place.

use std::any::Any;
use std::fmt::Display;

use crate::given::Text;

/// Owns what it has given pointers to, until it is dropped.
#[derive(Default)]
pub(crate) struct Lent(Vec<Box<dyn Any>>);

// SAFETY: it holds only `Copy` data, whose pointers lead to its other lists and are never followed in Rust.
unsafe impl Send for Lent {}

impl Lent {
    pub fn list<T: Copy + 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    /// The first item of the last list, if it is of that type.
    pub fn last<T: Copy + 'static>(&self) -> Option<T> {
        self.0.last()?.downcast_ref::<Vec<T>>()?.first().copied()
    }

    pub fn text(&mut self, text: impl Display) -> Text {
        Text::lend(self.list(format!("{text}\0").into_bytes()).cast())
    }

    pub fn optional(&mut self, text: Option<impl Display>) -> Text {
        text.map_or(Text::null(), |text| self.text(text))
    }
}
