//! The periods that are missing from a series of dated files.

mod check;
mod period;

use std::collections::{BTreeMap, BTreeSet};

use seamline_judge::Status;
use serde::Serialize;

pub use self::check::CadenceCheck;
pub use self::period::{Period, Unit};
use super::coverage::{Coverage, Survey};

/// The fewest dated names from which a spacing is inferred.
const FEWEST_POINTS: usize = 3;
/// The longest range that may be asked for.
const MOST_PERIODS: i64 = 100_000;
/// With no start given, only this many of the latest numbers or dates are looked at.
const NUMBERS_LOOKED_AT: i64 = 500;
const DATES_LOOKED_AT: i64 = 36;
/// Only a daily series that is longer than one working week can show that it skips weekends.
const WORKING_DAYS: usize = 5;

/// A file that may belong to the series.
struct DatedFile {
    /// Its path. Only its own name is read for a date.
    pub path: String,
    /// Why it holds no data, if it holds none.
    pub flaw: Option<String>,
}

/// What the user knows of the series.
struct Schedule {
    /// How often a file is due.
    pub unit: Option<Unit>,
    /// The first period.
    pub from: Option<Period>,
    /// The last period.
    pub to: Option<Period>,
}

/// Which periods of a series have a file, and which lack one.
#[derive(Debug, Serialize)]
pub struct Cadence {
    /// How often a file is due, if that can be told.
    pub cadence: Option<Unit>,
    /// The gaps, whose keys are periods.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// What the check could not look at.
    pub not_tested: Vec<String>,
}

impl Schedule {
    /// Holds `files` against the schedule. The error says how the two contradict each other.
    fn check(&self, files: &[DatedFile]) -> Result<Cadence, String> {
        let named: Vec<_> = files.iter().map(|file| (file, Period::in_name(&file.path))).collect();
        let points = largest_series(named.iter().filter_map(|(_, period)| period.as_ref()));
        let mut not_tested = Vec::new();
        let unit = self.unit.or_else(|| infer_unit(&points));
        let first = points.first().copied().or(self.from.as_ref());
        let (Some(unit), Some(first)) = (unit, first) else {
            let undetermined =
                format!("the names show no series: it takes {FEWEST_POINTS} at a steady spacing, or --expect");
            let coverage = Survey { undetermined, ..Survey::default() }.into();
            return Ok(Cadence { cadence: None, coverage, not_tested });
        };
        let convert = |period: &Period| match period.to(unit) {
            Some(converted) if period.prefix == first.prefix => Ok(converted),
            _ => Err(format!("{period} is no part of a {unit} series; check --expect, --from and --to")),
        };
        let indexes = points.iter().map(|point| Ok(convert(point)?.index)).collect::<Result<BTreeSet<_>, String>>()?;
        let bound = |given: &Option<Period>, seen: Option<&i64>| match given {
            Some(given) => convert(given).map(|period| period.index),
            None => seen.copied().ok_or_else(|| "no name has a date; give both --from and --to".to_owned()),
        };
        let mut from = bound(&self.from, indexes.first())?;
        let to = bound(&self.to, indexes.last())?;
        let is_too_long = self.from.is_some() && to - from >= MOST_PERIODS;
        if to < from || is_too_long {
            return Err(format!(
                "the range must run forwards, over at most {MOST_PERIODS} periods; check --from and --to"
            ));
        }

        let mut survey = Survey::default();
        let most = if unit == Unit::Numbered { NUMBERS_LOOKED_AT } else { DATES_LOOKED_AT };
        if self.from.is_none() && to - from >= most {
            survey.truncated = format!("only the last {most} of {} periods were looked at; give --from", to - from + 1);
            from = to + 1 - most;
        }
        // `first.unit` is how the names are written, such as days. `unit` is how often a file is due, such as weekly.
        let mut by_period = BTreeMap::<i64, Vec<&DatedFile>>::new();
        for (file, period) in &named {
            match period.as_ref().filter(|period| period.unit == first.unit).and_then(|period| convert(period).ok()) {
                Some(period) => by_period.entry(period.index).or_default().push(file),
                None => survey.unmatched.push(file.path.clone()),
            }
        }
        let template = convert(first)?;
        for period in (from..=to).map(|index| template.at(index)).filter(Period::is_due) {
            let key = period.to_string();
            match by_period.get(&period.index).map_or(&[][..], Vec::as_slice) {
                [] => {}
                [DatedFile { flaw: None, .. }] => survey.found.push(key.clone()),
                [DatedFile { flaw: Some(flaw), path }] => {
                    survey.unreadable.insert(key.clone(), format!("{path}: {flaw}"));
                }
                several => {
                    survey.ambiguous.insert(key.clone(), several.iter().map(|file| file.path.clone()).collect());
                }
            }
            survey.expected.push(key);
        }
        let mut coverage = Coverage::from(survey);
        if self.from.is_none() || self.to.is_none() {
            not_tested.push("losses at either end of the series: give --from and --to".into());
            // A name that cannot be read may be a period beyond the ends.
            if !coverage.unmatched.is_empty() {
                coverage.status = coverage.status.max(Status::NotEvaluated);
                coverage.complete = false;
            }
        }
        Ok(Cadence { cadence: Some(unit), coverage, not_tested })
    }
}

/// Groups `periods` by unit and prefix, and returns the distinct periods of the largest group, in order.
fn largest_series<'a>(periods: impl Iterator<Item = &'a Period>) -> Vec<&'a Period> {
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for period in periods {
        groups.entry((period.unit, &period.prefix)).or_default().insert(period.index, period);
    }
    groups.into_values().max_by_key(BTreeMap::len).unwrap_or_default().into_values().collect()
}

/// How often a file seems to be due. Names with a day in them may belong to a daily, weekly or monthly series.
fn infer_unit(points: &[&Period]) -> Option<Unit> {
    if points.len() < FEWEST_POINTS {
        return None;
    }
    let unit = match points[0].unit {
        Unit::Daily => {
            match [Unit::Daily, Unit::Monthly, Unit::Weekly].into_iter().find(|&unit| is_steady(points, unit)) {
                Some(unit) => unit,
                None if is_dense(points, Unit::Daily) => Unit::Daily,
                None => return None,
            }
        }
        Unit::Monthly if !is_steady(points, Unit::Monthly) && !is_dense(points, Unit::Monthly) => return None,
        unit => unit,
    };
    let is_weekday = |day: &&Period| day.to(Unit::Weekdays).is_some_and(|day| day.is_due());
    if unit == Unit::Daily && points.len() > WORKING_DAYS && points.iter().all(is_weekday) {
        return Some(Unit::Weekdays);
    }
    Some(unit)
}

/// Whether at least half of `points` come one `unit` after the point before them.
fn is_steady(points: &[&Period], unit: Unit) -> bool {
    let Some(indexes) = indexes_in(points, unit) else { return false };
    let consecutive = indexes.windows(2).filter(|pair| pair[1] - pair[0] == 1).count();
    2 * consecutive >= indexes.len()
}

/// Whether `points` fill more than half of the periods from the first to the last.
fn is_dense(points: &[&Period], unit: Unit) -> bool {
    let Some(indexes) = indexes_in(points, unit) else { return false };
    let span = indexes[indexes.len() - 1] - indexes[0] + 1;
    2 * indexes.len() as i64 > span
}

fn indexes_in(points: &[&Period], unit: Unit) -> Option<Vec<i64>> {
    points.iter().map(|point| Some(point.to(unit)?.index)).collect()
}
