//! Seamline.
fn main() {}
