//! The example systems and the demo, run as a user runs them.

mod defects;
mod demo;
mod honest;
mod parts;
mod rig;
