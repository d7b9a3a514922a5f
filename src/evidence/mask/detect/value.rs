//! Reads the value after a sensitive name: where it ends, and whether it is a secret or only code or prose about one.
//!
//! `password=hunter2` is masked. `password = get_password()` and `password: must be longer` are kept.

use std::ops::Range;

use super::quoted::{LONGEST_QUOTED, quoted};
use super::{Hit, after, cookie, first_line, leading, place};
use crate::mask::decode::Decoded;
use crate::mask::name::Name;
use crate::mask::{looks, pseudonym};

/// An unquoted value this long is masked for its name alone. Keeping it would mean searching it again for every
/// name inside it.
const LONGEST_DOUBTFUL: usize = 512;

/// Words that stand between `Authorization:` and the credential.
const SCHEMES: &str = "bearer basic dpop token bot apikey api-key key ssws negotiate ntlm oauth splunk jwt sso-key \
    geniekey deepl-auth-key zoho-oauthtoken klaviyo-api-key sharedkey";

/// A value that opens with one of these is a structure or a template.
const OPENING_BRACKETS: [char; 4] = ['{', '[', '(', '<'];

/// Reads one value, given the name before it and the syntax that joins the two.
pub(super) struct ValueReader {
    pub name: Name,
    /// How many bytes one sign of the surrounding syntax may take before decoding. A sign that takes more is part of
    /// the value: in `?password=a%26b&x=1` the `%26` belongs to the password, and the `&` ends it.
    pub syntax_width: usize,
    /// `name: value`, as in prose, YAML and headers.
    pub has_colon: bool,
    /// `NAME=value`, as in the environment.
    pub is_variable: bool,
    /// `?name=value` or `&name=value`, as in a query or a form.
    pub is_parameter: bool,
    /// `name = value`, as in source code and INI files.
    pub is_spaced: bool,
}

impl ValueReader {
    /// A reader for `--name value`.
    pub(crate) fn after_flag(name: Name) -> Self {
        Self { name, syntax_width: 2, has_colon: false, is_variable: false, is_parameter: false, is_spaced: false }
    }

    /// A reader for `name: value`.
    pub(crate) fn after_colon(name: Name) -> Self {
        Self { has_colon: true, ..Self::after_flag(name) }
    }

    /// Adds the value that starts at `start` to `hits`, if it is to be masked, and returns its end.
    pub(super) fn read(&self, decoded: &Decoded<'_>, start: usize, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = decoded.text();
        let start = start + string_prefix_length(&text[start..]);
        if let Some(braced) = self.password_in_braces(text, start) {
            hits.push(Hit::secret(braced.clone()));
            return Some(braced.end);
        }
        let is_quoted = text[start..].starts_with(['"', '\'', '`']);
        let mut range = if is_quoted { quoted(decoded, start)? } else { start..start };
        if self.name == Name::Cookie {
            let list = if is_quoted { &text[range] } else { cookie::list_at(after(text, start, LONGEST_QUOTED)) };
            cookie::find(text, list, hits);
            // No end is returned, so the cookies that were kept are still searched for other things.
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

    /// The password in an ODBC string, whose brace is at `start`. Masks `PWD={hunter2}`, keeps `PWD={config.pwd}`.
    fn password_in_braces(&self, text: &str, start: usize) -> Option<Range<usize>> {
        let (value, _) = first_line(after(text, start, 200)).strip_prefix('{')?.split_once('}')?;
        let is_literal = looks::is_like_password(value) && !value.contains([' ', '.', '(', '{', '"', '\'']);
        if self.name == Name::Password && !self.has_colon && is_literal { Some(place(text, value)) } else { None }
    }

    /// The label to mask a quoted value under. Masks `token = "t0ps3cret"`, keeps `token = "API_TOKEN"`.
    fn label_of_quoted(&self, value: &str) -> Option<&'static str> {
        let is_too_short = match self.name {
            // A parser has tokens too, such as `token = "if"`.
            Name::Token => value.len() < 6 && !value.contains(char::is_numeric),
            Name::Code => value.len() < 3,
            _ => false,
        };
        if is_too_short || starts_key_block(value) || looks::is_name_of_secret(value) || looks::is_empty_word(value) {
            return None;
        }
        self.name.label_for(value)
    }

    /// The label to mask the unquoted value at `range` under. Masks `DB_PASSWORD=hunter`, keeps `DB_PASSWORD=none`.
    fn label_of_unquoted(&self, text: &str, range: &Range<usize>) -> Option<&'static str> {
        let value = &text[range.clone()];
        if value.len() >= LONGEST_DOUBTFUL && self.name.is_secret() {
            return Some(pseudonym::SECRET);
        }
        let label = self.name.label_for(value)?;
        let rest = first_line(after(text, range.end, 80));
        let is_kept = match self.name {
            Name::Base64 => value.len() < 16,
            // A number in groups, such as `phone: 4155550 100`, is left to the `number` detector, which reads them all.
            Name::Phone | Name::Card | Name::Identity => next_word_starts_with(rest, char::is_numeric),
            _ if rest.starts_with("...") || starts_key_block(value) || looks::is_empty_word(value) => true,
            Name::Code => value.len() < 3 || !value.contains(char::is_numeric) || value.contains(['.', '(', '[']),
            _ if self.is_variable || self.is_parameter => value.starts_with(OPENING_BRACKETS),
            _ => self.is_source_code(value, rest) || self.is_prose(value, rest),
        };
        if is_kept { None } else { Some(label) }
    }

