//! Holds a matcher against a masked value.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeBounds;

use regex::Regex;

use super::{Assignment, Difference, Matcher, Rule, Truth};

use crate::evidence::mask::{Lens, pseudonym};
use crate::json::Json;

pub(super) struct Comparison<'a> {
    lens: &'a Lens,
    path: Vec<Step<'a>>,
    /// Wording costs far more than comparing, so it is done only when asked for.
    differences: Option<&'a mut Vec<Difference>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Comparison<'a> {
    pub fn new(root: &'a str, lens: &'a Lens, differences: Option<&'a mut Vec<Difference>>) -> Self {
        Self { lens, path: root.splitn(2, '.').map(Step::Key).collect(), differences }
    }

    /// `value` is `None` for a member that is absent.
    pub fn run(&mut self, matcher: &'a Matcher, value: Option<&Json>) -> Truth {
        // Containers answer for themselves, so that a difference is placed at the field that has it.
        match (&matcher.rule, value) {
            (Rule::Members { members, only }, Some(Json::Object(found))) => self.members(members, *only, found),
            (Rule::Items { items, ordered: true }, Some(Json::Array(found))) if items.len() == found.len() => {
                let pairs = items.iter().zip(found).enumerate();
                Truth::all(pairs.map(|(index, (item, found))| self.below(Step::Index(index), item, Some(found))))
            }
            _ => {
                let noting = self.differences.take();
                let truth = self.decide(&matcher.rule, value);
                self.differences = noting;
                self.note(truth, value, |this| this.lens.value(&this.keys(), &matcher.written).to_string());
                truth
            }
        }
    }

    fn decide(&mut self, rule: &'a Rule, value: Option<&Json>) -> Truth {
        let value = match (rule, value) {
            (Rule::Exists(exists), _) => return (value.is_some() == *exists).into(),
            (Rule::Not(matcher), _) => return !self.run(matcher, value),
            (Rule::AnyOf(options), _) => return Truth::any(options.iter().map(|option| self.run(option, value))),
            (Rule::AllOf(parts), _) => return Truth::all(parts.iter().map(|part| self.run(part, value))),
            (_, None) => return Truth::No,
            (_, Some(value)) => value,
        };
        let hidden = value.as_str().and_then(|text| pseudonym::find(text).next());
        let whole = hidden.as_ref().filter(|hidden| Some(hidden.range.len()) == value.as_str().map(str::len));
        match (rule, value) {
            (Rule::Equal(expected), _) => self.equal(expected, value, hidden.is_some()),
            _ if whole.is_some_and(|whole| whole.label == pseudonym::CUT) => Truth::Unknown,
            (Rule::Range(..) | Rule::Near { .. }, _) if whole.is_some() => Truth::Unknown,
            (Rule::Range(low, high), _) => {
                value.to_number().is_some_and(|n| (low.as_ref(), high.as_ref()).contains(&n)).into()
            }
            (Rule::Near { value: target, within }, _) => {
                // The margin keeps a difference of exactly the tolerance from failing on a rounding error.
                let margin = within + target.abs() * 1e-12;
                value.to_number().is_some_and(|number| (number.to_f64() - target).abs() <= margin).into()
            }
            (Rule::Pattern(pattern), Json::String(_) | Json::Number(_)) => search(pattern, &value.to_text()),
            (Rule::Contains(Some(phrase), _), Json::String(text)) => phrase.is_in(text, self.lens),
            (Rule::Contains(_, item), Json::Array(found)) => {
                Truth::any(found.iter().map(|found| self.run(item, Some(found))))
            }
            (Rule::Each(item), Json::Array(found)) => Truth::all(found.iter().map(|found| self.run(item, Some(found)))),
            (Rule::Length(_), _) if hidden.is_some() => Truth::Unknown,
            (Rule::Length(length), Json::String(text)) => self.length(length, text.chars().count()),
            (Rule::Length(length), Json::Array(found)) => self.length(length, found.len()),
            (Rule::Items { items, ordered: false }, Json::Array(found)) if items.len() == found.len() => {
                let assignment =
                    Assignment::solve(items.len(), found.len(), |i, j| self.run(&items[i], Some(&found[j])));
                Truth::all((0..items.len()).map(|item| assignment.truth(item)))
            }
            _ => Truth::No,
        }
    }

    fn equal(&self, expected: &Json, value: &Json, hidden: bool) -> Truth {
        let same_number = matches!((expected, value), (Json::Number(_), _) | (_, Json::Number(_)))
            && expected.to_number() == value.to_number();
        let same_flag =
            matches!((expected, value), (Json::Bool(flag), Json::String(text)) if *text == flag.to_string());
        if expected == value || same_number || same_flag {
            return Truth::Yes;
        }
        let touched = value.as_str().is_some_and(|text| text.contains('['));
        if touched && self.lens.value(&self.keys(), expected) == *value {
            return Truth::Yes;
        }
        // With the key, masking is repeatable: another pseudonym means another value.
        let could_be = !matches!(expected, Json::Null | Json::Bool(_));
        if hidden && could_be && !self.lens.has_key() { Truth::Unknown } else { Truth::No }
    }

    fn length(&mut self, matcher: &'a Matcher, length: usize) -> Truth {
        self.run(matcher, Some(&Json::Number((length as u64).into())))
    }

    fn members(&mut self, members: &'a [(String, Matcher)], only: bool, found: &BTreeMap<String, Json>) -> Truth {
        let mut truth = Truth::Yes;
        let mut met = Vec::new();
        for (key, matcher) in members {
            let member = found.get_key_value(key).or_else(|| found.get_key_value(&self.lens.text(key)));
            let key_hidden = || !self.lens.has_key() && found.keys().any(|key| pseudonym::find(key).next().is_some());
            if member.is_none() && key_hidden() {
                self.note(Truth::Unknown, None, |_| "one of the masked keys".into());
                return truth.min(Truth::Unknown);
            }
            met.extend(member.filter(|_| only).map(|(key, _)| key));
            truth = truth.min(self.below(Step::Key(key), matcher, member.map(|(_, value)| value)));
        }
        for extra in found.keys().filter(|key| only && !met.contains(key)) {
            truth = Truth::No;
            let text = format!("`{extra}` was not expected");
            self.differences
                .iter_mut()
                .for_each(|differences| differences.push(Difference { truth, text: text.clone() }));
        }
        truth
    }

    fn below(&mut self, step: Step<'a>, matcher: &'a Matcher, value: Option<&Json>) -> Truth {
        self.path.push(step);
        let truth = self.run(matcher, value);
        self.path.pop();
        truth
    }

    fn keys(&self) -> Vec<&'a str> {
        self.path.iter().filter_map(|step| if let Step::Key(key) = step { Some(*key) } else { None }).collect()
    }

    fn note(&mut self, truth: Truth, found: Option<&Json>, expected: impl FnOnce(&Self) -> String) {
        if truth == Truth::Yes || self.differences.is_none() {
            return;
        }
        let mut place = String::new();
        for step in &self.path[usize::from(self.path.len() > 1)..] {
            let _ = match step {
                Step::Key(key) => write!(place, ".{}", self.lens.text(key)),
                Step::Index(index) => write!(place, "[{index}]"),
            };
        }
        let (place, found) = (place.trim_start_matches('.'), found.map_or("missing".into(), Json::brief));
        let text = match truth {
            Truth::Unknown if !self.lens.has_key() => format!("`{place}` is {found}, and the mask key is not at hand"),
            Truth::Unknown => format!("`{place}` is {found}, which cannot be held against {}", expected(self)),
            _ => format!("`{place}` is {found}, not {}", expected(self)),
        };
        self.differences.iter_mut().for_each(|differences| differences.push(Difference { truth, text: text.clone() }));
    }
}

/// A match counts only if it is clear of every pseudonym, since what stood there might have spoilt it.
fn search(pattern: &Regex, text: &str) -> Truth {
    let hidden: Vec<_> = pseudonym::find(text).map(|hidden| hidden.range).collect();
    let clear =
        |found: regex::Match<'_>| hidden.iter().all(|range| found.end() < range.start || range.end < found.start());
    match pattern.find_iter(text).any(clear) {
        false if !hidden.is_empty() => Truth::Unknown,
        found => found.into(),
    }
}
