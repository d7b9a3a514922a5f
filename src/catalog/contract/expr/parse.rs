//! From the text of an `expr` to its tree, by recursive descent in Python's order of precedence.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;

use super::{Expr, finite};
use crate::document::suggest;

/// The longest expression. This also bounds the depth of the tree.
const MAX_CHARACTERS: usize = 500;
const FUNCTIONS: [&str; 12] = ["abs", "min", "max", "len", "round", "sum", "any", "all", "float", "int", "str", "bool"];
const COMPARISONS: [&str; 10] = ["==", "!=", "<=", ">=", "<", ">", "in", "not in", "is not", "is"];

/// The tokens that have yet to be read. Each method reads one level of precedence, the loosest first.
struct Parser<'a>(&'a [&'a str]);

type Parsed = Result<Expr, String>;

impl FromStr for Expr {
    type Err = String;

    fn from_str(text: &str) -> Parsed {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r#"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[\w.]+|"[^"]*"|'[^']*'|\*\*|//|[=!<>]=|\S"#;
            Regex::new(pattern).expect("it is valid")
        });
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!("`expr` takes at most {MAX_CHARACTERS} characters; split the constraint"));
        }
        let tokens: Vec<_> = TOKEN.find_iter(text).map(|token| token.as_str()).collect();
        let mut parser = Parser(&tokens);
        let expr = parser.or()?;
        if parser.0.is_empty() { Ok(expr) } else { Err(parser.stuck()) }
    }
}

impl Parser<'_> {
    fn or(&mut self) -> Parsed {
        self.series(&["or"], Self::and, |_, operands| Expr::Logic { stops_at: true, operands })
    }

    fn and(&mut self) -> Parsed {
        self.series(&["and"], Self::not, |_, operands| Expr::Logic { stops_at: false, operands })
    }

    fn not(&mut self) -> Parsed {
        if self.take(&["not"]).is_some() {
            return Ok(Expr::Not(self.not()?.into()));
        }
        let first = self.sum()?;
        let mut links = Vec::new();
        while let Some(operator) = self.take(&COMPARISONS) {
            links.push((operator, self.sum()?));
        }
        Ok(if links.is_empty() { first } else { Expr::Chain(first.into(), links) })
    }

    fn sum(&mut self) -> Parsed {
        self.series(&["+", "-"], Self::product, Expr::Arithmetic)
    }

    fn product(&mut self) -> Parsed {
        self.series(&["*", "/", "//", "%"], Self::signed, Expr::Arithmetic)
    }

    fn signed(&mut self) -> Parsed {
        if let Some(sign) = self.take(&["+", "-"]) {
            return Ok(Expr::Arithmetic(sign, [Expr::Literal(Json::Number(0.into())), self.signed()?].into()));
        }
        let base = self.atom()?;
        Ok(match self.take(&["**"]) {
            Some(power) => Expr::Arithmetic(power, [base, self.signed()?].into()),
            None => base,
        })
    }

    fn atom(&mut self) -> Parsed {
        let before = Self(self.0);
        let &token = self.0.split_off_first().ok_or_else(|| before.stuck())?;
        let is_name = token.starts_with(|c: char| c.is_alphabetic() || c == '_');
        Ok(match token {
            "(" => match <[_; 1]>::try_from(self.items(")")?) {
                Ok([only]) => only,
                Err(items) => Expr::List(items),
            },
            "[" => Expr::List(self.items("]")?),
            "True" | "true" | "False" | "false" => Expr::Literal(Json::Bool(token.eq_ignore_ascii_case("true"))),
            "None" | "null" => Expr::Literal(Json::Null),
            _ if token.len() > 1 && token.starts_with(['"', '\'']) => Expr::Literal(token[1..token.len() - 1].into()),
            _ if is_name && self.take(&["("]).is_some() => {
                let unknown = || format!("`expr` has no function `{token}`; {}", suggest(token, FUNCTIONS));
                Expr::Call(FUNCTIONS.into_iter().find(|name| *name == token).ok_or_else(unknown)?, self.items(")")?)
            }
            _ if is_name => Expr::Field(token.to_owned()),
            _ => Expr::Literal(token.parse().ok().and_then(finite).ok_or_else(|| before.stuck())?),
        })
    }

    /// Expressions with commas between them, up to and including the bracket `close`.
    fn items(&mut self, close: &'static str) -> Result<Vec<Expr>, String> {
        let mut items = Vec::new();
        while self.take(&[close]).is_none() {
            items.push(self.or()?);
            if self.take(&[","]).is_none() && self.0.first() != Some(&close) {
                return Err(self.stuck());
            }
        }
        Ok(items)
    }

    /// Operands with `operators` between them, grouped from the left.
    fn series(
        &mut self,
        operators: &[&'static str],
        operand: fn(&mut Self) -> Parsed,
        join: fn(&'static str, Box<[Expr; 2]>) -> Expr,
    ) -> Parsed {
        let mut left = operand(self)?;
        while let Some(operator) = self.take(operators) {
            left = join(operator, [left, operand(self)?].into());
        }
        Ok(left)
    }

    /// Passes over the first of `options` that comes next. An option may be two words.
    fn take(&mut self, options: &[&'static str]) -> Option<&'static str> {
        for &option in options {
            let words: Vec<_> = option.split(' ').collect();
            if let Some(rest) = self.0.strip_prefix(&words[..]) {
                self.0 = rest;
                return Some(option);
            }
        }
        None
    }

    /// The error for an expression that cannot be read from the next token on.
    fn stuck(&self) -> String {
        match self.0.first() {
            Some(token) => {
                format!("`expr` cannot be read from `{token}` on; it takes arithmetic, comparisons and logic")
            }
            None => "`expr` ends too soon; finish it".into(),
        }
    }
}
