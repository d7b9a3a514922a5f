//! From streams on disk to decisions: episodes as they are read, stored runs, statistics, gates and reports.
//!
//! This crate reads and writes files. It opens no socket, and knows nothing of relays or of how an episode is played.

pub mod analysis;
pub mod archive;
pub mod gate;
mod reader;
pub mod report;

pub use self::reader::EpisodeReader;
