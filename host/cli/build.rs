//! Links the program at a fixed address.
//!
//! Every container's first process is this program. Were it position-independent, each would keep megabytes of
//! relocated tables of its own; this way all share them. The heap, stacks and libraries are still randomized.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|libc| libc == "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
