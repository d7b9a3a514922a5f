//! The `expr` operator: Python's arithmetic, comparisons and logic, and nothing that reaches outside the turn.

mod parse;

use std::cmp::Ordering;

use seamline_core::json::{Json, Number};

use super::check::rendered;
use crate::matcher::Truth;

/// A parsed expression.
#[derive(Debug)]
pub(super) enum Expr {
    Literal(Json),
    Field(String),
    List(Vec<Expr>),
    Not(Box<Expr>),
    /// `or` stops at the first true operand, and `and` at the first false one.
    Logic {
        stops_at: bool,
        operands: Box<[Expr; 2]>,
    },
    Arithmetic(&'static str, Box<[Expr; 2]>),
    /// `a < b <= c`
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
    Call(&'static str, Vec<Expr>),
}

/// Why an expression has no value.
enum Stop {
    /// A field is missing or masked.
    Unknown,
    /// Python would raise.
    Error,
}

/// Gives the value of a turn's field, unless it is missing or masked.
type Fields<'a> = &'a dyn Fn(&str) -> Option<Json>;

impl Expr {
    /// Whether the expression is true of `fields`. It is not where Python would raise, as when text is divided.
    pub(super) fn holds(&self, fields: Fields<'_>) -> Truth {
        match self.value(fields) {
            Ok(value) => is_true(&value).into(),
            Err(Stop::Unknown) => Truth::Unknown,
            Err(Stop::Error) => Truth::No,
        }
    }

    fn value(&self, fields: Fields<'_>) -> Result<Json, Stop> {
        let each = |exprs: &[Self]| exprs.iter().map(|expr| expr.value(fields)).collect::<Result<Vec<_>, _>>();
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Field(name) => fields(name).ok_or(Stop::Unknown),
            Self::List(items) => each(items).map(Json::Array),
            Self::Not(inner) => Ok(Json::Bool(!is_true(&inner.value(fields)?))),
            Self::Logic { stops_at, operands } => match operands[0].value(fields)? {
                first if is_true(&first) == *stops_at => Ok(first),
                _ => operands[1].value(fields),
            },
            Self::Arithmetic(operator, operands) => {
                arithmetic(operator, &operands[0].value(fields)?, &operands[1].value(fields)?).ok_or(Stop::Error)
            }
            Self::Chain(first, links) => {
                let mut left = first.value(fields)?;
                for (operator, right) in links {
                    let right = right.value(fields)?;
                    if !compare(operator, &left, &right).ok_or(Stop::Error)? {
                        return Ok(Json::Bool(false));
                    }
                    left = right;
                }
                Ok(Json::Bool(true))
            }
            Self::Call(function, args) => call(function, &each(args)?).ok_or(Stop::Error),
        }
    }
}

// These three give `None` where Python would raise.

fn arithmetic(operator: &str, left: &Json, right: &Json) -> Option<Json> {
    if let ("+", Json::String(left), Json::String(right)) = (operator, left, right) {
        return Some(Json::String(format!("{left}{right}")));
    }
    let (a, b) = (number(left)?, number(right)?);
    finite(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => (a / b).floor(),
        "%" => a - b * (a / b).floor(),
        _ => a.powf(b),
    })
}

fn compare(operator: &str, left: &Json, right: &Json) -> Option<bool> {
    let equal = |a: &Json, b: &Json| a == b || order(a, b) == Some(Ordering::Equal);
    let is_in = || match right {
        Json::String(text) => Some(text.contains(left.as_str()?)),
        Json::Array(items) => Some(items.iter().any(|item| equal(left, item))),
        Json::Object(members) => Some(members.contains_key(left.as_str()?)),
        _ => None,
    };
    match operator {
        "==" | "is" => Some(equal(left, right)),
        "!=" | "is not" => Some(!equal(left, right)),
        "in" => is_in(),
        "not in" => is_in().map(|is_in| !is_in),
        "<" => order(left, right).map(Ordering::is_lt),
        "<=" => order(left, right).map(Ordering::is_le),
        ">" => order(left, right).map(Ordering::is_gt),
        _ => order(left, right).map(Ordering::is_ge),
    }
}

fn call(function: &str, args: &[Json]) -> Option<Json> {
    let items = if let [Json::Array(items)] = args { &items[..] } else { args };
    let parsed = |value: &Json| number(value).or_else(|| value.as_str()?.trim().parse().ok());
    match (function, args) {
        ("abs", [value]) => finite(number(value)?.abs()),
        ("round", [value]) => finite(number(value)?.round_ties_even()),
        ("round", [value, digits]) => {
            let scale = 10f64.powf(number(digits)?);
            finite((number(value)? * scale).round_ties_even() / scale)
        }
        ("len", [Json::String(text)]) => finite(text.chars().count() as f64),
        ("len", [Json::Array(items)]) => finite(items.len() as f64),
        ("len", [Json::Object(members)]) => finite(members.len() as f64),
        ("float", [value]) => finite(parsed(value)?),
        ("int", [value]) => finite(parsed(value)?.trunc()),
        ("str", [value]) => Some(Json::String(rendered(value))),
        ("bool", [value]) => Some(Json::Bool(is_true(value))),
        ("min", _) => extreme(items, Ordering::Less),
        ("max", _) => extreme(items, Ordering::Greater),
        ("sum", [Json::Array(_)]) => finite(items.iter().map(number).sum::<Option<f64>>()?),
        ("any", [Json::Array(_)]) => Some(Json::Bool(items.iter().any(is_true))),
        ("all", [Json::Array(_)]) => Some(Json::Bool(items.iter().all(is_true))),
        _ => None,
    }
}

/// The least or the greatest of `items`, as `wanted` says.
fn extreme(items: &[Json], wanted: Ordering) -> Option<Json> {
    let mut best = items.first()?;
    for item in items {
        if order(item, best)? == wanted {
            best = item;
        }
    }
    Some(best.clone())
}

fn order(left: &Json, right: &Json) -> Option<Ordering> {
    match (left, right) {
        (Json::String(_), Json::String(_)) | (Json::Number(_), Json::Number(_)) => Some(left.cmp(right)),
        _ => number(left)?.partial_cmp(&number(right)?),
    }
}

/// Python's truth of a value: all but `None`, zero and what is empty.
fn is_true(value: &Json) -> bool {
    match value {
        Json::String(text) => !text.is_empty(),
        Json::Array(items) => !items.is_empty(),
        Json::Object(members) => !members.is_empty(),
        scalar => number(scalar).is_some_and(|number| number != 0.0),
    }
}

fn number(value: &Json) -> Option<f64> {
    match value {
        Json::Number(number) => Some(number.to_f64()),
        Json::Bool(flag) => Some(f64::from(*flag)),
        _ => None,
    }
}

/// `number` as JSON, which has no infinity and no NaN.
fn finite(number: f64) -> Option<Json> {
    Number::parse(&number.to_string()).map(Json::Number)
}
