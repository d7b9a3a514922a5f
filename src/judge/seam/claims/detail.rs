//! Finds the ids, numbers, dates, times and settings in a text, as [`Value`]s that can be compared however they are
//! spelt: "2:30 PM" agrees with `14:30`, and "$1.50" with `150`.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};
use rustc_hash::FxHashMap;

use crate::english::{content_stems, words};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen twenty";
/// Each row holds settings that exclude each other, and a `/` joins the spellings of one.
const CHOICES: [&str; 15] = [
    "monday/mondays/mon tuesday/tuesdays/tue wednesday/wednesdays/wed thursday/thursdays/thu friday/fridays/fri saturday/saturdays/sat sunday/sundays/sun",
    "low medium/normal high urgent/critical",
    "hourly daily weekly biweekly/fortnightly monthly quarterly yearly/annual/annually",
    "public private",
    "viewer/reader/readonly editor/writer admin/administrator owner",
    "production/prod staging development/dev",
    "standard express overnight",
    "usd/dollars eur/euros gbp",
    "heating/heat cooling/cool",
    "spring summer autumn/fall winter",
    "checking savings",
    "north south east west",
    "small large",
    "bronze silver gold platinum",
    "black white red green blue yellow",
];
/// The row of [`CHOICES`] that holds the days of the week.
const WEEKDAYS: usize = 0;
/// Units of time, in seconds.
const PERIODS: [(&str, f64); 8] = [
    ("millisecond", 0.001),
    ("sec", 1.0),
    ("min", 60.0),
    ("hour", 3600.0),
    ("day", 86_400.0),
    ("week", 604_800.0),
    ("month", 2_592_000.0),
    ("year", 31_536_000.0),
];

/// Matches, in order: a pseudonym, four forms of date, two forms of time, a number with its sign and tail, and a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)";
    let nth = "(?:st|nd|rd|th)?";
    let half = r"(?i: ?[ap]\.m\.| ?[ap]m\b)";
    let parts = [
        r"\[(?<label>[a-z][a-z0-9_-]*):(?<digest>[0-9a-f]{10})[0-9a-f]{6}\]".to_owned(),
        r"(?<year>[12][0-9]{3})-(?<m1>[01][0-9])-(?<d1>[0-3][0-9])T?".to_owned(),
        format!(r"(?<m2>{month})\.? (?<d2>[0-3]?[0-9]){nth}(?: ?[-–] ?(?<until>[0-3]?[0-9]){nth})?\b(?:,? (?<y2>[12][0-9]{{3}})\b)?"),
        format!(r"(?<d3>[0-3]?[0-9]){nth} (?:of )?(?<m3>{month})\b(?:,? (?<y3>[12][0-9]{{3}})\b)?"),
        r"(?<m4>[0-3]?[0-9])/(?<d4>[0-3]?[0-9])(?:/[0-9]{2,4})?\b".to_owned(),
        format!(r"(?<h1>[0-2]?[0-9]):(?<min>[0-5][0-9])(?::[0-9.]+)?(?<half1>{half})?(?<zone>Z|\+[0-9:]{{5}})?"),
        format!(r"(?<h2>1?[0-9])(?<half2>{half})"),
        r"(?<sign>[$€£¥₹] ?)?(?<number>[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)(?<tail>(?:[A-Za-z_]|[-.][0-9])(?:[\w.-]*\w)?)?".to_owned(),
        r"[A-Za-z](?:[\w.-]*\w)?".to_owned(),
    ];
    Regex::new(&parts.join("|").replace(r"\w", "[A-Za-z0-9_]").replace(r"\b", r"(?-u:\b)")).expect("it is valid")
});

/// A value in a text, with the words around it.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Detail {
    pub value: Value,
    /// As written.
    pub text: String,
    /// The word before it, in lower case.
    pub before: String,
    /// The stems of the words around it, which may name its field or its unit.
    pub near: Vec<String>,
}

/// A value in a form that does not depend on how it was spelt.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    /// An id such as `A-1001`, in lower case.
    Id(String),
    /// A pseudonym.
    Masked {
        label: String,
        digest: String,
    },
    Number {
        size: f64,
        unit: Unit,
    },
    Date {
        year: Option<u16>,
        month: u8,
        day: u8,
    },
    /// Minutes after midnight. Without AM or PM, "2:30" may be twelve hours later.
    Time {
        minutes: u16,
        is_exact: bool,
        is_utc: bool,
    },
    /// A setting such as "weekly": a row of [`CHOICES`], and an index in that row.
    Choice {
        row: usize,
        index: usize,
    },
}

