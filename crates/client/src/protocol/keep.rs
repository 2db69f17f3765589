//! What a change means for the world that a client remembers.

/// Something that a game has made or set, such as source 7.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thing {
    kind: &'static str,
    number: u64,
    /// Whether it goes when another level is loaded.
    pub(crate) of_level: bool,
}

impl Thing {
    /// The level. Every change waits for it.
    pub const LEVEL: Self = Self { kind: "level", number: 0, of_level: true };

    /// One that outlasts levels.
    #[inline]
    pub fn new(kind: &'static str, number: impl Into<u64>) -> Self {
        Self { kind, number: number.into(), of_level: false }
    }

    /// One that goes when another level is loaded.
    #[inline]
    pub fn in_level(kind: &'static str, number: impl Into<u64>) -> Self {
        Self { of_level: true, ..Self::new(kind, number) }
    }

    /// A source.
    #[inline]
    pub fn source(number: u32) -> Self {
        Self::new("source", number)
    }
}

/// What is remembered of a change. A new service gets the remembered ones in the order that they were first made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// It passes.
    Nothing,
    /// It sets the named aspect of a thing, in place of the last change that did.
    Latest(Thing, &'static str),
    /// It removes a thing, with all its aspects.
    Forget(Thing),
}

impl Keep {
    /// What it is about.
    pub fn thing(self) -> Option<Thing> {
        match self {
            Self::Nothing => None,
            Self::Latest(thing, _) | Self::Forget(thing) => Some(thing),
        }
    }
}
