//! From verdicts to decisions: the commands that read stored runs, run as users run them.

#![allow(clippy::unwrap_used)]

mod calibrate;
mod compare;
mod console;
mod exports;
mod gate;
mod housekeeping;
mod parity;
#[path = "../cli/rig.rs"]
mod rig;
mod runs;
mod scorecard;
