//! Link options that shorten start-up.

fn main() {
    // A position-independent program has its tens of thousands of pointers patched at every start, which is a
    // large share of the time that `ods ask` and `ods init` take.
    let is = |name, value| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
