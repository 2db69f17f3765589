//! Nextroom's client as a C library. `include/nextroom.h` is generated from these files, so their comments speak C.
//!
//! Every `unsafe` block here rests on the header's rule that a pointer is NULL, or valid for its type and count.

#![expect(clippy::enum_variant_names, reason = "C has one namespace, so each variant carries its prefix")]

mod result;

mod connection;

mod tickets;

mod world;

mod geometry;

mod playback;

mod link;

mod parameters;

mod hearing;

mod design;

mod explain;

mod events;

mod given;
mod handles;
mod lent;
