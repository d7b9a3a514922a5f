//! A value in the result of a read, and how to find it again in a later one.

use std::fmt;

use seamline_core::json::Json;
use seamline_judge::episode::{Call, RecordRef};
use seamline_judge::{Detail, Value, canonical};

use crate::lookup::{is_blank, is_masked, tells_of_absence};
use crate::statement::{Statement, figures_in};

/// A longer text is prose, which a reply rewords. Only the figures in it are followed.
const LONGEST_WHOLE: usize = 60;
/// The last words of the names of fields that say which thing a record is about, the surest first.
const IDENTIFIERS: [&str; 10] = ["id", "uuid", "sku", "key", "path", "uri", "url", "symbol", "name", "title"];

/// One value that a read gave the agent.
#[derive(Clone)]
pub(super) struct Figure<'a> {
    pub read: &'a Call,
    /// All that the read gave.
    content: &'a Json,
    /// The way from there to `scalar`.
    steps: Vec<Step<'a>>,
    /// The innermost object around it, or else the whole content.
    pub record: &'a Json,
    pub scalar: &'a Json,
    /// Set if the figure is only a part of `scalar`, which is then a text.
    part: Option<Part>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    Member(&'a str),
    Item(usize),
}

/// A value in a text. It is found again by the word before it.
#[derive(Clone, PartialEq)]
struct Part {
    detail: Detail,
    /// How many values of its sort follow that word earlier in the text.
    nth: usize,
}

/// What a later look at the source shows of a figure.
#[derive(PartialEq)]
pub(super) enum Sighting {
    Same,
    Other(Json),
    Gone,
    /// The reason continues a sentence about the later look.
    Unclear(&'static str),
}

const NOT_THERE: Sighting = Sighting::Unclear("does not show it");

impl<'a> Figure<'a> {
    /// Every figure in `content`, which `read` gave.
    pub(super) fn all(read: &'a Call, content: &'a Json) -> Vec<Self> {
        let mut figures = Vec::new();
        let mut stack = vec![(Vec::<Step<'a>>::new(), content, content)];
        while let Some((steps, record, value)) = stack.pop() {
            let below = |step| [&steps[..], &[step]].concat();
            match value {
                Json::Object(_) => {
                    let members: Vec<_> = value.members().collect();
                    stack.extend(
                        members.into_iter().rev().map(|(key, member)| (below(Step::Member(key)), value, member)),
                    );
                }
                Json::Array(items) => {
                    stack.extend(
                        items.iter().enumerate().rev().map(|(index, item)| (below(Step::Item(index)), record, item)),
                    );
                }
                scalar => {
                    let figure = |part| Self { read, content, steps: steps.clone(), record, scalar, part };
                    figures.extend(parts(scalar).into_iter().map(figure));
                }
            }
        }
        figures
    }

    /// The name of the member that it is in, or nothing.
    pub(super) fn field(&self) -> &'a str {
        let name = |step: &Step<'a>| if let Step::Member(name) = *step { Some(name) } else { None };
        self.steps.iter().rev().find_map(name).unwrap_or_default()
    }

    /// Its value as it was written.
    pub(super) fn text(&self) -> String {
        self.part.as_ref().map_or_else(|| self.scalar.to_text(), |part| part.detail.text.clone())
    }

    /// Whether it says which thing its record is about, rather than something about that thing.
    pub(super) fn is_identifier(&self) -> bool {
        self.part.is_none() && identity(self.record).is_some_and(|(_, value)| std::ptr::eq(value, self.scalar))
    }

    pub(super) fn is_in(&self, statement: &Statement) -> bool {
        match &self.part {
            Some(part) => statement.has_value(&part.detail.value),
            None => statement.has_scalar(self.scalar),
        }
    }

    /// What `later`, the answer to the same read recorded `at` another time, shows of it.
    pub(super) fn in_result(&self, later: &Json, at: &RecordRef) -> Sighting {
        let sighting = match self.follow(later) {
            Ok(scalar) => self.in_scalar(scalar, at),
            Err(sighting) => sighting,
        };
        let is_said_to_be_gone = sighting == NOT_THERE && later.as_str().is_some_and(tells_of_absence);
        if is_blank(later) || is_said_to_be_gone { Sighting::Gone } else { sighting }
    }

    /// What `later`, which stands in the place of its scalar, shows of it.
    pub(super) fn in_scalar(&self, later: &Json, at: &RecordRef) -> Sighting {
        if canonical(self.scalar) == canonical(later) {
            return Sighting::Same;
        }
        let now = match &self.part {
            None if matches!(later, Json::Array(_) | Json::Object(_)) => return NOT_THERE,
            None => later.clone(),
            Some(Part { detail, nth }) => {
                let found = figures_in(&later.to_text());
                match found.iter().filter(|other| is_in_place_of(other, detail)).nth(*nth) {
                    Some(other) if other.value == detail.value => return Sighting::Same,
                    Some(other) => other.text.as_str().into(),
                    None => return NOT_THERE,
                }
            }
        };
        let has_same_key = self.read.at.mask_view().fingerprint() == at.mask_view().fingerprint();
        match (is_masked(&self.text()), is_masked(&now.to_text())) {
            (true, true) if !has_same_key => Sighting::Unclear("has it masked under another key"),
            (true, false) | (false, true) if now != Json::Null => {
                Sighting::Unclear("cannot be compared, since only one of the two is masked")
            }
            _ => Sighting::Other(now),
        }
    }

    /// Takes its steps in `later`.
    fn follow<'j>(&self, later: &'j Json) -> Result<&'j Json, Sighting> {
        let (mut then, mut now) = (self.content, later);
        for step in &self.steps {
            if is_blank(now) {
                return Err(Sighting::Gone);
            }
            (then, now) = match *step {
                Step::Member(name) => then.get(name).zip(now.get(name)).ok_or(NOT_THERE)?,
                Step::Item(index) if matches!(now, Json::Array(_)) => {
                    (&then.items()[index], same_item(then.items(), index, now.items())?)
                }
                Step::Item(_) => return Err(NOT_THERE),
            };
        }
        Ok(now)
    }
}

