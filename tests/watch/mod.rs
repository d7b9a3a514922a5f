//! `seamline watch`, around real commands and a model on loopback.

mod agent;
mod command;
mod console;
mod model;
mod replay;
mod rig;
mod state;
mod terminal;
mod variables;
mod verdicts;
