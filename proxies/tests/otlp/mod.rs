//! The OTLP receiver, over real sockets.

mod delivery;
mod forwarding;
mod reported_faults;
mod rig;
mod stored;
