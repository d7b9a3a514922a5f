//! Holds a matcher against a masked value.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeBounds;

use seamline_core::json::{Json, Number};
use seamline_core::text;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::reread::{Rereading, names, reread};
use super::{Assignment, Difference, Matcher, Rule, Truth};

/// One comparison of a value with a matcher, as it descends through both.
pub(super) struct Comparison<'a> {
    mask_view: &'a MaskView,
    /// Where the value in hand stands in its record.
    path: Vec<PathStep<'a>>,
    /// Collects what differs, if the caller asked for that. Wording a difference costs far more than finding it.
    differences: Option<&'a mut Vec<Difference>>,
    /// A no would support a pass, as when a call is forbidden. It is then given only if no server could read a match.
    is_wary: bool,
}

#[derive(Clone, Copy)]
enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Comparison<'a> {
    pub(super) fn new(root: &'a str, mask_view: &'a MaskView, differences: Option<&'a mut Vec<Difference>>) -> Self {
        Self { mask_view, path: root.splitn(2, '.').map(PathStep::Key).collect(), differences, is_wary: false }
    }

    /// The same comparison, for a rule where a no would support a pass.
    pub(crate) fn warily(self) -> Self {
        Self { is_wary: true, ..self }
    }

    /// Whether `value` matches. It is `None` for a member that is absent.
    pub(super) fn run(&mut self, matcher: &'a Matcher, value: Option<&Json>) -> Truth {
        // Objects and ordered lists note nothing themselves, so that a difference is placed at the field that has it.
        match (&matcher.rule, value) {
            (Rule::Members { members, only }, Some(Json::Object(found))) => self.members(members, *only, found),
            (Rule::Items { items, ordered: true }, Some(Json::Array(found))) if items.len() == found.len() => {
                let pairs = items.iter().zip(found).enumerate();
                Truth::all(pairs.map(|(index, (item, found))| self.below(PathStep::Index(index), item, Some(found))))
            }
            _ => {
                let noting = self.differences.take();
                let truth = match (self.decide(&matcher.rule, value), value) {
                    (Truth::No, Some(value)) if self.is_wary => self.reconsider(matcher, value),
                    (truth, _) => truth,
                };
                self.differences = noting;
                self.note(truth, value, |this| this.mask_view.value(&this.keys(), &matcher.written).to_string());
                truth
            }
        }
    }

    /// Whether `value`, which does not match as it stands, may do so as a server reads it.
    fn reconsider(&mut self, matcher: &'a Matcher, value: &Json) -> Truth {
        match reread(&matcher.rule, value) {
            Rereading::None => Truth::No,
            Rereading::Unreadable => Truth::Unknown,
            Rereading::As(readings) => {
                Truth::any(readings.iter().map(|reading| self.run(matcher, Some(reading)))).min(Truth::Unknown)
            }
        }
    }

    /// Runs the matcher under a `$not`, where the opposite answer supports a pass, so that wariness is turned round.
    /// It applies only to arguments, since a server reads nothing else.
    fn negated(&mut self, matcher: &'a Matcher, value: Option<&Json>) -> Truth {
        let was_wary = self.is_wary;
        self.is_wary = !was_wary && matches!(self.path[0], PathStep::Key("args"));
        let truth = !self.run(matcher, value);
        self.is_wary = was_wary;
        truth
    }

    /// Applies one rule to a value as it stands, and notes no difference.
    fn decide(&mut self, rule: &'a Rule, value: Option<&Json>) -> Truth {
        let value = match (rule, value) {
            (Rule::Exists(exists), _) => return (value.is_some() == *exists).into(),
            (Rule::Not(matcher), _) => return self.negated(matcher, value),
            (Rule::AnyOf(options), _) => return Truth::any(options.iter().map(|option| self.run(option, value))),
            (Rule::AllOf(parts), _) => return Truth::all(parts.iter().map(|part| self.run(part, value))),
            (_, None) => return Truth::No,
            (_, Some(value)) => value,
        };
        let hidden = value.as_str().and_then(|text| pseudonym::find(text).next());
        // A value that is one pseudonym and nothing else may have been a number, or a container that was cut.
        let lone_pseudonym = hidden.as_ref().filter(|hidden| Some(hidden.range.len()) == value.as_str().map(str::len));
        match (rule, value) {
            (Rule::Equal(expected), _) => self.equal(expected, value, hidden.is_some()),
            _ if lone_pseudonym.is_some_and(|lone_pseudonym| lone_pseudonym.label == pseudonym::CUT) => Truth::Unknown,
            (Rule::Range(..) | Rule::Near { .. }, _) if lone_pseudonym.is_some() => Truth::Unknown,
            (Rule::Range(low, high), _) => {
                number_in(value).is_some_and(|n| (low.as_ref(), high.as_ref()).contains(&n)).into()
            }
            (Rule::Near { value: target, within }, _) => {
                // The margin keeps a difference of exactly the tolerance from failing on a rounding error.
                let margin = within + target.abs() * 1e-12;
                number_in(value).is_some_and(|number| (number.to_f64() - target).abs() <= margin).into()
            }
            (Rule::Pattern(pattern), Json::String(_) | Json::Number(_)) => {
                let text = value.to_text();
                match pattern.search(&text, self.mask_view) {
                    Truth::No if !text.is_ascii() => pattern.search(&text::composed(&text), self.mask_view),
                    truth => truth,
                }
            }
            (Rule::Contains(Some(phrase), _), Json::String(text)) => phrase.is_in(text, self.mask_view),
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

    /// Whether `value` is the scalar `expected`. `has_pseudonym` says that `value` has a pseudonym in it.
    fn equal(&self, expected: &Json, value: &Json, has_pseudonym: bool) -> Truth {
        let same_number = matches!((expected, value), (Json::Number(_), _) | (_, Json::Number(_)))
            && number_in(expected) == number_in(value);
        let same_text =
            matches!((expected, value), (Json::String(a), Json::String(b)) if text::composed(a) == text::composed(b));
        let same_flag =
            matches!((expected, value), (Json::Bool(flag), Json::String(text)) if *text == flag.to_string());
        if expected == value || same_number || same_text || same_flag {
            return Truth::Yes;
        }
        let may_be_masked = value.as_str().is_some_and(|text| text.contains('['));
        if may_be_masked && self.mask_view.value(&self.keys(), expected) == *value {
            return Truth::Yes;
        }
        if !has_pseudonym || matches!(expected, Json::Null | Json::Bool(_)) {
            return Truth::No;
        }
        // What lay around the value may have had it masked, so the expected text is held against each pseudonym.
        let (masked, expected) = (value.to_text(), expected.to_text());
        match self.mask_view.is_text(&masked, &expected) {
            Some(true) => Truth::Yes,
            // A server may take `Ada@example.com` for `ada@example.com`.
            Some(false) if self.is_wary && self.may_read_as(&masked, &expected) => Truth::Unknown,
            Some(false) => Truth::No,
            None => Truth::Unknown,
        }
    }

    /// Whether a lenient server may take the text behind `masked` for `expected`.
    fn may_read_as(&self, masked: &str, expected: &str) -> bool {
        let folded = text::fold(&self.mask_view.reveal(masked, expected));
        let wanted = text::fold(expected);
        if names(&folded, &wanted) {
            return true;
        }
        if self.mask_view.has_key() {
            return false;
        }
        // Without the key, the whole value or any recipient in a list may be the one that is wanted.
        let could_be = |part: &str| self.mask_view.is_text(part, &wanted) != Some(false);
        could_be(&folded) || folded.split([',', ';', '<', '>', ' ']).any(could_be)
    }

    fn length(&mut self, matcher: &'a Matcher, length: usize) -> Truth {
        self.run(matcher, Some(&Json::Number((length as u64).into())))
    }

    /// Whether the object `found` has `members`, and with `only` no others.
    fn members(&mut self, members: &'a [(String, Matcher)], only: bool, found: &BTreeMap<String, Json>) -> Truth {
        let mut truth = Truth::Yes;
        let mut met = Vec::new();
        for (key, matcher) in members {
            let member = found
                .get_key_value(key)
                .or_else(|| found.get_key_value(&self.mask_view.text(key)))
                .or_else(|| found.iter().find(|(other, _)| text::composed(other) == text::composed(key)));
            let key_hidden =
                || !self.mask_view.has_key() && found.keys().any(|key| pseudonym::find(key).next().is_some());
            if member.is_none() && key_hidden() {
                self.note(Truth::Unknown, None, |_| "one of the masked keys".into());
                return truth.min(Truth::Unknown);
            }
            if only && let Some((key, _)) = member {
                met.push(key);
            }
            let mut holds = self.below(PathStep::Key(key), matcher, member.map(|(_, value)| value));
            if holds == Truth::No && self.is_wary {
                holds = self.under_another_spelling(key, matcher, found);
            }
            truth = truth.min(holds);
        }
        for extra in found.keys().filter(|key| only && !met.contains(key)) {
            truth = Truth::No;
            let text = format!("`{extra}` was not expected");
            self.record(Difference { truth, text, is_unreadable: false });
        }
        truth
    }

    /// Some servers take `Amount` for `amount`.
    fn under_another_spelling(&mut self, key: &'a str, matcher: &'a Matcher, found: &BTreeMap<String, Json>) -> Truth {
        let folded = text::fold(key);
        let noting = self.differences.take();
        let mut others = found.iter().filter(|(other, _)| *other != key && text::fold(other) == folded);
        let other = others.find(|(_, value)| self.below(PathStep::Key(key), matcher, Some(value)) != Truth::No);
        self.differences = noting;
        let Some((other, _)) = other else { return Truth::No };
        let text = format!("`{other}` may be read as `{}`", self.mask_view.text(key));
        self.record(Difference { truth: Truth::Unknown, text, is_unreadable: true });
        Truth::Unknown
    }

    /// Runs `matcher` one step further down the path.
    fn below(&mut self, step: PathStep<'a>, matcher: &'a Matcher, value: Option<&Json>) -> Truth {
        self.path.push(step);
        let truth = self.run(matcher, value);
        self.path.pop();
        truth
    }

    /// The keys of the path, without its indices, which is how masking knows a field.
    fn keys(&self) -> Vec<&'a str> {
        self.path.iter().filter_map(|step| if let PathStep::Key(key) = step { Some(*key) } else { None }).collect()
    }

    /// Words the difference at the current path, if there is one and the caller asked for differences.
    fn note(&mut self, truth: Truth, found: Option<&Json>, expected: impl FnOnce(&Self) -> String) {
        if truth == Truth::Yes || self.differences.is_none() {
            return;
        }
        let mut place = String::new();
        // The root, such as `args`, is left out unless it is all there is.
        let shown = if self.path.len() > 1 { &self.path[1..] } else { &self.path[..] };
        for step in shown {
            let _ = match step {
                PathStep::Key(key) => write!(place, ".{}", self.mask_view.text(key)),
                PathStep::Index(index) => write!(place, "[{index}]"),
            };
        }
        let is_masked = found.is_none_or(|found| pseudonym::find(&found.to_string()).next().is_some());
        let place = place.trim_start_matches('.');
        let found = found.map_or("missing".into(), Json::brief);
        let text = match truth {
            Truth::Unknown if is_masked && !self.mask_view.has_key() => {
                format!("`{place}` is {found}, and the mask key is not at hand")
            }
            Truth::Unknown => format!("`{place}` is {found}, which cannot be held against {}", expected(self)),
            _ => format!("`{place}` is {found}, not {}", expected(self)),
        };
        self.record(Difference { truth, text, is_unreadable: truth == Truth::Unknown && !is_masked });
    }

    fn record(&mut self, difference: Difference) {
        if let Some(differences) = &mut self.differences {
            differences.push(difference);
        }
    }
}

/// A number, or text that spells one in any format.
pub(super) fn number_in(value: &Json) -> Option<Number> {
    value.to_number().or_else(|| text::amount(value.as_str()?))
}
