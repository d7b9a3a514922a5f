//! Where the value after a telling name ends, and whether it is a secret or only code or prose about one.

use std::ops::Range;

use super::quoted::{LONGEST_QUOTED, quoted};
use super::{Hit, after, cookie, first_line, leading, place};
use crate::mask::decode::Decoded;
use crate::mask::name::Name;
use crate::mask::{looks, pseudonym};

/// An unquoted value of this length is masked on its name alone, so that no text is searched again and again.
const LONGEST_DOUBTFUL: usize = 512;

/// Words that stand between `Authorization:` and the credential.
const SCHEMES: &str = "bearer basic dpop token bot apikey api-key key ssws negotiate ntlm oauth splunk jwt sso-key \
    geniekey deepl-auth-key zoho-oauthtoken klaviyo-api-key sharedkey";

/// How a name stands to its value.
pub(super) struct Site {
    pub name: Name,
    /// How many bytes the original spends on the syntax here. A sign that takes more is a part of the value.
    pub depth: usize,
    /// It is followed by a colon, as in prose, YAML and headers.
    pub is_label: bool,
    /// It is an environment variable.
    pub is_variable: bool,
    /// It is in a query or a form.
    pub is_parameter: bool,
    /// It has a space after its `=`, as in source code and INI files.
    pub is_spaced: bool,
}

impl Site {
    /// A name that is followed by its value with only a space between, as a flag is.
    pub fn flag(name: Name) -> Self {
        Self { name, depth: 2, is_label: false, is_variable: false, is_parameter: false, is_spaced: false }
    }

    /// A name that is followed by a colon.
    pub fn label(name: Name) -> Self {
        Self { is_label: true, ..Self::flag(name) }
    }

    /// Adds the value that starts at `start`, and returns its end.
    pub fn value(&self, decoded: &Decoded<'_>, start: usize, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = decoded.text();
        // Python's `b"…"`, and a list of one, as headers are printed.
        let prefix = ["b", "r", "f", "u", "["]
            .into_iter()
            .find(|prefix| text[start..].strip_prefix(prefix).is_some_and(|rest| rest.starts_with(['"', '\''])));
        let start = start + prefix.map_or(0, str::len);
        let is_quoted = text[start..].starts_with(['"', '\'', '`']);
        if let Some(braced) = self.in_braces(text, start) {
            hits.push(Hit::secret(braced.clone()));
            return Some(braced.end);
        }
        let mut range = if is_quoted { quoted(decoded, start)? } else { start..start };
        if self.name == Name::Cookie {
            let list = if is_quoted { &text[range] } else { cookie::list_at(after(text, start, LONGEST_QUOTED)) };
            cookie::find(text, list, hits);
            // The rest of the line is still searched for other things.
            return None;
        }
        range.start += scheme_length(after(text, range.start, 24));
        let label = if is_quoted {
            range.start = range.start.min(range.end);
            self.label_of_quoted(&text[range.clone()])?
        } else {
            range.end = self.end_of_unquoted(decoded, range.start);
            self.label_of_unquoted(text, &range)?
        };
        hits.push(Hit { label, range: range.clone() });
        Some(range.end)
    }

    /// The password in an ODBC string's `PWD={value}`, whose brace is at `start`.
    fn in_braces(&self, text: &str, start: usize) -> Option<Range<usize>> {
        let (value, _) = first_line(after(text, start, 200)).strip_prefix('{')?.split_once('}')?;
        let is_literal = looks::is_like_password(value) && !value.contains([' ', '.', '(', '{', '"', '\'']);
        (self.name == Name::Password && !self.is_label && is_literal).then(|| place(text, value))
    }

