//! Tells a date or a time that was read from the clock from one that the task is about.
//!
//! The first kind moves with the clock, follows words such as "today is", or is the stamp of what has just happened.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::rfc2822;
use jiff::tz::Offset;
use regex::Regex;

use super::text::{Divergence, Value, pattern};
use super::{ChangeKind, Zone};
use crate::entry::Circumstances;

/// By how many seconds the time between reading the clock and sending the request may differ from run to run.
const SLACK: i64 = 600;
const DAY: i64 = 24 * 3600;
/// A plain number that is further from the clock is more likely an account's than a time.
const FURTHEST_EPOCH: i64 = 366 * DAY;

const WEEKDAY: &str = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b)";
/// How the weekdays end in German, French, Spanish and Portuguese.
const FOREIGN_WEEKDAY: &str = r"[A-Za-zé]+(?:tag|woch|di|manche|nes|tes|les|ves|bado|mingo|-feira)";
const MONTH: &str = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?";
const CLOCK: &str = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?(?: ?(?:Z\b|UTC|GMT|[+-]\d\d:?\d\d))?";
const DATE_FORMATS: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"];

static DATE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b(?:{})", date_pattern())));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let foreign = r"\d\d?\.? (?:de )?[A-Za-zäéûç]{3,9}(?: de)? \d{4}|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]";
    let date =
        format!(r"{MONTH} +\d\d? +{CLOCK}(?:(?: [A-Z]+)? \d{{4}})?|{}|{foreign}|{MONTH} \d{{4}}", date_pattern());
    let weekday = format!(r"(?:{WEEKDAY}|{FOREIGN_WEEKDAY}),? (?:the |der |den )?");
    let whole = format!(r"(?:{weekday})?(?:{date})(?:(?:T|,? | at ){CLOCK})?(?:,? \(?{WEEKDAY})?");
    let epoch = r"[12]\d{9}(?:\d{3})?(?:\.\d+)?\b";
    pattern(&format!(r"\b(?:{whole}|{CLOCK}|{WEEKDAY}|{epoch}|datetime\(\d{{4}}(?:, \d+){{4,6}})"))
});
static SAYS_IT_IS_NOW: LazyLock<Regex> = LazyLock::new(|| {
    let today = r"(?:\b|_)(?:today(?:'s)?|heute|aujourd'hui|hoy|hoje|oggi)";
    let current = r"current(?:ly|[ _]?(?:[a-z]+[ _])?(?:date|time|day|month))";
    let now = r"(?:\bit is|\bit's|time|time is|date is) now|\bnow(?: is|\W?[:=])";
    let more = r"(?:[ _/,]*(?:date|time|stamp|and|it|is|in|utc|iso|ist|der|es|é|è|nous sommes|le))*";
    pattern(&format!(r"(?:(?:{today}|{current}|{now}){more}\W{{0,6}}|(?:今日|今天|現在|现在|当前)\W{{0,8}})$"))
});
/// In a system prompt, a bare label means the present too.
static IS_A_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:^|[\n.,;|(<\[*-] ?|\bthe )(?:date|time|datetime|timestamp|day(?: of(?: the)? week)?|weekday|it)(?: is)?\W{1,4}$",
    )
});
/// Matches the name of a stamp that a server puts on an answer, and captures one that it may put on a new record.
static NAMES_A_STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let of_answer = r"as_of|(?:generated|fetched|retrieved|checked|served)_?at|(?:finished|start) at|server_?time";
    let of_listing = r"\ndate|[-d][-rwx]{9}\W+\d+ \w+ \w+ +\d+";
    pattern(&format!(
        r"(?:{of_answer}|{of_listing}|(timestamp|\bts|(?:created|updated|modified|sent|saved|processed)(?:_?at)?))\W{{1,4}}(?:datetime\.)?$"
    ))
});
static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d)(?:st|nd|rd|th)\b(?: of)?|,|\. "));

pub(super) fn explain<'a>(at: &Divergence<'a>, clocks: [&Circumstances; 2]) -> Option<(ChangeKind, Value<'a>)> {
    let value = at.value(&TIME)?;
    let lead = at.lead(value.start);
    let is_announced =
        SAYS_IT_IS_NOW.is_match(&lead) || at.place.zone == Zone::Instructions && IS_A_LABEL.is_match(&lead);
    if !is_announced && !moved_with_the_clock([value.old, value.new], clocks) && !is_a_new_stamp(at, &value, &lead) {
        return None;
    }
    let is_another_day = match (day_of(value.old), day_of(value.new)) {
        (None, None) => clocks[0].time / DAY != clocks[1].time / DAY,
        (old, new) => old != new,
    };
    Some((ChangeKind::Time { is_another_day }, value))
}

