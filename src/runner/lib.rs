//! Plays episodes: across this process and its peers, for the control API, and in campaigns with graders.
//!
//! This is the one library that knows both the recorder and the judge. It knows nothing of flags, and prints no result.

pub mod campaign;
mod control;
mod coordinator;
mod grade;
mod grader;
mod mesh;
mod rubric;
mod shell;

pub use self::coordinator::{Conclusion, EpisodeCoordinator, FaultChoice, Reply, Request, Ticket};
pub use self::grader::{Answer, GraderClient, GraderError, configured_grader};
pub use self::mesh::{Listening, Mesh};
pub use self::rubric::{Opinion, Transcript};
