//! Times each feature, small and large, through the Rust client, the C library and a bare socket.
//!
//! `cargo build --release && cargo bench --bench interfaces [-- FEATURE]`

#[cfg(target_os = "linux")]
#[path = "../../tests/c/built.rs"]
mod built;
#[cfg(target_os = "linux")]
mod timing;

fn main() {
    #[cfg(target_os = "linux")]
    timing::main();
}
