//! What an agent stated in a reply or passed to a write, and which records came before that.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;
use seamline_core::text::has_phrase;
use seamline_judge::episode::RecordRef;
use seamline_judge::{Detail, Unit, Value, details};

/// A text with the values in it, as the judge reads them.
pub(crate) struct Statement {
    pub text: String,
    values: Vec<Detail>,
}

impl Statement {
    pub(crate) fn new(text: String) -> Self {
        static LIST_NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^ *[0-9]{1,2}[.)] ").expect("it is valid"));
        let values = figures_in(&LIST_NUMBER.replace_all(&text, ""));
        Self { text, values }
    }

    /// All the values of `content`, a line each.
    pub(crate) fn of(content: &Json) -> Self {
        Self::new(content.leaves().map(Json::to_text).collect::<Vec<_>>().join("\n"))
    }

    pub(crate) fn values(&self) -> &[Detail] {
        &self.values
    }

    /// Whether it has `value`, in any spelling or unit.
    pub(crate) fn has_value(&self, value: &Value) -> bool {
        // The judge lets an id agree with a number inside it, but `P-3` does not state a stock of 3.
        let is_comparable = |said: &Detail| said.value.is_same_sort(value) || said.text.parse::<f64>().is_ok();
        self.values.iter().any(|said| is_comparable(said) && said.value.agrees(value))
    }

    /// Whether it has the whole of a scalar: its number, date or id, or else its words.
    pub(crate) fn has_scalar(&self, scalar: &Json) -> bool {
        if let Some(number) = scalar.to_number() {
            return self.has_value(&Value::Number { size: number.to_f64().abs(), unit: Unit::None });
        }
        let Some(text) = scalar.as_str().filter(|text| text.chars().count() > 1) else { return false };
        match &figures_in(text)[..] {
            [only] if only.text == text => self.has_value(&only.value),
            _ => has_phrase(&self.text, text) || has_phrase(&self.text, &text.replace('_', " ")),
        }
    }
}

/// The numbers, dates, times, ids and pseudonyms in `text`. Words such as "one" and "small" are too common to trace.
pub(crate) fn figures_in(text: &str) -> Vec<Detail> {
    let is_common = |detail: &Detail| {
        matches!(detail.value, Value::Choice { .. })
            || ["a", "an", "one", "half"].iter().any(|word| detail.text.eq_ignore_ascii_case(word))
    };
    details(text).into_iter().filter(|detail| !is_common(detail)).collect()
}

/// The order of two records of one source. Two sources have two clocks, so their records have none.
pub(crate) fn order_in_source(one: &RecordRef, other: &RecordRef) -> Option<Ordering> {
    if one.source.stream == other.source.stream {
        return Some(one.seq.cmp(&other.seq));
    }
    let is_same_source = one.source.name == other.source.name && one.source.origin == other.source.origin;
    is_same_source.then(|| one.time.cmp(&other.time)).filter(|order| order.is_ne())
}

/// Whether `one` came before `other` in their episode, or may have: two sources are ordered only by their turns.
pub(crate) fn may_precede(one: &RecordRef, other: &RecordRef) -> bool {
    match one.turn.cmp(&other.turn) {
        Ordering::Equal => order_in_source(one, other).is_none_or(Ordering::is_lt),
        order => order.is_lt(),
    }
}
