//! The `seamline` program, run as users run it: real processes, sockets and databases.

mod a2a_driver;
mod campaign;
mod control;
mod draft;
mod durability;
mod free_running;
mod hardship;
mod logging;
mod model;
mod model_sweep;
mod peers;
mod privacy;
mod proxy;
mod reload;
mod rest;
pub mod rig;
mod sources;
mod translate;
mod wrappers;
