//! Tells the judge's build script where this crate's source is, since that is part of what decides a verdict.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    // The whole path makes this run again once the checkout has moved.
    println!("cargo::rerun-if-changed={folder}/build.rs");
    println!("cargo::metadata=source={folder}");
}
