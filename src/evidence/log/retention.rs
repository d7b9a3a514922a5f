//! How long evidence is kept, and when a stream that is being written should give way to a new one.
//!
//! Only whole streams that have ended are deleted, so a writer that runs for weeks must begin new ones.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::{ReadError, Stream, link, segment};
use crate::private;

/// A stream is renewed at this share of a limit, so that little more than the limit asks for goes at a time.
const SHARES: u32 = 8;
/// No stream is written for longer than this, or beyond this size, so that limits can be set later.
const LONGEST_STREAM: Duration = Duration::from_secs(24 * 3600);
const LARGEST_STREAM: u64 = 1 << 30;
/// A file of this name in a live stream's folder asks its writer to go on in a new stream.
const RENEW: &str = "renew";
/// The folder in which a runner keeps its copies of other sidecars' streams.
const PEERS: &str = "peers";

/// The limits of an evidence folder. The oldest streams are deleted first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Retention {
    /// Delete the streams that have had no record for this long.
    pub max_age: Option<Age>,
    /// Delete streams while the folder is larger than this.
    pub max_size: Option<Size>,
}

/// A length of time such as `90m`, `12h` or `30d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Age(pub Duration);

/// A number of bytes such as `500MB` or `10GiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

/// What a stream takes on the disk.
pub struct Usage {
    /// The stream.
    pub stream: Stream,
    /// The size of its files.
    pub bytes: u64,
    /// When a segment of it was last written.
    pub written: SystemTime,
    /// Whether its writer is running.
    pub is_live: bool,
}

impl Retention {
    /// Whether it has any limit.
    pub fn is_set(&self) -> bool {
        self.max_age.is_some() || self.max_size.is_some()
    }

    /// The streams among `live` that should give way to new ones at the time `now`.
    pub fn due_for_renewal<'a>(&self, live: &'a [Usage], now: SystemTime) -> Vec<&'a Stream> {
        let longest = self.max_age.map_or(LONGEST_STREAM, |age| LONGEST_STREAM.min(age.0 / SHARES));
        let largest = self.max_size.map_or(LARGEST_STREAM, |size| LARGEST_STREAM.min(size.0 / u64::from(SHARES)));
        // They are renewed together, so that the sources' records of one time are also deleted together.
        let are_large = live.iter().map(|usage| usage.bytes).sum::<u64>() > largest;
        let is_old = |stream: &Stream| stream.begun().is_some_and(|begun| elapsed(begun, now) > longest);
        live.iter().map(|usage| &usage.stream).filter(|stream| are_large || is_old(stream)).collect()
    }

    /// Those of `all` that have ended and are past a limit, the oldest first.
    pub(super) fn expired<'a>(&self, all: &'a [Usage], now: SystemTime) -> Vec<&'a Usage> {
        let mut ended: Vec<_> = all.iter().filter(|usage| !usage.is_live).collect();
        ended.sort_by_key(|usage| usage.written);
        let mut left: u64 = all.iter().map(|usage| usage.bytes).sum();
        ended.retain(|usage| {
            let is_expired = self.max_age.is_some_and(|age| elapsed(usage.written, now) > age.0)
                || self.max_size.is_some_and(|size| left > size.0);
            if is_expired {
                left -= usage.bytes;
            }
            is_expired
        });
        ended
    }
}

fn elapsed(since: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(since).unwrap_or_default()
}

impl Usage {
    /// That of each stream which was written to `folder` or copied there from a peer. Those further down, such as the
    /// evidence of stored runs, are not this folder's to delete.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, ReadError> {
        let is_own = |stream: &Stream| {
            stream.folder().parent() == Some(folder) || stream.folder().starts_with(folder.join(PEERS))
        };
        Ok(Stream::all_in(folder)?.into_iter().filter(is_own).map(Self::of).collect())
    }

    /// That of the stream `id` in `folder`.
    pub fn named(folder: &Path, id: &str) -> Self {
        Self::of(Stream::at(folder.join(id)))
    }

    fn of(stream: Stream) -> Self {
        let (mut bytes, mut written) = (0, None);
        // A file that cannot be looked at has just been compressed or deleted.
        for entry in fs::read_dir(stream.folder()).into_iter().flatten().flatten() {
            let Ok(file) = entry.metadata() else { continue };
            bytes += file.len();
            if entry.file_name().to_str().and_then(segment::number).is_some() {
                written = written.max(file.modified().ok());
            }
        }
        Self { bytes, written: written.unwrap_or_else(SystemTime::now), is_live: stream.is_live(), stream }
    }
}

impl Stream {
    /// Asks its writer to close it and go on in a new stream. One that has no record yet is left, and gives `false`.
    pub fn ask_for_renewal(&self) -> io::Result<bool> {
        let is_used = self.link().is_some();
        if is_used {
            private::write(&self.renewal_request(), "")?;
        }
        Ok(is_used)
    }

    /// Removes the request for its renewal, and says whether there was one.
    pub fn take_renewal_request(&self) -> bool {
        fs::remove_file(self.renewal_request()).is_ok()
    }

    fn renewal_request(&self) -> PathBuf {
        self.folder().join(RENEW)
    }

    /// When it was begun, by its name.
    fn begun(&self) -> Option<SystemTime> {
        let time = DateTime::strptime("%Y%m%dT%H%M%S%3fZ", link::start_of(&self.name())?).ok()?;
        let since_epoch = TimeZone::UTC.to_timestamp(time).ok()?.as_millisecond().try_into().ok()?;
        Some(SystemTime::UNIX_EPOCH + Duration::from_millis(since_epoch))
    }
}

impl FromStr for Age {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = text.trim().to_lowercase().parse::<Span>().ok();
        let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let length = length.filter(|length| length.is_positive()).map(|length| Self(length.unsigned_abs()));
        length.ok_or("write a length of time with its unit, such as 90m, 12h, 30d or 2w")
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "write a size with its unit, such as 500MB or 10GiB";
        let text = text.trim().to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(ADVICE)?);
        let power = 1 + "kmgt".find(|letter| unit.starts_with(letter)).ok_or(ADVICE)?;
        let base: f64 = match &unit[1..] {
            "" | "b" => 1000.0,
            "i" | "ib" => 1024.0,
            _ => return Err(ADVICE),
        };
        let bytes = number.trim().parse::<f64>().map_err(|_| ADVICE)? * base.powi(power as i32);
        if bytes >= 1.0 { Ok(Self(bytes as u64)) } else { Err(ADVICE) }
    }
}

impl TryFrom<String> for Age {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl TryFrom<String> for Size {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl JsonSchema for Age {
    fn schema_name() -> Cow<'static, str> {
        "Age".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "Such as 90m, 12h, 30d or 2w." })
    }
}

impl JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "Such as 500MB or 10GiB." })
    }
}
