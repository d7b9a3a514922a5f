//! From verdicts to decisions: the commands that read stored runs, run as users run them.

#![allow(clippy::unwrap_used)]

mod annotate;
mod calibrate;
mod compare;
mod console;
mod exports;
mod gate;
mod grader;
mod housekeeping;
mod model;
mod parity;
#[path = "../cli/rig.rs"]
mod rig;
mod runs;
mod scorecard;