    fn label_of_quoted(&self, value: &str) -> Option<&'static str> {
        let is_too_short = match self.name {
            // A parser's tokens.
            Name::Token => value.len() < 6 && !value.contains(char::is_numeric),
            Name::Code => value.len() < 3,
            _ => false,
        };
        // A key block has its own detector, which leaves its frame readable.
        let is_harmless = is_too_short
            || value.starts_with("-----")
            || looks::is_name_of_secret(value)
            || looks::is_empty_word(value);
        self.name.label_for(value).filter(|_| !is_harmless)
    }

    fn label_of_unquoted(&self, text: &str, range: &Range<usize>) -> Option<&'static str> {
        let (value, rest) = (&text[range.clone()], first_line(after(text, range.end, 80)));
        if value.len() >= LONGEST_DOUBTFUL && self.name.is_secret() {
            return Some(pseudonym::SECRET);
        }
        let label = self.name.label_for(value)?;
        let is_harmless = match self.name {
            Name::Base64 => value.len() < 16,
            // The detector of numbers reads these, with the spaces between their groups.
            Name::Phone | Name::Card | Name::Identity => {
                rest.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_numeric))
            }
            _ if rest.starts_with("...") || value.starts_with("-----") || looks::is_empty_word(value) => true,
            Name::Code => value.len() < 3 || !value.contains(char::is_numeric) || value.contains(['.', '(', '[']),
            _ if self.is_variable || self.is_parameter => value.starts_with(['{', '[', '(', '<']),
            _ => self.is_source_code(value, rest) || self.is_prose(value, rest),
        };
        (!is_harmless).then_some(label)
    }

    /// Whether the unquoted `value`, with `rest` after it on its line, is an expression and no literal.
    fn is_source_code(&self, value: &str, rest: &str) -> bool {
        if looks::is_expression(value) || value.starts_with(['{', '[', '(', '<']) {
            return true;
        }
        let is_identifier = value.trim_end_matches('!').chars().all(|c| c.is_alphabetic() || c == '_');
        let is_argument = rest.trim_start().starts_with([',', ')', '}', ';']);
        let has_operator = self.is_spaced && !rest.trim().is_empty() && !rest.trim_start().starts_with(['#', ';']);
        // A person may choose any word as a password, so there a variable must also have a secret's name.
        let is_variable = match self.name {
            Name::Password | Name::Passphrase => Name::of(value).is_some() || value.len() <= 2,
            _ => true,
        };
        is_identifier
            && (rest.starts_with(['(', '<']) || has_operator || is_variable && (is_argument || self.is_spaced))
    }

    /// Whether `value` is a count, a type, or the first word of what a message says about the secret.
    fn is_prose(&self, value: &str, rest: &str) -> bool {
        let is_count = value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_word = value.chars().skip(1).all(char::is_lowercase);
        let is_type = self.is_label
            && (value.ends_with("Str") || value.ends_with("String"))
            && Name::of(value.trim_end_matches("Str")).is_some();
        let goes_on = is_word && rest.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let starts_sentence = match self.name {
            Name::Password | Name::Passphrase => goes_on && value.ends_with("tion"),
            _ => goes_on,
        };
        let is_common = looks::is_common_word(value) && !value.eq_ignore_ascii_case("secret");
        is_count || is_type || is_common || self.is_label && (starts_sentence || looks::is_predicate(value))
    }

    /// Where the unquoted value that starts at `start` ends.
    fn end_of_unquoted(&self, decoded: &Decoded<'_>, start: usize) -> usize {
        let text = decoded.text();
        if matches!(self.name, Name::Passphrase | Name::Password) && (self.is_label || self.is_spaced) {
            let line = first_line(after(text, start, 400)).trim_end();
            let words = leading(line, |c| c.is_lowercase() || c == ' ').trim_end();
            // A password is seldom several words, so there they must fill the line.
            let fits = self.name == Name::Passphrase || words == line && self.is_label && words.split(' ').count() >= 3;
            if fits && words.contains(' ') && !words.split(' ').any(looks::is_grammar) {
                return start + words.len();
            }
        }
        if let Some(length) = looks::app_password_length(&text[start..]) {
            return start + length;
        }
        let is_syntax = |at: usize| decoded.width(at) <= self.depth;
        let mut end = text.len();
        for (offset, c) in text[start..].char_indices() {
            let at = start + offset;
            // Chinese and Japanese put no space after a value.
            let is_break =
                if c.is_ascii() { self.breaks(c, &text[at + 1..]) && is_syntax(at) } else { c >= '\u{2000}' };
            if is_break {
                end = at;
                break;
            }
        }
        let value = text[start..end].trim_end_matches('.');
        // Emphasis closes after the value, while a star alone may be the password's own.
        start + value.strip_suffix("**").filter(|_| !value.ends_with("***")).unwrap_or(value).len()
    }

    /// Whether `c`, followed by `rest`, ends an unquoted value. A password may hold nearly any sign.
    fn breaks(&self, c: char, rest: &str) -> bool {
        let word = || leading(after(rest, 0, 128), |c| !c.is_whitespace());
        let starts_pair = || word()[leading(word(), is_in_name).len()..].starts_with(['=', ':']);
        let goes_on = || rest.starts_with(|c: char| c.is_alphanumeric() || "!@#$%^*_".contains(c));
        match c {
            _ if c.is_whitespace() || c.is_control() => true,
            '&' | '#' if self.is_parameter => true,
            // In a command, more follows on the line.
            '&' | ';' | '|' => !goes_on() || starts_pair() || rest[word().len()..].starts_with(' '),
            ',' | ')' | '}' | ']' | '"' | '\'' | '`' | '>' => !goes_on() || starts_pair(),
            '<' => !goes_on() || word().contains('>'),
            '\\' => !goes_on(),
            _ => false,
        }
    }
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The length of the scheme that `text` begins with, and of the space after it.
fn scheme_length(text: &str) -> usize {
    let is_scheme = |word: &&str| SCHEMES.split_whitespace().any(|scheme| scheme.eq_ignore_ascii_case(word));
    text.split_once(' ').map(|(word, _)| word).filter(is_scheme).map_or(0, |word| word.len() + 1)
}
