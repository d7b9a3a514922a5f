//! Points in time as people write them after `--since` and `--until`.

use std::str::FromStr;

use jiff::civil::{DateTime, Time};
use jiff::{Timestamp, ZonedDateTime};
use seamline_evidence::log::Age;

/// A point in time, which may depend on the present.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Moment {
    Now,
    Today,
    Yesterday,
    Ago(Age),
    Exact(Timestamp),
    /// A date and time in the local zone.
    Local(DateTime),
    /// A time of the present day.
    TimeOfDay(Time),
}

impl Moment {
    /// The moment, as seen from `now`.
    pub(crate) fn seen_from(self, now: &ZonedDateTime) -> Result<Timestamp, jiff::Error> {
        Ok(match self {
            Self::Now => now.timestamp(),
            Self::Today => now.start_of_day()?.timestamp(),
            Self::Yesterday => now.yesterday()?.start_of_day()?.timestamp(),
            Self::Ago(Age(length)) => now.timestamp().checked_sub(length)?,
            Self::Exact(time) => time,
            Self::Local(time) => now.time_zone().to_timestamp(time)?,
            Self::TimeOfDay(time) => now.time_zone().to_timestamp(now.date().to_datetime(time))?,
        })
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let read = match &*text.to_lowercase() {
            "now" => Some(Self::Now),
            "today" => Some(Self::Today),
            "yesterday" => Some(Self::Yesterday),
            // A bare number would be read as a time of day, and `10:30` as a length of time.
            _ if text.contains([':', '-']) => {
                let exact = text.parse().map(Self::Exact).or_else(|_| text.parse().map(Self::Local));
                exact.ok().or_else(|| text.parse().ok().filter(|_| !text.contains('-')).map(Self::TimeOfDay))
            }
            ago => ago.trim_end_matches("ago").parse().ok().map(Self::Ago),
        };
        read.ok_or(
            "write how long ago, such as 90m or 2d, or `today`, `yesterday`, 14:30, 2026-03-01 or 2026-03-01T14:30:00Z",
        )
    }
}
