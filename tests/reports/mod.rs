//! From verdicts to decisions: the commands that read stored runs, run as users run them.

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
mod replay;
mod runs;
mod scorecard;
mod summary;
