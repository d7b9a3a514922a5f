//! The OTLP receiver, over real sockets.

#![allow(clippy::unwrap_used)]

mod delivery;
mod forwarding;
mod reported_faults;
mod rig;
mod stored;
