//! The periods that are missing from a series of dated files.

mod check;
mod period;

use std::collections::{BTreeMap, BTreeSet};

use seamline_judge::Status;
use serde::Serialize;

pub use self::check::CadenceCheck;
pub use self::period::{Period, Unit};
use super::coverage::{Coverage, Survey};

const FEWEST_POINTS: usize = 3;
const MOST_PERIODS: i64 = 100_000;

/// A file that may belong to the series.
pub struct Dated {
    /// Its path. Only its own name is read for a date.
    pub path: String,
    /// Why it holds no data.
    pub flaw: Option<String>,
}

/// What the user knows of the series.
#[derive(Default)]
pub struct Schedule {
    /// How often a file is due.
    pub unit: Option<Unit>,
    /// The first period.
    pub from: Option<Period>,
    /// The last.
    pub to: Option<Period>,
}

/// How whole a series is.
#[derive(Debug, Serialize)]
pub struct Cadence {
    /// How often a file is due, if that can be told.
    pub cadence: Option<Unit>,
    /// Its keys are periods.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// What this says nothing about.
    pub not_tested: Vec<String>,
}

impl Schedule {
    /// Holds `files` against the schedule. The error says how the two contradict each other.
    pub fn check(&self, files: &[Dated]) -> Result<Cadence, String> {
        let named: Vec<_> = files.iter().map(|file| (file, Period::in_name(&file.path))).collect();
        let points = commonest(named.iter().filter_map(|(_, period)| period.as_ref()));
        let mut not_tested = Vec::new();
        let unit = self.unit.or_else(|| infer(&points));
        let first = points.first().copied().or(self.from.as_ref());
        let Some((unit, first)) = unit.zip(first) else {
            let undetermined =
                format!("the names show no series: it takes {FEWEST_POINTS} at a steady spacing, or --expect");
            let coverage = Survey { undetermined, ..Survey::default() }.into();
            return Ok(Cadence { cadence: None, coverage, not_tested });
        };
        let convert = |period: &Period| {
            period
                .to(unit)
                .filter(|_| period.prefix == first.prefix)
                .ok_or_else(|| format!("{period} is no part of a {unit} series; check --expect, --from and --to"))
        };
        let indexes = points.iter().map(|point| Ok(convert(point)?.index)).collect::<Result<BTreeSet<_>, String>>()?;
        let bound = |given: &Option<Period>, seen: Option<&i64>| match given {
            Some(given) => convert(given).map(|period| period.index),
            None => seen.copied().ok_or_else(|| "no name has a date; give both --from and --to".to_owned()),
        };
        let (mut from, to) = (bound(&self.from, indexes.first())?, bound(&self.to, indexes.last())?);
        if !(0..MOST_PERIODS).contains(&(to - from)) && self.from.is_some() || to < from {
            return Err(format!(
                "the range must run forwards, over at most {MOST_PERIODS} periods; check --from and --to"
            ));
        }

        let mut survey = Survey::default();
        let most = if unit == Unit::Numbered { 500 } else { 36 };
        if self.from.is_none() && to - from >= most {
            survey.truncated = format!("only the last {most} of {} periods were looked at; give --from", to - from + 1);
            from = to + 1 - most;
        }
        let mut by_period = BTreeMap::<i64, Vec<&Dated>>::new();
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
                [Dated { flaw: None, .. }] => survey.found.push(key.clone()),
                [Dated { flaw: Some(flaw), path }] => {
                    _ = survey.unreadable.insert(key.clone(), format!("{path}: {flaw}"))
                }
                several => {
                    _ = survey.ambiguous.insert(key.clone(), several.iter().map(|file| file.path.clone()).collect())
                }
            }
            survey.expected.push(key);
        }
        let mut coverage = Coverage::from(survey);
        if self.from.is_none() || self.to.is_none() {
            not_tested.push("losses at either end of the series: give --from and --to".into());
            // A name that cannot be read may be a period beyond the ends.
            if !coverage.unmatched.is_empty() {
                (coverage.status, coverage.complete) = (coverage.status.max(Status::NotEvaluated), false);
            }
        }
        Ok(Cadence { cadence: Some(unit), coverage, not_tested })
    }
}

/// The distinct points of the sort that has most, in order.
fn commonest<'a>(periods: impl Iterator<Item = &'a Period>) -> Vec<&'a Period> {
    let mut sorts = BTreeMap::<_, BTreeMap<_, _>>::new();
    periods.for_each(|period| _ = sorts.entry((period.unit, &period.prefix)).or_default().insert(period.index, period));
    sorts.into_values().max_by_key(BTreeMap::len).unwrap_or_default().into_values().collect()
}

/// The unit in which most points follow each other, or else in which they fill most of their span.
fn infer(points: &[&Period]) -> Option<Unit> {
    let own = points.get(FEWEST_POINTS - 1)?.unit;
    let indexes = |unit| points.iter().map(|point| Some(point.to(unit)?.index)).collect::<Option<Vec<_>>>();
    let is_steady = |unit: &Unit| {
        indexes(*unit).is_some_and(|all| 2 * all.windows(2).filter(|pair| pair[1] - pair[0] == 1).count() >= all.len())
    };
    let is_dense = indexes(own).is_some_and(|all| 2 * all.len() as i64 > all[all.len() - 1] - all[0] + 1);
    let unit = match own {
        Unit::Daily => {
            [Unit::Daily, Unit::Monthly, Unit::Weekly].into_iter().find(is_steady).or(is_dense.then_some(own))
        }
        Unit::Monthly => (is_steady(&own) || is_dense).then_some(own),
        _ => Some(own),
    };
    let keeps_office_hours =
        points.len() > 5 && points.iter().all(|day| day.to(Unit::Weekdays).is_some_and(|day| day.is_due()));
    unit.map(|unit| if unit == Unit::Daily && keeps_office_hours { Unit::Weekdays } else { unit })
}
