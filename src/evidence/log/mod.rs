//! Streams on disk: one folder for each source and process start, holding numbered segments and a `head`.

mod cursor;
mod draft;
mod finished;
mod link;
mod mirror;
mod note;
mod prune;
mod reader;
mod retention;
mod rotation;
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
pub use self::prune::{PruneError, Pruned, Pruning};
pub use self::reader::{Line, ReadError, Stream};
pub use self::retention::{Age, Retention, Size, Usage};
pub use self::rotation::{NextSegment, Rotation};
pub use self::source::{Source, SourceName};
pub use self::verify::{Integrity, StreamStatus};
pub use self::writer::{Durability, Log, WriteError, Writer};

/// The file with a copy of the newest seal, which tells a cut stream from a crashed one. A live writer locks it.
pub const HEAD: &str = "head";
/// The file of signed [`Note`]s, which say that a stream's neighbours were removed on purpose. Most streams have none.
pub const ELSEWHERE: &str = "elsewhere";
