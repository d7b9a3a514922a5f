//! A value that is given to a telling name: `password=value`, `"token": "value"`, `key => 'value'`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Hit, after, before, first_line, last_line, leading, place, regex, trailing};
use crate::evidence::mask::decode::Decoded;
use crate::evidence::mask::name::Name;
use crate::evidence::mask::{looks, pseudonym};

const LONGEST_NAME: usize = 96;
/// An unquoted value of this length is masked on its name alone, so that no text is searched again and again.
const LONGEST_DOUBTFUL: usize = 512;
/// How far a quoted value is followed.
const LONGEST_QUOTED: usize = 16 << 10;

/// Words that stand between `Authorization:` and the credential.
const SCHEMES: &str = "bearer basic dpop token bot apikey api-key key ssws negotiate ntlm oauth splunk jwt sso-key \
    geniekey deepl-auth-key zoho-oauthtoken klaviyo-api-key sharedkey";

/// What `Set-Cookie` says about a cookie.
const COOKIE_ATTRIBUTES: [&str; 6] = ["path", "domain", "expires", "max-age", "samesite", "priority"];

/// Adds the value whose `:` or `=` is at `sign`, and returns its end.
pub(super) fn find(decoded: &Decoded<'_>, sign: usize, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
    let text = decoded.text();
    let ahead = before(text, sign, LONGEST_NAME).trim_end_matches([' ', '\t', '"', '\'', '`', '*', ']', '!', '?']);
    let written = trailing(ahead, is_in_name);
    let name = name_at(text, written)?;

    let operator = leading(after(text, sign, 3), |c| matches!(c, ':' | '=' | '>'));
    let gap = leading(after(text, sign + operator.len(), 80), |c| c == ' ' || c == '\t');
    let mut start = sign + operator.len() + gap.len();
    let lead = &text[..place(text, written).start];
    let site = Site {
        name,
        depth: decoded.width(sign).max(2),
        is_label: operator == ":",
        is_variable: operator == "=" && gap.is_empty() && !written.contains(char::is_lowercase),
        is_parameter: lead.ends_with(['?', '&']),
        is_spaced: operator != ":" && !gap.is_empty(),
    };
    // A test's result, and a part of a name such as `arn:aws:…:secret:shop`.
    let is_in_arn =
        gap.is_empty() && lead.ends_with(':') && trailing(before(lead, lead.len(), 96), |c| c != ' ').contains("arn:");
    let is_other = site.is_label && (written == "PASS" || is_in_arn);
    if is_other || operator == "::" || name == Name::Parameter && (site.is_label || site.is_spaced) {
        return None;
    }
    if site.is_label && lead.ends_with("${") {
        // A shell's default value, as in `${PASSWORD:-value}`.
        start += text[start..].starts_with('-').then_some(1)?;
    } else if site.is_label {
        start += leading(after(text, start, 8), |c| c == '*' || c == ' ').len() * usize::from(is_emphasis(text, start));
        start = after_type(text, start).or_else(|| block_scalar(text, start)).unwrap_or(start);
    }
    if operator.starts_with("==") && !text[start..].starts_with(['"', '\'']) {
        return None;
    }
    site.value(decoded, start, hits)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// What the name `written`, a slice of `text`, announces.
fn name_at(text: &str, written: &str) -> Option<Name> {
    // `name: DB_PASSWORD` and `value: …` make a pair in YAML, in XML and in printed objects.
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?i)(?:name|key|type|id)["']?\s*[:=]\s*["']?([\w.:-]+)["']?,?\s+(?:[+\s]|[\w-]+="[ !#-~]*")*["']?(?:Parameter)?$|(?:name|key)["']?[:=]["']?([\w.:-]+)["']?,["']?(?:Parameter)?$"#,
        )
    });
    let start = place(text, written).start;
    if let Some(value) = written.strip_suffix("alue").filter(|rest| matches!(*rest, "v" | "V" | "ParameterV")) {
        let pair = PAIR.captures(before(text, start + value.len() - 1, 160))?;
        return Name::of(pair.get(1).or(pair.get(2))?.as_str()).map(Name::in_pair);
    }
    let alone = Name::of(written)?;
    // In a label such as "API key" or "page token", the word before counts too.
    let earlier = before(text, start, 24).strip_suffix(' ').map_or("", |rest| trailing(rest, char::is_alphabetic));
    if earlier.is_empty() || !written.chars().all(char::is_alphabetic) || earlier.eq_ignore_ascii_case("is") {
        return Some(alone);
    }
    match Name::of(&text[place(text, earlier).start..start + written.len()]) {
        Some(Name::VendorKey) => Some(alone),

        together => together,
    }
}

