//! Reads a day, week, month, quarter or number from a file's name, and counts from one period to the next.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::{Date, ISOWeekDate, Weekday, date};
use regex::{Captures, Regex};
use seamline_core::record::word;
use serde::{Deserialize, Serialize};

/// Days and weeks are counted from this Monday.
const EPOCH: Date = date(1900, 1, 1);
const MONTHS: &str = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";

/// How often a file is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Unit {
    Numbered,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
    Quarterly,
}

/// One day, week, month, quarter or number.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Period {
    pub(super) unit: Unit,
    /// The position among all periods of its unit. The next period has the next index.
    pub(super) index: i64,
    /// In a numbered series, the text before the number, such as `run_`.
    pub(super) prefix: String,
    /// How many digits the number is written with.
    width: usize,
}

impl Period {
    /// The period in the last part of `path`, less its extension.
    pub(super) fn in_name(path: &str) -> Option<Self> {
        std::path::Path::new(path).file_stem()?.to_str()?.parse().ok()
    }

    /// The period of `unit` that holds this one.
    pub(super) fn to(&self, unit: Unit) -> Option<Self> {
        let month = || self.day().map(|day| i64::from(day.year()) * 12 + i64::from(day.month()) - 1);
        let index = match (self.unit, unit) {
            (own, _) if own == unit => self.index,
            (Unit::Daily, Unit::Weekdays) => self.index,
            (Unit::Daily, Unit::Weekly) => self.index.div_euclid(7),
            (Unit::Daily, Unit::Monthly) => month()?,
            _ => return None,
        };
        Some(Self { unit, ..self.at(index) })
    }

    /// Another period of the same series.
    pub(super) fn at(&self, index: i64) -> Self {
        Self { index, ..self.clone() }
    }

    /// Whether a file is expected for this period. In a series of weekdays, none is on a weekend.
    pub(super) fn is_due(&self) -> bool {
        self.unit != Unit::Weekdays || self.index.rem_euclid(7) < 5
    }

    /// The first day of a period that is counted in days or weeks.
    fn day(&self) -> Option<Date> {
        let days = if self.unit == Unit::Weekly { self.index * 7 } else { self.index };
        EPOCH.checked_add(0.days().try_days(days).ok()?).ok()
    }

    /// Builds a period from a match of one of the forms in `from_str`. `nth` is the month, week, quarter or number.
    fn read(unit: Unit, found: &Captures<'_>) -> Option<Self> {
        let number = |name| found.name(name)?.as_str().parse::<i64>().ok();
        let month_by_name = || {
            let name = found.name("name")?.as_str().to_lowercase();
            Some(MONTHS.split('|').position(|month| month[..3] == name[..3])? as i64 + 1)
        };
        let year = number("year");
        let nth = number("nth").or_else(month_by_name)?;
        let days = |day: Date| Some(i64::from((day - EPOCH).get_days()));
        let index = match unit {
            Unit::Daily | Unit::Weekdays => days(Date::new(year? as i16, nth as i8, number("day")? as i8).ok()?)?,
            Unit::Weekly => days(ISOWeekDate::new(year? as i16, nth as i8, Weekday::Monday).ok()?.date())? / 7,
            Unit::Monthly if !(1..=12).contains(&nth) => return None,
            Unit::Monthly => year? * 12 + nth - 1,
            Unit::Quarterly => year? * 4 + nth - 1,
            Unit::Numbered => nth,
        };
        let prefix = found.name("prefix").map_or(String::new(), |prefix| prefix.as_str().to_lowercase());
        Some(Self { unit, index, prefix, width: found.name("nth").map_or(0, |nth| nth.len()) })
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        static FORMS: LazyLock<[(Unit, Regex); 9]> = LazyLock::new(|| {
            let form = |(unit, form): (Unit, &str)| {
                let form = form.replace("YEAR", "(?<year>(?:19|20)[0-9]{2})").replace("NTH", "(?<nth>[0-9]{1,2})");
                let form = form.replace("NAME", &format!("(?<name>{MONTHS})"));
                (unit, Regex::new(&format!("(?i)(?:^|[^0-9]){form}(?:$|[^0-9])")).expect("it is valid"))
            };
            [
                (Unit::Daily, "YEAR[-_]NTH[-_](?<day>[0-9]{1,2})"),
                (Unit::Quarterly, "YEAR[-_ ]?Q(?<nth>[1-4])"),
                (Unit::Quarterly, "Q(?<nth>[1-4])[-_ ]?YEAR"),
                (Unit::Monthly, "YEAR[-_]NTH"),
                (Unit::Monthly, "NTH[-_]YEAR"),
                (Unit::Monthly, "NAME[-_ ]?YEAR"),
                (Unit::Monthly, "YEAR[-_ ]?NAME"),
                (Unit::Weekly, "YEAR[-_]?WNTH"),
                (Unit::Numbered, "??(?<prefix>[a-z]+[-_.])(?<nth>[0-9]{2,9})"),
            ]
            .map(form)
        });
        let read = |(unit, form): &(Unit, Regex)| Self::read(*unit, &form.captures(text)?);
        FORMS.iter().find_map(read).ok_or("write a period such as 2025-01-06, 2025-W05, 2025-01, 2025-Q1 or run_003")
    }
}

impl TryFrom<String> for Period {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { unit, index, prefix, width } = self;
        let day = || self.day().unwrap_or(EPOCH);
        match unit {
            Unit::Daily | Unit::Weekdays => write!(f, "{}", day()),
            Unit::Weekly => write!(f, "{}-W{:02}", day().iso_week_date().year(), day().iso_week_date().week()),
            Unit::Monthly => write!(f, "{}-{:02}", index / 12, index % 12 + 1),
            Unit::Quarterly => write!(f, "{}-Q{}", index / 4, index % 4 + 1),
            Unit::Numbered => write!(f, "{prefix}{index:0width$}"),
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&word(self))
    }
}
