//! The example systems and the demo, run as a user runs them.
#![allow(clippy::unwrap_used)]

mod defects;
mod demo;
mod honest;
mod parts;
mod rig;
