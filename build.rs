//! Link options that shorten start-up.

use std::env;
use std::path::PathBuf;

fn main() {
    let value = |name| env::var(name).unwrap_or_default();
    // A position-independent program has its tens of thousands of pointers patched at every start, which is a
    // large share of the time that `ods ask` and `ods init` take.
    if value("CARGO_CFG_TARGET_OS") == "linux" && value("CARGO_CFG_TARGET_ENV") == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // Side by side, the functions that run at start-up take fewer page faults. Only the lld that rustup's toolchain
    // uses on this target is given their list: GNU ld takes minutes over it, and other linkers refuse it.
    const TARGET: &str = "x86_64-unknown-linux-gnu";
    let lld = PathBuf::from(value("CARGO")).with_file_name(format!("../lib/rustlib/{TARGET}/bin/gcc-ld"));
    let is_default = value("RUSTC_LINKER").is_empty() && !value("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if value("PROFILE") == "release" && value("TARGET") == TARGET && is_default && lld.exists() {
        println!("cargo::rustc-link-arg-bins=-T{}/scripts/link_order.ld", value("CARGO_MANIFEST_DIR"));
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=scripts/link_order.ld");
}
