//! Streams on disk: one folder for each source and process start, holding numbered segments and a `head`.

mod cursor;
mod draft;
mod finished;
mod link;
mod mirror;
mod note;
mod reader;
mod seal;
mod segment;
mod source;
mod verify;
mod writer;

pub use self::cursor::{Cursor, VerifiedLine};
pub use self::draft::DraftLock;
pub use self::finished::{Finished, Progress, is_segment};
pub use self::link::Missing;
pub use self::mirror::{Excerpt, Mirror, Position, StreamId};
pub use self::note::{Gaps, Note};
pub use self::reader::{Line, ReadError, Stream};
pub use self::source::{Source, SourceName};
pub use self::verify::{Integrity, StreamStatus};
pub use self::writer::{Durability, Log, WriteError, Writer};

/// A copy of the newest seal, which shows a cut stream from a crashed one. A live writer holds its lock.
pub const HEAD: &str = "head";
/// The signed notes that streams which this one names were taken away on purpose. Most streams have none.
pub const ELSEWHERE: &str = "elsewhere";
