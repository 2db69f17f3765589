//! Turns snapshots and dry sound into samples.
