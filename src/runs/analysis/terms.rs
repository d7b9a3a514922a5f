//! Values that policies, packs and test types are written in, checked as they are read.

use std::fmt;

use seamline_core::json::Json;
use seamline_judge::Code;
use serde::Deserialize;
use wildmatch::WildMatch;

/// A proportion from 0 to 1, written `0.95` or `95%`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "Json")]
pub(crate) struct Proportion(pub f64);

/// A code, or several with `*`, such as `SE-07.*`. It matches at least one that an episode can have.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CodePattern {
    written: String,
    codes: Vec<Code>,
}

impl Proportion {
    /// Whether `value` is at least this, rounding errors aside.
    pub(crate) fn is_reached_by(self, value: f64) -> bool {
        value >= self.0 - 1e-9
    }
}

impl TryFrom<Json> for Proportion {
    type Error = &'static str;

    fn try_from(json: Json) -> Result<Self, Self::Error> {
        let text = json.to_text();
        let (number, whole) = text.strip_suffix('%').map_or((&*text, 1.0), |percent| (percent, 100.0));
        let share = number.trim().parse().ok().map(|number: f64| number / whole);
        share.filter(|share| (0.0..=1.0).contains(share)).map(Self).ok_or("write a share such as 0.95 or 95%")
    }
}

impl fmt::Display for Proportion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e6).round() / 1e4)
    }
}

impl CodePattern {
    /// Whether `code` is one of the pattern's codes.
    pub(crate) fn matches(&self, code: Code) -> bool {
        self.codes.contains(&code)
    }

    /// The codes that the pattern matches.
    pub(crate) fn codes(&self) -> &[Code] {
        &self.codes
    }
}

impl TryFrom<String> for CodePattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let pattern = WildMatch::new_case_insensitive(&written);
        let mut codes: Vec<_> = Code::ALL.iter().copied().filter(|code| pattern.matches(code.about().name)).collect();
        if codes.is_empty() {
            // Parsing it as a single code gives the better error.
            codes.push(written.parse()?);
        }
        if codes == [Code::ParityBroken] {
            return Err("no episode has this code; write the rule `parity: required`".to_owned());
        }
        Ok(Self { written, codes })
    }
}

impl fmt::Display for CodePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.codes[..] {
            [only] => only.fmt(f),
            _ => f.write_str(&self.written.to_uppercase()),
        }
    }
}