/// Whether the stars at `at` belong to Markdown's emphasis, and are not a row that hides the value.
fn is_emphasis(text: &str, at: usize) -> bool {
    text[at..].starts_with('*') && !text[at..].starts_with("***")
}

/// Where the value starts in `password: str = "value"`, whose type is at `at`.
fn after_type(text: &str, at: usize) -> Option<usize> {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| regex(r"^&?(?:'static )?[A-Za-z][\w\[\]<>?| ]{1,24} = "));
    TYPE.find(after(text, at, 48)).map(|found| at + found.end())
}

/// Where the value starts if YAML's `|` or `>` at `at` puts it on the next line.
fn block_scalar(text: &str, at: usize) -> Option<usize> {
    let rest = after(text, at, 80).strip_prefix(['|', '>'])?.trim_start_matches(['-', '+', '\r']).strip_prefix('\n')?;
    Some(place(text, rest.trim_start()).start)
}

/// How a name stands to its value.
pub(super) struct Site {
    name: Name,
    /// How many bytes the original spends on the syntax here. A sign that takes more is a part of the value.
    depth: usize,
    /// It is followed by a colon, as in prose, YAML and headers.
    is_label: bool,
    /// It is an environment variable.
    is_variable: bool,
    /// It is in a query or a form.
    is_parameter: bool,
    /// It has a space after its `=`, as in source code and INI files.
    is_spaced: bool,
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
        let mut range = if is_quoted { quoted(decoded, start)? } else { start..start };
        if self.name == Name::Cookie {
            let line = if is_quoted { &text[range] } else { cookie_list(after(text, start, LONGEST_QUOTED)) };
            cookies(text, line, hits);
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

    fn label_of_quoted(&self, value: &str) -> Option<&'static str> {
        let is_harmless = match self.name {
            // A parser's tokens, and the names of secrets that are kept elsewhere.
            Name::Token => value.len() < 6 && !value.contains(char::is_numeric) || looks::is_name_of_secret(value),
            Name::Password => {
                looks::is_name_of_secret(value) && (value.contains('/') || !value.contains(char::is_lowercase))
            }
            Name::Code => value.len() < 3,
            _ => false,
        };
        // A key block has its own detector, which leaves its frame readable.
        let is_harmless =
            is_harmless || value.starts_with("-----") || looks::is_common_word(value) && value != "secret";
        self.name.label_for(value).filter(|_| !is_harmless)
    }

