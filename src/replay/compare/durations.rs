//! Tells how long a tool took from a length of time that its result is about, such as that of a meeting.

use std::sync::LazyLock;

use regex::Regex;

use super::text::{Divergence, Value, pattern};
use super::{ChangeKind, Zone};

/// A longer whole number is a point in time, or an id.
const MOST_DIGITS: usize = 9;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+(?:\.\d+)?(?:e-?\d+)?"));
static WITH_UNITS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\d+h ?)?(?:\d+m(?:in)? ?)?\d+(?:\.\d+)? ?(?:ms|µs|s|secs?|seconds?)\b"));
static SAYS_IT_WAS_MEASURED: LazyLock<Regex> = LazyLock::new(|| {
    let named =
        r"wall[ _]?time|elapsed|\btook|latency|(?:execution|cpu)[ _]?time|(?:duration|time)_?(?:ms|us|ns|millis)";
    let ended = r"(?:[a-z]ed|done|tests?|built|success(?:ful)?|warnings?|errors?|packages?|\)) in|complete after";
    pattern(&format!(r"(?:(?:{named})(?:[ _]?(?:time|ms|s|secs?|seconds))*|{ended})\W{{1,6}}$"))
});
/// A report of a test or a build has times in brackets, and on its line for the duration.
static MAY_BE_A_REPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?: \(|(?:^|\n) *(?:duration|time)\b.*)$"));
/// A percentile or an average is no time that this call took, and is what the call was made for.
static NAMES_A_STATISTIC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:p\d\d|avg|average|mean|median|max|min)[ _]\w+\W{1,6}$"));
static NAMES_A_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:duration|time|(response_?time))(_?(?:s|secs?|seconds))?\W{1,6}$"));
static SHORT_UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ ?(?:(ms|µs|us|ns|milliseconds)|s|secs?|seconds?)\b"));
static LONG_UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ ?[A-Za-z%]"));

pub(super) fn explain<'a>(at: &Divergence<'a>) -> Option<(ChangeKind, Value<'a>)> {
    if at.place.zone != Zone::Result {
        return None;
    }
    let is_reported = |value: &Value<'_>| {
        let lead = at.lead(value.start);
        let is_fine = value.old.contains('.') || value.old.ends_with("ms");
        SAYS_IT_WAS_MEASURED.is_match(&lead) || is_fine && MAY_BE_A_REPORT.is_match(&lead)
    };
    let in_other_units = || at.value(&WITH_UNITS).filter(is_reported);
    let value = number(at).or_else(in_other_units)?;
    (!NAMES_A_STATISTIC.is_match(&at.lead(value.start))).then_some((ChangeKind::Duration, value))
}

/// The number here, if it was measured and both texts have it in the same unit.
fn number<'a>(at: &Divergence<'a>) -> Option<Value<'a>> {
    let value = at.value(&NUMBER)?;
    let (lead, after) = (at.lead(value.start), at.after(&value));
    let parts = [value.old, value.new].map(|number| number.split_once('.').unwrap_or((number, "")));
    let decimals = parts[0].1.len().max(parts[1].1.len());
    let unit = SHORT_UNIT.captures(after);
    let old_unit = SHORT_UNIT.find(&at.texts[0][value.start + value.old.len()..]).map(|unit| unit.as_str());
    if old_unit != unit.as_ref().map(|unit| &unit[0])
        || parts[0].0.len() > MOST_DIGITS
        || unit.is_none() && LONG_UNIT.is_match(after)
    {
        return None;
    }
    let is_measured = SAYS_IT_WAS_MEASURED.is_match(&lead)
        || match (NAMES_A_TIME.captures(&lead), unit) {
            (Some(_), Some(unit)) => decimals > 0 || unit.get(1).is_some(),
            (None, Some(_)) => decimals >= 2,
            (Some(name), None) => decimals >= if name.get(1).or(name.get(2)).is_some() { 1 } else { 3 },
            (None, None) => false,
        };
    is_measured.then_some(value)
}
