//! The `nextroom` command.
fn main() {}