    /// Whether the unquoted `value` is an expression, as in `token = fetch()` or `connect(token=saved, retries=3)`.
    /// `rest` is what follows it on its line.
    fn is_source_code(&self, value: &str, rest: &str) -> bool {
        if looks::is_expression(value) || value.starts_with(OPENING_BRACKETS) {
            return true;
        }
        let is_identifier = value.trim_end_matches('!').chars().all(|c| c.is_alphabetic() || c == '_');
        if !is_identifier {
            return false;
        }
        let is_call_or_generic = rest.starts_with(['(', '<']);
        let has_operator = self.is_spaced && !rest.trim().is_empty() && !rest.trim_start().starts_with(['#', ';']);
        if is_call_or_generic || has_operator {
            return true;
        }
        // Any word can be a password. So `password = hunter` is masked, and only `password = new_password` is code.
        let could_be_variable = match self.name {
            Name::Password | Name::Passphrase => Name::of(value).is_some() || value.len() <= 2,
            _ => true,
        };
        let is_argument = rest.trim_start().starts_with([',', ')', '}', ';']);
        could_be_variable && (is_argument || self.is_spaced)
    }

    /// Whether the unquoted `value` is a count (`token: 12`), a type (`password: SecretStr`), or the first word of a
    /// message about the secret (`password: expired`). `rest` is what follows it on its line.
    fn is_prose(&self, value: &str, rest: &str) -> bool {
        let is_count = value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_common_word = looks::is_common_word(value) && !value.eq_ignore_ascii_case("secret");
        if is_count || is_common_word {
            return true;
        }
        if !self.has_colon {
            return false;
        }
        let is_type =
            (value.ends_with("Str") || value.ends_with("String")) && Name::of(value.trim_end_matches("Str")).is_some();
        let is_word = value.chars().skip(1).all(char::is_lowercase);
        let is_first_of_words = is_word && next_word_starts_with(rest, char::is_alphabetic);
        let starts_sentence = match self.name {
            // Any word can be a password, so only one like "authentication" is taken to start a message.
            Name::Password | Name::Passphrase => is_first_of_words && value.ends_with("tion"),
            _ => is_first_of_words,
        };
        is_type || starts_sentence || looks::is_predicate(value)
    }

