//! Gives the library OpenAL's own name, so that once it is preloaded it answers a game's link or `dlopen`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libopenal.so.1");
        // A game may unload it with the device open, and so with its thread running.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
