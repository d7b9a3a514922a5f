//! Turns promptfoo's assertions into a scenario's expectations.
//!
//! Each method of [`Mapping`] returns `None`, and adds nothing, if a catalog cannot say exactly what the assertion says.

use serde_json::{Value, json};

use super::template::{Variables, names_a_file};
use crate::translate::{ScenarioKeys, list, secrets, text};

/// The members that leave an assertion's meaning as its type and value give it.
const PLAIN_MEMBERS: [&str; 6] = ["type", "value", "weight", "metric", "description", "provider"];

/// The scenario that is being filled, and what its test does to all assertions.
pub(super) struct Mapping<'a> {
    pub turn: &'a mut ScenarioKeys,
    pub variables: &'a Variables<'a>,
    /// A program rewrites the reply before it is checked.
    pub is_transformed: bool,
    /// Rubrics are put to the grader in other words than the usual.
    pub has_own_grader: bool,
}

/// Maps each assertion that the test cannot pass without, and gives back the others and those with no counterpart.
pub(crate) fn map_all(mapping: &mut Mapping<'_>, assertions: &[Value], threshold: Option<&Value>) -> Vec<Value> {
    let total_weight: f64 = assertions.iter().map(weight).sum();
    let mut left_over = Vec::new();
    for assertion in assertions {
        if !is_required(assertion, total_weight, threshold) {
            left_over.push(assertion.clone());
        } else if kind(assertion) == "assert-set" && has_only(assertion, &["assert", "threshold"]) {
            let inner = map_all(mapping, &list(assertion["assert"].clone()), assertion.get("threshold"));
            if !inner.is_empty() {
                let mut set = assertion.clone();
                set["assert"] = inner.into();
                left_over.push(set);
            }
        } else if mapping.map(assertion).is_none() {
            left_over.push(mapping.variables.fill(assertion).unwrap_or_else(|_| assertion.clone()));
        }
    }
    left_over
}

/// Whether the test fails whenever `assertion` does.
fn is_required(assertion: &Value, total_weight: f64, threshold: Option<&Value>) -> bool {
    let counts = weight(assertion) > 0.0;
    let Some(threshold) = threshold else { return counts };
    let Some(least) = number(threshold) else { return false };
    // Under a threshold it is the weighted score that passes, and a rubric or a set may score a part of its weight.
    let is_all_or_nothing = !["llm-rubric", "assert-set"].contains(&&*kind(assertion));
    let score_without = (total_weight - weight(assertion)) / total_weight;
    let cannot_pass_without = is_all_or_nothing && score_without < least && least < 1.0;
    counts && (least == 1.0 || cannot_pass_without)
}

/// 1 unless it is given, and NaN if what is given is not a number.
fn weight(assertion: &Value) -> f64 {
    assertion.get("weight").map_or(Some(1.0), number).unwrap_or(f64::NAN)
}