/// The unit that the text gives a number.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Unit {
    None,
    Money,
    Percent,
    /// A unit of time that is this many seconds long.
    Period(f64),
    /// Gigabytes, kilograms and their like, which a tool may count in thousandths.
    Metric,
}

impl Unit {
    /// The unit that `text` begins with.
    fn at_start_of(text: &str) -> Self {
        let text = text.trim_start_matches([' ', '-']);
        let word = text.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default().to_lowercase();
        let period = PERIODS.iter().find(|(name, _)| word.starts_with(name) && word.len() <= name.len() + 4);
        match &*word {
            _ if text.starts_with('%') || word == "percent" => Self::Percent,
            _ if text.starts_with('€') => Self::Money,
            "usd" | "eur" | "gbp" | "dollars" | "euros" => Self::Money,
            "h" | "hr" | "hrs" => Self::Period(3600.0),
            "d" | "night" | "nights" => Self::Period(86_400.0),
            "kb" | "mb" | "gb" | "tb" | "gib" | "tib" | "kg" | "km" => Self::Metric,
            _ => period.map_or(Self::None, |(_, seconds)| Self::Period(*seconds)),
        }
    }

    /// The figures that a tool may hold for `size` of this unit: money in cents, a percentage as a fraction or out of
    /// 255, or a period in any other unit.
    fn spellings(self, size: f64) -> Vec<f64> {
        match self {
            Self::None => vec![size],
            Self::Money => vec![size, size * 100.0, size * 1e6],
            Self::Percent => vec![size, size / 100.0, (size * 2.55).round()],
            Self::Period(seconds) => {
                PERIODS.iter().map(|(_, unit)| size * seconds / unit).chain([size * 12.0]).collect()
            }
            Self::Metric => vec![size, size * 1000.0, size * 1024.0],
        }
    }
}

impl Value {
    pub(super) fn count(size: usize) -> Self {
        Self::Number { size: size as f64, unit: Unit::None }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Number { .. })
    }

    pub(crate) fn is_money(&self) -> bool {
        matches!(self, Self::Number { unit: Unit::Money, .. })
    }

    /// Whether the two can be the same, allowing for units and rounding.
    pub fn agrees(&self, other: &Self) -> bool {
        match (self, other) {
            (&Self::Number { size: one, unit }, &Self::Number { size: other, unit: other_unit }) => {
                let is_near =
                    |spelling: f64, size: f64| (spelling - size).abs() < 0.006_f64.min(size.abs() / 100.0 + 1e-9);
                let is_rounded = (one.fract() == 0.0 || other.fract() == 0.0) && (one - other).abs() < 0.5;
                unit.spellings(one).into_iter().any(|spelling| is_near(spelling, other))
                    || other_unit.spellings(other).into_iter().any(|spelling| is_near(spelling, one))
                    || is_rounded && (self.is_money() || other_unit == Unit::Money)
            }
            (Self::Date { year, month, day }, Self::Date { year: other_year, month: other_month, day: other_day }) => {
                let has_other_year = matches!((year, other_year), (Some(one), Some(other)) if one != other);
                (month, day) == (other_month, other_day) && !has_other_year
            }
            (
                Self::Time { minutes: one, is_exact, .. },
                Self::Time { minutes: other, is_exact: other_is_exact, .. },
            ) => {
                let may_be_either_half = !is_exact || !other_is_exact;
                one == other || may_be_either_half && one % 720 == other % 720
            }
            // A reply may leave out the letters before an id's number.
            (Self::Id(id), &Self::Number { size, unit }) | (&Self::Number { size, unit }, Self::Id(id)) => {
                let mut numbers =
                    id.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
                unit == Unit::None && numbers.any(|number: f64| number == size)
            }
            (Self::Id(one), Self::Id(other)) => {
                let plain = |id: &str| id.replace(['-', '_'], "").trim_start_matches('v').to_owned();
                plain(one) == plain(other)
            }
            _ => self == other,
        }
    }

    /// Whether one could stand in the other's place: two dates, say, or two ids of one form.
    pub fn is_same_sort(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Id(one), Self::Id(other)) => form_of(one) == form_of(other),
            (Self::Masked { label: one, .. }, Self::Masked { label: other, .. }) => one == other,
            (Self::Choice { row: one, .. }, Self::Choice { row: other, .. }) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub(super) fn is_weekday(&self) -> bool {
        matches!(self, Self::Choice { row: WEEKDAYS, .. })
    }

    /// Whether it picks out one thing among many.
    pub(crate) fn identifies(&self) -> bool {
        matches!(self, Self::Id(_) | Self::Masked { .. })
    }
}

