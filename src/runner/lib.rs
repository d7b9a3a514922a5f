//! Plays episodes: across this process and its peers, for the control API, and in campaigns with graders.
//!
//! A [`Mesh`] is a recorder's sidecar together with an [`EpisodeCoordinator`], which begins and ends episodes in that
//! sidecar and in its peers. The control API and a [`campaign`] both drive the coordinator.
//!
//! This is the one library that knows both the recorder and the judge. It knows nothing of flags, and prints no result.

pub mod campaign;
mod cassettes;
mod control;
mod coordinator;
mod error;
mod grade;
mod grader;
mod guard;
mod mesh;
mod redirect;
mod rubric;
mod shell;
pub mod watch;

pub use seamline_recorder::Listening;

pub use self::cassettes::{Cassettes, CassettesError, OpenCassettes};
pub(crate) use self::coordinator::{Conclusion, Console, EpisodeCoordinator, FaultChoice};
pub use self::coordinator::{Reply, Request, Ticket};
pub use self::error::Error;
pub(crate) use self::grader::GraderError;
pub use self::grader::{GraderClient, configured_grader};
pub use self::mesh::Mesh;