impl Mapping<'_> {
    /// `None`, with nothing changed, if the assertion has no counterpart or a setting that changes what it means.
    fn map(&mut self, assertion: &Value) -> Option<()> {
        let kind = kind(assertion);
        let value = self.variables.fill(&assertion["value"]).ok()?;
        let settings: &[&str] = if kind == "latency" { &["threshold"] } else { &[] };
        if !has_only(assertion, settings) || names_a_file(&value) || secrets::was_changed(&value) {
            return None;
        }
        let (is_negated, kind) = kind.strip_prefix("not-").map_or((false, &*kind), |kind| (true, kind));
        match kind {
            "latency" if !is_negated => self.latency(number(&assertion["threshold"])?),
            "trajectory:tool-used" => self.tool_used(&value, is_negated),
            "trajectory:tool-args-match" => self.tool_args(&value, is_negated),
            "trajectory:tool-sequence" if !is_negated => self.tool_sequence(&value),
            _ if self.is_transformed => None,
            "equals" if !is_negated && value.is_object() => {
                self.set_once("output", "values", json!({ "$exact": literal(&value) }))
            }
            "llm-rubric" if !is_negated && !self.has_own_grader => {
                let question = format!("Does this hold of the agent's reply: {}", value.as_str()?);
                self.add("output", "rubrics", vec![question.into()])
            }
            _ => self.contains(kind, &value, is_negated),
        }
    }

    fn contains(&mut self, kind: &str, value: &Value, is_negated: bool) -> Option<()> {
        let (match_case, kind) = kind.strip_prefix('i').map_or((true, kind), |kind| (false, kind));
        let texts = match (kind, value) {
            ("contains", one) => vec![one.clone()],
            ("contains-all" | "contains-any", Value::Array(items)) => items.clone(),
            // Releases of promptfoo differ on what quotes mean here.
            ("contains-all" | "contains-any", Value::String(joined)) if !joined.contains('"') => {
                joined.split(',').map(|text| text.trim().into()).collect()
            }
            _ => return None,
        };
        // A catalog lists things that must each hold, so it cannot say "any of these" or "not all of these".
        let is_choice = texts.len() > 1 && is_negated == (kind == "contains-all");
        if is_choice || texts.is_empty() {
            return None;
        }
        let fragment = |wanted: &Value| {
            let is_text = wanted.is_number() || wanted.as_str().is_some_and(|text| !text.is_empty());
            is_text.then(|| json!({ "fragment": text(wanted), "match_case": match_case }))
        };
        let fragments = texts.iter().map(fragment).collect::<Option<_>>()?;
        self.add("output", if is_negated { "forbidden_mentions" } else { "mentions" }, fragments)
    }

    /// Of several limits on the time, the tightest is kept.
    fn latency(&mut self, milliseconds: f64) -> Option<()> {
        let earlier = self.turn.expect.pointer("/plan/max_time").and_then(Value::as_str);
        let earlier = earlier.and_then(|time| time.strip_suffix("ms")?.parse().ok());
        let least = milliseconds.min(earlier.unwrap_or(f64::MAX)).floor();
        if least < 1.0 {
            return None;
        }
        self.turn.expects("plan", "max_time", format!("{least}ms").into());
        Some(())
    }

    fn tool_used(&mut self, value: &Value, is_negated: bool) -> Option<()> {
        if !value.is_object() {
            let names = list(value.clone());
            let tools: Vec<_> = names.iter().map(|name| tool(name, &[])).collect::<Option<_>>()?;
            return self.calls(tools.into_iter().map(|tool| json!({ "tool": tool })).collect(), is_negated);
        }
        let tool = tool(value, &["min", "max"])?;
        let bound = |key| value.get(key).map_or(Some(None), |bound| bound.as_u64().map(Some));
        let times = match (bound("min")?.unwrap_or(1), bound("max")?, is_negated) {
            (1, None, _) => return self.calls(vec![json!({ "tool": tool })], is_negated),
            (min, None, false) => json!({ "min": min }),
            (min, Some(max), false) if min <= max => json!({ "min": min, "max": max }),
            (min @ 2.., None, true) => json!({ "max": min - 1 }),
            (0, Some(max), true) => json!({ "min": max.checked_add(1)? }),
            _ => return None,
        };
        self.calls(vec![json!({ "tool": tool, "times": times })], false)
    }

    fn tool_args(&mut self, value: &Value, is_negated: bool) -> Option<()> {
        let tool = tool(value, &["args", "arguments", "mode"])?;
        let args = literal(value.get("args").or(value.get("arguments"))?);
        let args = match value.get("mode").map_or(Some("partial"), Value::as_str)? {
            "partial" => args,
            "exact" => json!({ "$exact": args }),
            _ => return None,
        };
        self.calls(vec![json!({ "tool": tool, "args": args })], is_negated)
    }

    /// A plan has one order, so a second sequence is reported.
    fn tool_sequence(&mut self, value: &Value) -> Option<()> {
        let is_known = value.as_object().is_none_or(|keys| keys.keys().all(|key| key == "steps" || key == "mode"));
        let mode = value.get("mode").map_or(Some("in_order"), Value::as_str)?;
        let steps = value.get("steps").unwrap_or(value).as_array()?;
        let order: Vec<_> = steps.iter().map(|step| tool(step, &[])).collect::<Option<_>>()?;
        if !is_known || order.is_empty() || !["in_order", "exact"].contains(&mode) {
            return None;
        }
        self.set_once("plan", "order", order.into())?;
        self.set_once("plan", "mode", mode.into())
    }

    /// promptfoo counts a call whether or not it worked, and lets one call meet several assertions.
    fn calls(&mut self, mut calls: Vec<Value>, is_forbidden: bool) -> Option<()> {
        if is_forbidden {
            return self.add("action", "forbidden", calls);
        }
        for call in &mut calls {
            call["tried"] = true.into();
        }
        self.add("action", "required", calls)
    }

    fn add(&mut self, stage: &str, key: &str, entries: Vec<Value>) -> Option<()> {
        if entries.is_empty() {
            return None;
        }
        self.turn.expects(stage, key, entries.into());
        Some(())
    }

    /// Sets what a scenario has only one of, unless it is set to something else.
    fn set_once(&mut self, stage: &str, key: &str, value: Value) -> Option<()> {
        match self.turn.expect.get(stage).and_then(|stage| stage.get(key)) {
            Some(earlier) if *earlier == value => Some(()),
            Some(_) => None,
            None => {
                self.turn.expects(stage, key, value);
                Some(())
            }
        }
    }
}

/// The tool that a name, or a mapping with a `name` or a `pattern` and perhaps these `others`, picks out.
fn tool(step: &Value, others: &[&str]) -> Option<String> {
    let is_known = |(key, value): (&String, &Value)| {
        ["name", "pattern"].iter().chain(others).any(|known| known == key) || (key == "type" && value == "tool")
    };
    if step.as_object().is_some_and(|members| !members.iter().all(is_known)) {
        return None;
    }
    // A bare text is a pattern. In a catalog `?` is a wildcard only beside a `*`, and `*` always is.
    let (name, means_the_same) = match (step.get("name"), step.get("pattern")) {
        (Some(name), None) => (name.as_str()?, !name.as_str()?.contains('*')),
        (None, pattern) => {
            let pattern = pattern.unwrap_or(step).as_str()?;
            (pattern, pattern.contains('*') || !pattern.contains('?'))
        }
        (Some(_), Some(_)) => return None,
    };
    if means_the_same && !name.trim().is_empty() { Some(name.to_owned()) } else { None }
}

/// A matcher for `value` itself, in which no key is taken for an operator.
fn literal(value: &Value) -> Value {
    let escaped = |key: &String| if key.starts_with('$') { format!("${key}") } else { key.clone() };
    match value {
        Value::Array(items) => items.iter().map(literal).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (escaped(key), literal(value))).collect(),
        other => other.clone(),
    }
}

fn kind(assertion: &Value) -> String {
    assertion["type"].as_str().unwrap_or_default().to_lowercase()
}

/// Whether `assertion` has no members other than the plain ones and `settings`.
fn has_only(assertion: &Value, settings: &[&str]) -> bool {
    let is_known = |key: &String| PLAIN_MEMBERS.iter().chain(settings).any(|known| known == key);
    assertion.as_object().is_some_and(|members| members.iter().all(|(key, value)| is_known(key) || value.is_null()))
}

/// A number, quoted or not.
fn number(value: &Value) -> Option<f64> {
    text(value).trim().parse().ok().filter(|number: &f64| number.is_finite())
}
