//! The `check` of a constraint: a field and one of ContractSpec's 14 operators.
//!
//! Comparisons use the catalog's matchers, on values that are first coerced as ContractSpec, written in Python, does.

use fancy_regex::{Regex, RegexBuilder};
use seamline_core::json::{Json, Number};
use seamline_core::text;
use seamline_evidence::mask::{MaskView, pseudonym};
use serde::Deserialize;

use super::expr::Expr;
use super::session::{Turn, View};
use crate::matcher::{Matcher, Truth};

const MAX_PATTERN_BYTES: usize = 1000;
/// Steps back after which a pattern is given up, and the check is not evaluated.
const MAX_BACKTRACKS: usize = 1_000_000;

/// A field, and what must be true of it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Check {
    field: String,
    /// The operator and its operand, as written.
    wording: String,
    test: Test,
    negated: bool,
}

/// A compiled operator. `not_equals`, `not_in` and the like are these, negated.
#[derive(Debug)]
enum Test {
    OneOf(Vec<Candidate>),
    Range(Matcher),
    Contains(String),
    Matches {
        pattern: Box<Regex>,
        /// The same pattern, able to search masked text. `None` if it has look-around, which matchers lack.
        for_masked: Option<Matcher>,
    },
    Exists,
    Expr(Expr),
}

/// A value that a field may equal.
#[derive(Debug)]
struct Candidate {
    matcher: Matcher,
    /// In a contract, unlike in a catalog, the text "5" never equals the number 5.
    is_text: bool,
}

/// A check as a contract spells it.
#[derive(Deserialize)]
struct Written {
    field: String,
    equals: Option<Json>,
    not_equals: Option<Json>,
    gt: Option<Json>,
    gte: Option<Json>,
    lt: Option<Json>,
    lte: Option<Json>,
    between: Option<Json>,
    #[serde(rename = "in")]
    among: Option<Json>,
    not_in: Option<Json>,
    contains: Option<Json>,
    not_contains: Option<Json>,
    matches: Option<Json>,
    exists: Option<Json>,
    expr: Option<Json>,
}

impl Check {
    /// The field that it is about.
    pub(super) fn field(&self) -> &str {
        &self.field
    }

    /// Whether the check holds of `turn`. A check on a call's field must hold of each such call.
    pub fn holds(&self, turn: &Turn) -> Truth {
        Truth::all(turn.views(&self.field).into_iter().map(|view| self.holds_in(view)))
    }

    /// Why the check does not hold of `turn`, or may not.
    pub fn explain(&self, turn: &Turn) -> String {
        let Self { field, wording, .. } = self;
        let Some(view) = turn.views(field).into_iter().min_by_key(|&view| self.holds_in(view)) else {
            return String::new();
        };
        match (view.get(field).map(|value| turn.quote(field, value)), self.holds_in(view)) {
            (None, _) => format!("`{field}` is missing"),
            (Some(value), Truth::Unknown) => format!("`{field}` is {value}, which does not decide `{wording}`"),
            (Some(value), _) => format!("`{field}` is {value}, against `{wording}`"),
        }
    }

    fn holds_in(&self, view: View<'_>) -> Truth {
        let mask_view = view.mask_view();
        // Masking goes by the name of a field, so a matcher is told the last name of this one.
        let last_name = self.field.rsplit_once('.').map_or(self.field.as_str(), |(_, last)| last);
        let root = &format!("content.{last_name}");
        let truth = match (&self.test, view.get(&self.field)) {
            (Test::Exists, None) if view.is_partial() => Truth::Unknown,
            (Test::Exists, value) => value.is_some().into(),
            (_, None) => Truth::Unknown,
            (Test::OneOf(options), Some(value)) => {
                let comparable =
                    options.iter().filter(|option| option.is_text == value.as_str().is_some() || is_masked(value));
                Truth::any(comparable.map(|option| option.matcher.matches(root, &bool_as_number(value), mask_view)))
            }
            (Test::Range(range), Some(value)) => range.matches(root, &as_number(value), mask_view),
            (Test::Contains(part), Some(value)) => contains(&rendered(value), part, mask_view),
            (Test::Matches { for_masked, .. }, Some(value)) if is_masked(value) => {
                let text = Json::String(rendered(value));
                for_masked.as_ref().map_or(Truth::Unknown, |matcher| matcher.matches(root, &text, mask_view))
            }
            (Test::Matches { pattern, .. }, Some(value)) => {
                let text = rendered(value);
                // Python's `$` also matches before a last line end.
                let texts = [Some(&*text), text.strip_suffix('\n')].into_iter().flatten();
                Truth::any(texts.map(|text| pattern.is_match(text).map_or(Truth::Unknown, Truth::from)))
            }
            (Test::Expr(expr), Some(_)) => {
                expr.holds(&|name| view.get(name).filter(|value| !is_masked(value)).cloned())
            }
        };
        if self.negated { !truth } else { truth }
    }
}