impl fmt::Display for Figure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field() {
            "" => f.write_str(&self.text()),
            field => write!(f, "`{field}` {}", self.text()),
        }
    }
}

/// The figures in a scalar. `None` stands for the whole of it.
fn parts(scalar: &Json) -> Vec<Option<Part>> {
    if scalar.to_number().is_some() {
        return vec![None];
    }
    let Some(text) = scalar.as_str() else { return Vec::new() };
    let found = figures_in(text);
    let is_one_word = found.len() == 1 && !text.contains(char::is_whitespace);
    if text.len() <= LONGEST_WHOLE && (found.is_empty() || is_one_word) {
        return vec![None];
    }
    let part = |(index, detail): (usize, &Detail)| {
        let nth = found[..index].iter().filter(|earlier| is_in_place_of(earlier, detail)).count();
        Some(Part { detail: detail.clone(), nth })
    };
    // An id in a text says what the text is about.
    found.iter().enumerate().filter(|(_, detail)| !matches!(detail.value, Value::Id(_))).map(part).collect()
}

fn is_in_place_of(one: &Detail, other: &Detail) -> bool {
    one.before == other.before && one.value.is_same_sort(&other.value)
}

/// The item of `now` that `then[index]` has become. A list may have been sorted anew, so its place is the last resort.
fn same_item<'j>(then: &[Json], index: usize, now: &'j [Json]) -> Result<&'j Json, Sighting> {
    let item = &then[index];
    if item.to_number().is_none()
        && let Some(unchanged) = now.iter().find(|other| *other == item)
    {
        return Ok(unchanged);
    }
    let is_unique =
        |&(key, value): &(&str, &Json)| then.iter().filter(|other| other.get(key) == Some(value)).count() == 1;
    match identity(item).filter(is_unique) {
        Some((key, value)) => match now.iter().find(|other| other.get(key) == Some(value)) {
            Some(found) => Ok(found),
            None if now.len() < then.len() => Err(Sighting::Gone),
            // A page of the same size may only have moved on.
            None => Err(NOT_THERE),
        },
        None if now.len() == then.len() => Ok(&now[index]),
        None => Err(NOT_THERE),
    }
}

/// The member that says which thing `record` is about.
pub(super) fn identity(record: &Json) -> Option<(&str, &Json)> {
    let ranked = record.members().filter_map(|(key, value)| Some((identifier_rank(key)?, key, value)));
    // `id` comes before `customer_id`.
    ranked.min_by_key(|&(rank, key, _)| (rank, key.len())).map(|(_, key, value)| (key, value))
}

/// The place in [`IDENTIFIERS`] of the last word of `name`, as in `order_id` or `orderId`.
pub(super) fn identifier_rank(name: &str) -> Option<usize> {
    let last = name.rsplit(['_', '-', ' ']).next().unwrap_or(name);
    let from_capital = &last[last.rfind(char::is_uppercase).unwrap_or(0)..];
    IDENTIFIERS.iter().position(|word| last.eq_ignore_ascii_case(word) || from_capital.eq_ignore_ascii_case(word))
}