/// What ids of one sort share: their prefix, as in `INV-7` and `INV-1203`, or else their length.
fn form_of(id: &str) -> (&str, usize) {
    let letters = id.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
    let is_prefix = letters.ends_with(['-', '_']) || id[letters.len()..].bytes().all(|byte| byte.is_ascii_digit());
    if is_prefix && !letters.is_empty() { (letters, 0) } else { ("", id.len()) }
}

/// The values in a text, each with its surroundings.
pub fn details(text: &str) -> Vec<Detail> {
    let mut found = Vec::new();
    for whole in TOKEN.find_iter(text) {
        for value in values(whole, text) {
            let before = &text[text.floor_char_boundary(whole.start().saturating_sub(24))..whole.start()];
            let after = &text[whole.end()..text.floor_char_boundary(whole.end() + 24)];
            let mut near: Vec<_> = content_stems(before).collect();
            near.drain(..near.len().saturating_sub(2));
            near.extend(content_stems(parts_of(whole, text).name("tail").map_or("", |tail| tail.as_str())));
            near.extend(content_stems(after).take(2));
            let before = before.split_whitespace().next_back().unwrap_or_default().to_lowercase();
            found.push(Detail { value, text: whole.as_str().to_owned(), before, near });
        }
    }
    found
}

/// The values in a text, where nothing else about them is needed.
pub(super) fn values_in(text: &str) -> impl Iterator<Item = Value> {
    TOKEN.find_iter(text).flat_map(|token| values(token, text))
}

/// The values that one match of [`TOKEN`] in `text` stands for. A date also gives its weekday, and a range both ends.
fn values(token: Match<'_>, text: &str) -> Vec<Value> {
    let (word, after) = (token.as_str(), &text[token.end()..]);
    // Finding a token's parts is slow, and most tokens are a word or bare digits, which have none.
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        return number_values(word, "", false, after);
    }
    // A date that begins with its month has a space.
    if word.starts_with(|first: char| first.is_ascii_alphabetic()) && !word.contains(' ') {
        // A setting may be a part of a name, as in `dataViewer`.
        let is_joined = word.contains(char::is_lowercase)
            && word[1..].contains(char::is_uppercase)
            && !word.contains(char::is_numeric);
        return word_values(&if is_joined { words(word).join("_") } else { word.to_lowercase() }, after);
    }
    values_by_parts(&parts_of(token, text), after)
}

fn parts_of<'t>(token: Match<'_>, text: &'t str) -> Captures<'t> {
    TOKEN.captures_at(text, token.start()).expect("it has matched there")
}

/// The values of a pseudonym, a date, a time or a number. `after` is the rest of the text.
fn values_by_parts(token: &Captures<'_>, after: &str) -> Vec<Value> {
    let part = |name: &str| token.name(name).map(|found| found.as_str());
    let small = |name: &str| part(name)?.parse::<u8>().ok();
    if let (Some(label), Some(digest)) = (part("label"), part("digest")) {
        return vec![Value::Masked { label: label.to_owned(), digest: digest.to_owned() }];
    }
    let year = part("year").or(part("y2")).or(part("y3")).and_then(|year| year.parse().ok());
    if let (Some(month), Some(day)) = (small("m1"), small("d1")) {
        let date = token[0].trim_end_matches('T').parse::<jiff::civil::Date>().ok();
        let mut values = vec![Value::Date { year, month, day }];
        if let Some(date) = date {
            values.push(Value::Choice { row: WEEKDAYS, index: date.weekday().to_monday_zero_offset() as usize });
        }
        return values;
    }
    if let Some(name) = part("m2").or(part("m3")) {
        let month = MONTHS.iter().position(|month| name[..3].eq_ignore_ascii_case(month)).unwrap_or(0) as u8 + 1;
        return ["d2", "d3", "until"]
            .into_iter()
            .filter_map(small)
            .map(|day| Value::Date { year, month, day })
            .collect();
    }
    if let (Some(one), Some(other)) = (small("m4"), small("d4")) {
        // Which of the two is the month depends on the country, so both readings are given.
        return vec![Value::Date { year, month: one, day: other }, Value::Date { year, month: other, day: one }];
    }
    if let Some(hour) = small("h1").or(small("h2")) {
        let half = part("half1").or(part("half2"));
        let is_exact = half.is_some() || hour > 12 || token[0].starts_with('0');
        let hour = match half {
            Some(half) if half.contains(['p', 'P']) => hour % 12 + 12,
            Some(_) => hour % 12,
            None => hour,
        };
        let minutes = u16::from(hour) * 60 + u16::from(small("min").unwrap_or(0));
        return vec![Value::Time { minutes, is_exact, is_utc: matches!(part("zone"), Some("Z" | "+00:00")) }];
    }
    number_values(part("number").unwrap_or_default(), part("tail").unwrap_or_default(), part("sign").is_some(), after)
}