    fn label_of_unquoted(&self, text: &str, range: &Range<usize>) -> Option<&'static str> {
        let (value, rest) = (&text[range.clone()], first_line(after(text, range.end, 80)));
        if value.len() >= LONGEST_DOUBTFUL && self.name.is_secret() {
            return Some(pseudonym::SECRET);
        }
        // The detector of numbers reads these, with the spaces between their groups.
        if matches!(self.name, Name::Phone | Name::Card | Name::Identity)
            && rest.starts_with(' ')
            && rest[1..].starts_with(char::is_numeric)
        {
            return None;
        }
        let label = self.name.label_for(value)?;
        if label != pseudonym::SECRET {
            return Some(label).filter(|_| label != pseudonym::BLOB || value.len() >= 16);
        }
        let is_words = !value.trim_end_matches('!').contains(|c: char| !c.is_alphabetic() && !"_-/ ".contains(c));
        let is_code = !self.is_variable
            && !self.is_parameter
            && (looks::is_expression(value)
                || is_words && (rest.starts_with([',', ')', '(', '<']) || self.is_spaced && !rest.trim().is_empty())
                || is_words
                    && (self.is_spaced || self.name == Name::Token)
                    && (value.contains('_') || Name::of(value).is_some()));
        let goes_on = self.is_label && rest.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let is_small_number = value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_harmless = match self.name {
            _ if is_code
                || rest.starts_with("...")
                || value.starts_with("-----")
                || value.starts_with(['{', '[', '(', '<']) =>
            {
                true
            }
            Name::Code => value.len() < 3 || !value.contains(char::is_numeric) || value.contains('.'),
            _ if is_small_number || looks::is_common_word(value) && !value.eq_ignore_ascii_case("secret") => true,
            Name::Password | Name::Passphrase => {
                let starts_sentence =
                    goes_on && value.chars().skip(1).all(char::is_lowercase) && value.ends_with("tion");
                self.is_label && (looks::is_predicate(value) || starts_sentence)
            }
            _ => {
                is_words && !self.is_variable && !self.is_parameter && (goes_on || value.len() < 12 && self.is_spaced)
                    || looks::is_predicate(value)
            }
        };
        (!is_harmless).then_some(label)
    }

    /// Where the unquoted value that starts at `start` ends.
    fn end_of_unquoted(&self, decoded: &Decoded<'_>, start: usize) -> usize {
        let text = decoded.text();
        if self.name == Name::Passphrase && (self.is_label || self.is_spaced) {
            let words = leading(first_line(after(text, start, 400)), |c| c.is_lowercase() || c == ' ');
            if words.trim_end().contains(' ') && words.split(' ').filter(|word| looks::is_common_word(word)).count() < 2
            {
                return start + words.trim_end().len();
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

/// The text between the quote at `open` and the one that closes it. `None` if that quote itself closes a string, as
/// it does in `grep "password=" .`.
pub(super) fn quoted(decoded: &Decoded<'_>, open: usize) -> Option<Range<usize>> {
    let (text, start, depth) = (decoded.text(), open + 1, decoded.width(open));
    let quote = char::from(text.as_bytes()[open]);
    let rest = after(text, start, LONGEST_QUOTED);
    let mut stops = memchr::memchr2_iter(text.as_bytes()[open], b'\n', rest.as_bytes());
    let stop = stops.find(|&at| decoded.width(start + at) <= depth.max(usize::from(rest.as_bytes()[at] == b'\n')));
    let value = &rest[..stop.unwrap_or(rest.len())];
    let is_closed = rest[value.len()..].starts_with(quote);
    let is_word = value.starts_with(char::is_alphanumeric) && !value.contains(char::is_whitespace);

    let opens_string = |at: usize| {
        let is_prefix = |word: &str| matches!(word, "" | "f" | "r" | "b" | "u");
        let lead = before(text, at, 8);
        let word = trailing(lead, char::is_alphanumeric);
        is_prefix(word)
            && lead[..lead.len() - word.len()].chars().next_back().is_none_or(|c| " \t\n([{,=:+".contains(c))
    };
    let line = last_line(before(text, open, 200));
    let earlier = line.rfind(quote).map(|at| open - line.len() + at).filter(|&at| decoded.width(at) == depth);
    let closes_string = earlier.is_some_and(opens_string) && !(is_word && is_closed);
    (!closes_string && (is_closed || value.starts_with(char::is_alphanumeric)))
        .then(|| start..start + value.trim_end_matches('\r').len())
}

/// The length of the scheme that `text` begins with, and of the space after it.
fn scheme_length(text: &str) -> usize {
    let is_scheme = |word: &&str| SCHEMES.split_whitespace().any(|scheme| scheme.eq_ignore_ascii_case(word));
    text.split_once(' ').map(|(word, _)| word).filter(is_scheme).map_or(0, |word| word.len() + 1)
}

/// The start of `text` that lists cookies: words that are joined by semicolons.
fn cookie_list(text: &str) -> &str {
    let ends = |&(at, c): &(usize, char)| match c {
        ' ' => !text[..at].ends_with(';'),
        _ => c.is_control() || matches!(c, '"' | '\'' | '`'),
    };
    &text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)]
}

/// Adds the values in `list`, a slice of `text` such as `sid=abc; theme=dark`, that could stand for a session.
fn cookies(text: &str, list: &str, hits: &mut Vec<Hit<'_>>) {
    for cookie in list.split(';').map(str::trim_start) {
        let cookie = leading(cookie, |c| !c.is_whitespace());
        let (name, value) = cookie.split_once('=').unwrap_or(("", cookie));
        let is_secret = match name {
            "" => looks::is_random(value),
            _ if COOKIE_ATTRIBUTES.iter().any(|attribute| attribute.eq_ignore_ascii_case(name)) => false,
            _ => {
                Name::of(name).is_some()
                    || name.to_ascii_lowercase().contains("sess")
                    || looks::is_like_password(value)
                    || value.len() >= 16
            }
        };
        if is_secret && !looks::is_placeholder(value) {
            hits.push(Hit::secret(place(text, value)));
        }
    }
}