    /// Where the unquoted value that starts at `start` ends.
    fn end_of_unquoted(&self, decoded: &Decoded<'_>, start: usize) -> usize {
        let text = decoded.text();
        if let Some(length) = self.passphrase_length(text, start) {
            return start + length;
        }
        if let Some(length) = looks::app_password_length(&text[start..]) {
            return start + length;
        }
        let mut end = text.len();
        for (offset, c) in text[start..].char_indices() {
            let at = start + offset;
            let is_end = if c.is_ascii() {
                self.ends_value(c, &text[at + 1..]) && decoded.width(at) <= self.syntax_width
            } else {
                // Chinese and Japanese put no space after a value.
                c >= '\u{2000}'
            };
            if is_end {
                end = at;
                break;
            }
        }
        let value = text[start..end].trim_end_matches('.');
        // Two stars close Markdown's emphasis. Any other number of them may belong to the password.
        let closes_emphasis = value.ends_with("**") && !value.ends_with("***");
        start + value.len() - if closes_emphasis { 2 } else { 0 }
    }

    /// The length of a secret of several words at `start`. Masks `passphrase: correct horse battery`, and does not
    /// take `passphrase: must be long` for one.
    fn passphrase_length(&self, text: &str, start: usize) -> Option<usize> {
        if !matches!(self.name, Name::Passphrase | Name::Password) || !(self.has_colon || self.is_spaced) {
            return None;
        }
        let line = first_line(after(text, start, 400)).trim_end();
        let words = leading(line, |c| c.is_lowercase() || c == ' ').trim_end();
        // A password is seldom several words, so it needs at least three, and they must fill the line.
        let fits_name =
            self.name == Name::Passphrase || (words == line && self.has_colon && words.split(' ').count() >= 3);
        if fits_name && words.contains(' ') && !words.split(' ').any(looks::is_grammar) {
            Some(words.len())
        } else {
            None
        }
    }

    /// Whether `c`, followed by `rest`, ends an unquoted value.
    ///
    /// A password may hold nearly any sign, so what follows decides: the `;` is part of `pwd=ab1;cd`, and ends the
    /// value in `pwd=ab1;user=ada`.
    fn ends_value(&self, c: char, rest: &str) -> bool {
        match c {
            _ if c.is_whitespace() || c.is_control() => true,
            '&' | '#' if self.is_parameter => true,
            '&' | ';' | '|' => {
                !could_continue_password(rest)
                    || starts_with_pair(rest)
                    // Another command follows, as in `PASS=a;ls -l`.
                    || rest[first_word(rest).len()..].starts_with(' ')
            }
            ',' | ')' | '}' | ']' | '"' | '\'' | '`' | '>' => !could_continue_password(rest) || starts_with_pair(rest),
            '<' => !could_continue_password(rest) || first_word(rest).contains('>'),
            '\\' => !could_continue_password(rest),
            _ => false,
        }
    }
}

/// Whether `c` can be part of a name such as `db.password` or `X-Api-Key`.
pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The length of what stands before the opening quote in Python's `b"…"`, or in a header that is printed as `["…"]`.
fn string_prefix_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'b' | b'r' | b'f' | b'u' | b'[', b'"' | b'\'', ..] => 1,
        _ => 0,
    }
}

/// The length of the scheme that `text` begins with, such as `Bearer`, and of the space after it.
fn scheme_length(text: &str) -> usize {
    match text.split_once(' ') {
        Some((word, _)) if SCHEMES.split_whitespace().any(|scheme| scheme.eq_ignore_ascii_case(word)) => word.len() + 1,
        _ => 0,
    }
}

/// Whether `value` opens a PEM block. Those are left to the `key_block` detector.
fn starts_key_block(value: &str) -> bool {
    value.starts_with("-----")
}

/// Whether `rest` is one space and then a character that passes `test`.
fn next_word_starts_with(rest: &str, test: impl Fn(char) -> bool) -> bool {
    rest.strip_prefix(' ').is_some_and(|word| word.starts_with(test))
}

fn could_continue_password(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_alphanumeric() || "!@#$%^*_".contains(c))
}

/// Whether `text` begins with `name=` or `name:`.
fn starts_with_pair(text: &str) -> bool {
    first_word(text).trim_start_matches(is_in_name).starts_with(['=', ':'])
}

fn first_word(text: &str) -> &str {
    leading(after(text, 0, 128), |c| !c.is_whitespace())
}