impl TryFrom<Written> for Check {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let operators = [
            ("equals", written.equals),
            ("not_equals", written.not_equals),
            ("gt", written.gt),
            ("gte", written.gte),
            ("lt", written.lt),
            ("lte", written.lte),
            ("between", written.between),
            ("in", written.among),
            ("not_in", written.not_in),
            ("contains", written.contains),
            ("not_contains", written.not_contains),
            ("matches", written.matches),
            ("exists", written.exists),
            ("expr", written.expr),
        ];
        let is_set = |operand: &Json| *operand != Json::Null;
        let mut given = operators.into_iter().filter_map(|(name, operand)| Some((name, operand.filter(is_set)?)));
        let (Some((name, operand)), None) = (given.next(), given.next()) else {
            return Err("give `field` and exactly one operator, such as `equals` or `lte`".into());
        };
        let negated = name.starts_with("not_") || (name == "exists" && operand == Json::Bool(false));
        // A matcher's errors spell an operator `$lte`, which a contract spells `lte`.
        let test = compile(name, &operand).map_err(|why| why.replace("`$", "`"))?;
        Ok(Self { field: written.field, wording: format!("{name}: {}", operand.to_text()), test, negated })
    }
}

fn compile(name: &str, operand: &Json) -> Result<Test, String> {
    let matcher =
        |operator: &str, operand: Json| Matcher::try_from(Json::object([(&*format!("${operator}"), operand)]));
    let one_of = |options: &[Json]| {
        let option = |option: &Json| {
            Ok(Candidate { matcher: matcher("exact", bool_as_number(option))?, is_text: option.as_str().is_some() })
        };
        options.iter().map(option).collect::<Result<_, String>>().map(Test::OneOf)
    };
    match (name, operand) {
        ("equals" | "not_equals", _) => one_of(std::slice::from_ref(operand)),
        ("in" | "not_in", Json::Array(options)) => one_of(options),
        ("in" | "not_in", _) => Err(format!("`{name}` takes a list")),
        ("contains" | "not_contains", _) => Ok(Test::Contains(operand.to_text())),
        ("exists", Json::Bool(_)) => Ok(Test::Exists),
        ("exists", _) => Err("`exists` takes true or false".into()),
        ("expr", _) => operand.to_text().parse().map(Test::Expr),
        ("matches", _) if operand.to_text().len() > MAX_PATTERN_BYTES => {
            Err(format!("`matches` takes a pattern of at most {MAX_PATTERN_BYTES} bytes"))
        }
        ("matches", _) => match RegexBuilder::new(&operand.to_text()).backtrack_limit(MAX_BACKTRACKS).build() {
            Ok(pattern) => {
                Ok(Test::Matches { pattern: pattern.into(), for_masked: matcher(name, operand.clone()).ok() })
            }
            Err(error) => Err(format!("`matches` has a bad pattern: {error}")),
        },
        _ => matcher(name, operand.clone()).map(Test::Range),
    }
}

fn is_masked(value: &Json) -> bool {
    value.leaves().filter_map(Json::as_str).any(|text| pseudonym::find(text).next().is_some())
}

/// In Python, true equals 1 and false equals 0.
fn bool_as_number(value: &Json) -> Json {
    match value {
        Json::Bool(flag) => Json::Number(u64::from(*flag).into()),
        other => other.clone(),
    }
}

/// `value` as a number, if Python's `float` takes it, and otherwise as it is.
fn as_number(value: &Json) -> Json {
    let spelled = value.as_str().and_then(|text| text.trim().parse::<f64>().ok());
    spelled.and_then(|number| Number::parse(&number.to_string())).map_or_else(|| bool_as_number(value), Json::Number)
}

/// The text that Python makes of a value, which is what contracts are written against.
pub(super) fn rendered(value: &Json) -> String {
    let inner = |value: &Json| value.as_str().map_or_else(|| rendered(value), |text| format!("'{text}'"));
    match value {
        Json::Null => "None".into(),
        Json::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Json::Number(_) | Json::String(_) => value.to_text(),
        Json::Array(items) => format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", ")),
        Json::Object(members) => {
            let members: Vec<_> = members.iter().map(|(key, value)| format!("'{key}': {}", inner(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
    }
}

/// Whether masked `text` has `part` in it.
///
/// As in ContractSpec, case matters and the bounds of words do not. Typesetting and Markdown are looked through.
fn contains(text: &str, part: &str, mask_view: &MaskView) -> Truth {
    let as_written = contains_as_written(text, part, mask_view);
    // A part that is itself typeset, such as a dash or an invisible mark, is asked about for its own sake.
    if !part.contains(char::is_alphanumeric) {
        return as_written;
    }
    // Markdown may take a pseudonym for a link, and lay its label bare.
    let seen =
        text::without_markdown(text).filter(|seen| pseudonym::find(seen).count() == pseudonym::find(text).count());
    let readings = [Some(text), seen.as_deref()].into_iter().flatten();
    let normal =
        readings.map(|reading| contains_as_written(&text::normalize(reading), &text::normalize(part), mask_view));
    Truth::any(normal).max(as_written)
}

/// Whether `part` stands in `text` outside the pseudonyms, or is what a pseudonym stands for.
fn contains_as_written(text: &str, part: &str, mask_view: &MaskView) -> Truth {
    let hidden: Vec<_> = pseudonym::find(text).collect();
    let is_clear =
        |start: usize| hidden.iter().all(|one| start + part.len() <= one.range.start || one.range.end <= start);
    let masked = mask_view.text(part);
    if text.match_indices(part).any(|(start, _)| is_clear(start)) || (masked != part && text.contains(&masked)) {
        return Truth::Yes;
    }
    if mask_view.may_hide_fragment(text, part) { Truth::Unknown } else { Truth::No }
}
