//! Hearing as gameplay.