/// Whether a value says when a tool answered, or when it made what it returns. A clock for tests may have set that.
fn is_a_new_stamp(at: &Divergence<'_>, value: &Value<'_>, lead: &str) -> bool {
    let has_gone_back = moment(value.old, 0).zip(moment(value.new, 0)).is_some_and(|(old, new)| new < old);
    let has_a_time = DATE.find(value.old).is_none_or(|date| date.as_str() != value.old);
    let is_new = || at.call().is_some_and(|call| !call.only_finds());
    let before = at.text_before(value.start);
    let is_stamp = match (at.place.zone, NAMES_A_STAMP.captures(lead)) {
        (Zone::Result, Some(name)) => name.get(1).is_none() || is_new(),
        // Each line of a log begins with one, and some chat programs put one before each message.
        (Zone::Result, None) => {
            let begins_line = before.trim_end_matches('[').rsplit('\n').next() == Some("");
            begins_line && value.old.matches(':').count() >= 2 && at.after(value).starts_with([' ', ']']) && is_new()
        }
        (Zone::User, _) => before == "[" && at.after(value).starts_with(']'),
        _ => false,
    };
    is_stamp && has_a_time && !has_gone_back
}

/// The part of `value` that says which day it is. A time of day, or a count of seconds, has none.
fn day_of(value: &str) -> Option<&str> {
    let before_clock =
        value.split_once(':').map_or(value, |(start, _)| start.trim_end_matches(|it: char| it.is_ascii_digit()));
    let is_in_words = before_clock.contains(char::is_alphabetic) && !value.starts_with("datetime");
    DATE.find(value).map(|date| date.as_str()).or(is_in_words.then_some(before_clock))
}

/// The dates in `text`, however they are written.
pub(crate) fn dates_in(text: &str) -> impl Iterator<Item = Date> {
    DATE.find_iter(text).filter_map(|date| {
        let plain = ORDINAL.replace_all(date.as_str(), "$1 ").split_whitespace().collect::<Vec<_>>().join(" ");
        DATE_FORMATS.iter().find_map(|format| Date::strptime(format, &plain).ok())
    })
}

fn date_pattern() -> String {
    let day = r"\d\d?(?:st|nd|rd|th)?";
    format!(
        r"\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{{4}}|{MONTH} {day},? \d{{4}}|{day} (?:of )?{MONTH},? \d{{4}}"
    )
}

/// Whether each value is as far from its own run's clock as the other is.
fn moved_with_the_clock(values: [&str; 2], clocks: [&Circumstances; 2]) -> bool {
    // A value with no zone may be in UTC or in local time, and two runs need not agree on that.
    let distances =
        |side: usize| [0, clocks[side].utc_offset].map(|offset| distance(values[side], clocks[side].time, offset));
    let (old, new) = (distances(0), distances(1));
    // A clock seldom shows a full minute twice, and an appointment nearly always does.
    let is_round = |value: &str| value.contains(':') && moment(value, 0).is_some_and(|time| time % 60 == 0);
    let are_close =
        |(old, new): (&Option<i64>, &Option<i64>)| old.zip(*new).is_some_and(|(old, new)| (old - new).abs() <= SLACK);
    let is_recent =
        |distances: [Option<i64>; 2]| distances.iter().flatten().any(|distance| (-60..=1).contains(distance));
    old.iter().zip(&new).any(are_close) && (!values.into_iter().all(is_round) || is_recent(old) && is_recent(new))
}

/// By how many seconds `value` is ahead of the time `now`. A date counts in whole days.
fn distance(value: &str, now: i64, offset: i32) -> Option<i64> {
    if let Ok(number) = value.split('.').next()?.parse::<i64>()
        && number > FURTHEST_EPOCH
    {
        let seconds = if number > 1 << 37 { number / 1000 } else { number };
        return Some(seconds - now).filter(|distance| distance.abs() <= FURTHEST_EPOCH);
    }
    if value.contains(':') {
        return Some(moment(value, offset)? - now);
    }
    let midnight = Offset::UTC.to_timestamp(dates_in(value).next()?.into()).ok()?.as_second();
    Some(midnight - (now + i64::from(offset)) / DAY * DAY)
}

/// The seconds since 1970 of a date with a time. One that names no zone is `offset` ahead of UTC.
fn moment(value: &str, offset: i32) -> Option<i64> {
    let value = value.replace(" UTC", "Z");
    if let Ok(time) = value.parse::<Timestamp>().or_else(|_| rfc2822::parse(&value).map(|time| time.timestamp())) {
        return Some(time.as_second());
    }
    let time = Offset::UTC.to_timestamp(value.parse::<DateTime>().ok()?).ok()?;
    Some(time.as_second() - i64::from(offset))
}
