//! Runs the relays and state observers of one process, and turns what they see into evidence.
//!
//! Read a mesh file with [`ValidatedConfig::load`], and give it to [`Sidecar::start`]. From then on each call through
//! a relay is attributed to an episode, masked, and appended to the log before it is forwarded.
//!
//! A runner drives a sidecar from outside. It sends [`SidecarCommand`]s to begin and end episodes, and writes what the
//! agent was given and what it said to a [`RunnerStream`].
//!
//! This crate knows nothing of the judge, so a relay that is to have a [`guard`] must be given one. It also knows
//! nothing of peers or the control API.

mod blocking;
mod command;
pub mod config;
mod episode;
mod error;
mod faults;
pub mod guard;
mod handover;
mod journal;
mod meters;
mod policy;
pub mod prune;
mod registry;
mod reload;
mod set_up;
pub mod ship;
mod sidecar;
mod tap;
mod validated;

pub(crate) use self::command::QueryLanguage;
pub use self::command::{EpisodeStart, Roster, SidecarCommand, StateQuestion};
pub use self::error::Error;
pub use self::handover::{FoundRun, Handover};
pub use self::meters::{enable_metrics, render_metrics};
pub use self::registry::LANE_PREFIX;
pub use self::reload::FileContents;
pub use self::sidecar::{Listening, RUNNER, RunnerStream, Sidecar};
pub use self::validated::{Flaw, ValidatedConfig};