/// The values of a number. `tail` is what is joined to its digits, as in `256GB`, and `after` is the rest of the text.
fn number_values(digits: &str, tail: &str, is_money: bool, after: &str) -> Vec<Value> {
    let Ok(size) = digits.replace(',', "").parse::<f64>() else { return Vec::new() };
    let unit = if is_money { Unit::Money } else { Unit::at_start_of(if tail.is_empty() { after } else { tail }) };
    let is_range = tail.strip_prefix('-').is_some_and(|rest| rest.len() <= 4 && digits.len() <= 2);
    if is_range {
        return [Value::Number { size, unit }].into_iter().chain(values_in(&tail[1..])).collect();
    }
    let is_long = digits.len() >= 7 && !digits.contains(['.', ',']) && !is_money;
    if is_long || tail.contains(|letter: char| letter.is_ascii_digit()) {
        return vec![Value::Id(format!("{digits}{tail}").to_lowercase())];
    }
    let size = match tail {
        "k" | "K" => size * 1e3,
        "M" if is_money => size * 1e6,
        _ => size,
    };
    vec![Value::Number { size, unit }]
}

/// The values of a word in lower case: an id if it has a digit, a spelt-out number or time, or settings.
fn word_values(word: &str, after: &str) -> Vec<Value> {
    if word.contains(|letter: char| letter.is_ascii_digit()) {
        return vec![Value::Id(word.to_owned())];
    }
    let (first, rest) = word.split_once('-').unwrap_or((word, after));
    let unit = || Unit::at_start_of(rest.strip_prefix(" an").unwrap_or(rest));
    match first {
        "read" | "view" if word.ends_with("-only") => choice("readonly").into_iter().collect(),
        "noon" | "midday" => vec![Value::Time { minutes: 720, is_exact: true, is_utc: false }],
        "midnight" => vec![Value::Time { minutes: 0, is_exact: true, is_utc: false }],
        "half" => vec![Value::Number { size: 0.5, unit: unit() }],
        "a" | "an" if matches!(unit(), Unit::Period(_)) => vec![Value::Number { size: 1.0, unit: unit() }],
        _ if let Some(size) = number_word(first) => vec![Value::Number { size: size as f64, unit: unit() }],
        _ => word.split(['-', '_', '.']).filter_map(choice).collect(),
    }
}

/// The number that `word` spells, up to twenty.
pub(super) fn number_word(word: &str) -> Option<usize> {
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| NUMBER_WORDS.split_whitespace().collect());
    WORDS.iter().position(|spelt| *spelt == word)
}

fn choice(word: &str) -> Option<Value> {
    static SPELLINGS: LazyLock<FxHashMap<&str, Value>> = LazyLock::new(|| {
        let mut spellings = FxHashMap::default();
        for (row, settings) in CHOICES.iter().enumerate() {
            for (index, setting) in settings.split(' ').enumerate() {
                spellings.extend(setting.split('/').map(|spelling| (spelling, Value::Choice { row, index })));
            }
        }
        spellings
    });
    SPELLINGS.get(word).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(one: &str, other: &str) -> bool {
        values_in(one).next().is_some() && values_in(one).all(|one| values_in(other).any(|other| one.agrees(&other)))
    }

    #[test]
    fn a_value_agrees_with_its_other_spellings_and_units() {
        for (said, written) in [
            ("Friday, March 13th at 2:30 PM", "2026-03-13T14:30:00"),
            ("13 March", "03/13/2026"),
            ("$1,130.50", "113050"),
            ("five minutes", "300"),
            ("#1001", "A-1001"),
        ] {
            assert!(agree(said, written), "{said} and {written}");
        }
    }

    #[test]
    fn a_value_does_not_agree_with_a_near_miss() {
        for (said, written) in
            [("Thursday", "2026-03-13"), ("2:30 AM", "14:30"), ("$42.50", "42.05"), ("A-100", "A-1001"), ("$7", "49")]
        {
            assert!(!agree(said, written), "{said} and {written}");
        }
    }
}
