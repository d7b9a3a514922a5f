//! Finds a value that follows a sensitive name with no `:` or `=` between them: after a flag, in XML, in a call, in
//! SQL or in a sentence.
//!
//! Nearness to the name is weak evidence, so most rules here also ask that the value looks like a secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::quoted::quoted;
use super::value::ValueReader;
use super::{Hit, after, before, first_line, leading, place, regex, trailing};
use crate::mask::decode::Decoded;
use crate::mask::looks;
use crate::mask::name::Name;

/// How many words may stand between "password" and the password, as in "the password for the staging database is".
const MOST_WORDS_BETWEEN: usize = 8;

/// Words after which a sentence gives the value.
const LINKS: [&str; 14] = ["è", "is", "was", "to", "be", "as", "now", "ist", "lautet", "est", "es", "é", "-", "->"];

/// The range of the name or flag that contains the byte at `at`.
pub(super) fn word_at(text: &str, at: usize) -> Range<usize> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let head = trailing(before(text, at, 64), |c| is_in_name(c) || c == '.');
    // A quoted name may have dots, as in `"db.password"`. Elsewhere a dot separates an object from its member.
    let head = if text[..at - head.len()].ends_with(['"', '\'']) { head } else { trailing(head, is_in_name) };
    at - head.len()..at + leading(after(text, at, 64), is_in_name).len()
}

/// Adds the value that follows the word at `start..end`, and returns where the search for names should resume.
/// `name` is what the word announces, if anything.
pub(super) fn find(
    decoded: &Decoded<'_>,
    Range { start, end }: Range<usize>,
    name: Option<Name>,
    hits: &mut Vec<Hit<'_>>,
) -> usize {
    let text = decoded.text();
    // Alone, `pass` is mostly a verb.
    let is_verb = text[start..end].eq_ignore_ascii_case("pass")
        && text[..start].ends_with(' ')
        && !text[end..].starts_with([':', '"', '\'']);
    let name = if is_verb || name == Some(Name::Cookie) { None } else { name };
    let speaks_of_login = ["login", "credentials"].iter().any(|word| word.eq_ignore_ascii_case(&text[start..end]));
    if (name == Some(Name::Password) || speaks_of_login)
        && let Some(password) = strong_password_after(text, end)
    {
        hits.push(Hit::secret(place(text, password)));
    }
    let Some(name) = name else { return end };
    let mention = Mention { decoded, name, lead: &text[..start], written: &text[start..end], end };

    let found = match text[end..].chars().next() {
        Some('>' | '<') => mention.element(hits),
        Some(' ') if mention.is_tag() => mention.element(hits),
        Some('(' | '"' | '\'') => mention.argument(hits),
        Some(' ') if text[end..].starts_with(" ||") || text[end..].starts_with(" ??") => mention.argument(hits),
        Some('/') if mention.lead.ends_with('/') => mention.path(hits),
        Some(' ' | '\t') if mention.written.starts_with('-') => mention.flag(hits),
        Some(' ' | '\t' | '*' | '`') => mention.sentence(hits),
        _ => None,
    };
    found.unwrap_or(end)
}

/// The first word in the rest of the line that can only be a password. Masks the last word of
/// `login: ada / Tr0ub4dor&3`, and keeps that of `login: ada / admin2`.
fn strong_password_after(text: &str, from: usize) -> Option<&str> {
    let rest = first_line(after(text, from, 160));
    if !rest.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let words = rest.split([' ', '/', ':']).skip(1);
    words.map(|word| without_punctuation(word).trim_start_matches(['*', '(', '"', '\'', '`'])).find(|word| {
        // An option such as `-pVALUE` is left to the `command` detector, which knows where its value starts.
        !word.starts_with('-')
            && looks::is_strong_password(word)
            && !word.contains(['=', '"', '\'', '(', ',', '<', ';'])
            && is_given_value(Name::Password, word)
            && !looks::is_placeholder(word)
    })
}

/// A sensitive name in a text. Each method that takes `hits` is one rule: it adds the value and returns its end.
struct Mention<'a> {
    decoded: &'a Decoded<'a>,
    name: Name,
    /// All the text before the name.
    lead: &'a str,
    /// The name as the text spells it.
    written: &'a str,
    /// Where the name ends in the text.
    end: usize,
}

/// A word of a sentence, at a position where the sentence could give the value.
struct Candidate<'a> {
    word: &'a str,
    /// The word before it, or nothing if it follows the name directly.
    previous: &'a str,
    words_between: usize,
    /// The word before introduces a value, as "is" does.
    is_linked: bool,
}

impl Mention<'_> {
    /// Whether the name is an identifier, such as `storePassword`, rather than a word of a sentence.
    fn is_identifier(&self) -> bool {
        let has_inner_capital = self.written.chars().skip(1).any(char::is_uppercase);
        self.written.contains('_') || (has_inner_capital && self.written.contains(char::is_lowercase))
    }

    /// Whether the name opens an XML element, with or without a namespace.
    fn is_tag(&self) -> bool {
        let lead = before(self.lead, self.lead.len(), 64);
        lead.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':' || c == '.').ends_with('<')
    }

    /// Masks `<Password>value</Password>` and `<key>Password</key><string>value</string>`. Keeps `<Password/>`.
    fn element(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        static CONTENT: LazyLock<Regex> = LazyLock::new(|| {
            regex(
                r"^(?:(?: [^<>]*[^<>/])?>|</(?:key|name)>\s*<(?:string|value)>)\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<>\n]*[^<>\s])\s*</)",
            )
        });

        let text = self.decoded.text();
        if !self.is_tag() && !text[self.end..].starts_with('<') {
            return None;
        }
        let content = CONTENT.captures(after(text, self.end, 4096))?;
        self.add(content.get(1).or(content.get(2))?.as_str(), self.name, hits)
    }

    /// Masks `setPassword("hunter")` and `define('DB_PASSWORD', 'hunter2')`. Keeps `['password', 'email']`.
    fn argument(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = self.decoded.text();
        let rest = after(text, self.end, 240);
        let is_call = rest.starts_with('(');
        let argument =
            if is_call { &rest[1..] } else { after_separator(&rest[1..]).or_else(|| default_in_block(rest))? };
        if !argument.starts_with(['"', '\'']) {
            return None;
        }
        let value = &text[quoted(self.decoded, place(text, argument).start)?];
        let credential = value.trim_start_matches("Bearer ");
        let is_setter = self.written.starts_with("--") || (is_call && self.written.starts_with("set"));
        if !is_setter {
            // A list of field names has the same form, so the value must look like a secret and not be a key itself.
            let is_key = text[place(text, value).end..].get(1..).is_some_and(|rest| rest.starts_with(':'));
            let is_strong = self.name == Name::Password && looks::is_strong_password(value);
            if is_key || !(is_strong || is_given_value(self.name, credential)) {
                return None;
            }
        }
        self.add(credential, self.name, hits)
    }

    /// Masks `/reset-password/Zq7madeUp9Xw`. Keeps `/reset-password/confirm`.
    fn path(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let rest = after(self.decoded.text(), self.end + 1, 512);
        let segment = leading(rest, |c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if !matches!(self.name, Name::Password | Name::Token | Name::VendorKey) || segment.len() < 12 {
            return None;
        }
        // As the value of a mere `key`, the segment is masked only if it looks random.
        self.add(segment, Name::Key, hits)
    }

    /// Masks `--password hunter2`. Keeps `--password PASSWORD` and `--token my-token-file`.
    fn flag(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = self.decoded.text();
        let gap = leading(after(text, self.end, 40), |c| c == ' ' || c == '\t');
        let word = leading(after(text, self.end + gap.len(), 64), |c| !c.is_whitespace());
        // A help text aligns its explanations in a column, and writes a value's placeholder in capitals.
        let is_help = gap.len() > 1 || word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let is_name = self.name != Name::Password && word.chars().all(|c| c.is_lowercase() || "-_/.".contains(c));
        let takes_no_value = word.starts_with('-') || self.written.starts_with("--no-");
        // OpenSSL's `-passin pass:value` has a rule in the `command` detector.
        if is_help || is_name || takes_no_value || word.starts_with("pass:") {
            return None;
        }
        ValueReader::after_flag(self.name).read(self.decoded, self.end + gap.len(), hits)
    }

    /// Masks `WITH PASSWORD 'hunter'`, `ENV API_KEY Zq7madeUp9Xw` and "the password for the shop is hunter2".
    /// Keeps "the password is expired".
    fn sentence(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = self.decoded.text();
        let name = self.name_in_prose()?;
        let line = first_line(after(text, self.end, 400)).trim_start_matches(['*', '`']);
        if line.trim_start().starts_with(['=', ':']) {
            return None;
        }
        let words = line.split_ascii_whitespace().take(MOST_WORDS_BETWEEN + 1).chain(word_below(text, line));
        let mut previous = "";
        for (words_between, word) in words.enumerate() {
            let is_linked = LINKS.contains(&previous) || (previous.ends_with([':', '=']) && !is_other_name(previous));
            if words_between == 0 || is_linked {
                if let Some(value) = self.value_at(name, &Candidate { word, previous, words_between, is_linked }) {
                    return self.add(value, name, hits);
                }
                if name == Name::Passphrase && is_linked && previous.ends_with(':') {
                    return ValueReader::after_colon(name).read(self.decoded, place(text, word).start, hits);
                }
            }
            if word.ends_with(['.', ';', '?', '!']) {
                break;
            }
            previous = word;
        }
        None
    }

    /// The secret that starts at `candidate`, if there is one.
    fn value_at<'t>(&'t self, name: Name, candidate: &Candidate<'t>) -> Option<&'t str> {
        let &Candidate { word, previous, words_between, is_linked } = candidate;
        let text = self.decoded.text();
        let unwrapped = word.trim_start_matches(['*', '(']);
        let start = place(text, unwrapped).start;
        if is_linked && let Some(length) = looks::app_password_length(&text[start..]) {
            return Some(&text[start..start + length]);
        }
        let is_quoted = unwrapped.starts_with(['"', '\'', '`']);
        let value = if is_quoted {
            quoted(self.decoded, start).map_or("", |range| &text[range])
        } else {
            without_punctuation(unwrapped)
        };
        // An ordinary word counts as a password only where the sentence presents it as one.
        let is_presented = match name {
            // The password is **juniper**. PASSWORD 'juniper'. storePassword "juniper".
            Name::Password | Name::Passphrase if is_quoted || word.starts_with("**") => {
                is_linked
                    || unwrapped.starts_with('\'')
                    || (is_quoted && (self.is_identifier() || looks::is_like_password(value)))
            }
            // The password is juniper.
            Name::Password => {
                let ends_clause = !text[place(text, word).end..].starts_with(' ') || value.len() < unwrapped.len();
                previous.trim_end_matches(':') == "is" && words_between <= 5 && ends_clause
            }
            _ => false,
        };
        if is_given_value(name, value) || (is_presented && is_unusual_word(value)) { Some(value) } else { None }
    }

    /// The secret that the name announces when it is read with the word before it, as in "API key".
    fn name_in_prose(&self) -> Option<Name> {
        let earlier =
            self.lead.strip_suffix(' ').map_or("", |lead| trailing(before(lead, lead.len(), 24), char::is_alphabetic));
        let text = self.decoded.text();
        let name = match self.name {
            // In a sentence these are a verb and a shell's command.
            Name::Password if self.written.eq_ignore_ascii_case("pass") || self.written == "pwd" => return None,
            Name::Password => self.name,
            _ if earlier.is_empty() => self.name,
            _ => Name::of(&text[place(text, earlier).start..self.end]).filter(|name| *name != Name::VendorKey)?,
        };
        if name.is_secret() && name != Name::Key { Some(name) } else { None }
    }

    /// Adds `value`, a slice of the text, if it can be what `name` announces. Returns its end.
    fn add(&self, value: &str, name: Name, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let range = place(self.decoded.text(), value);
        hits.push(Hit { label: name.label_for(value)?, range: range.clone() });
        Some(range.end)
    }
}

/// The single word on the next line, perhaps in a code block, if `line` ends with a colon.
fn word_below<'a>(text: &'a str, line: &str) -> Option<&'a str> {
    if !line.trim_end().ends_with(':') {
        return None;
    }
    let mut below = after(text, place(text, line).end, 200).lines().skip(1).map(str::trim);
    let next = below.find(|next| !next.is_empty() && !next.starts_with("```"))?;
    if next.contains(' ') { None } else { Some(next) }
}

/// Whether `word`, which ends with `:` or `=`, names a value of its own, as in "bad password user: ada99".
fn is_other_name(word: &str) -> bool {
    Name::describes(word)
        || ["user", "username", "login", "code"].contains(&without_punctuation(word).to_lowercase().as_str())
}

/// What follows the comma between two arguments, the `||` or `or` before a default, or a call that fills in a field.
fn after_separator(text: &str) -> Option<&str> {
    let text = text.trim_start_matches([')', ']', ' ', '"', '\'']);
    let typing = [".fill(", ".type(", ".send_keys(", ".sendKeys(", ".val(", ".setValue(", ".value ="];
    [",", "||", "??", "or "]
        .into_iter()
        .chain(typing)
        .find_map(|separator| text.strip_prefix(separator))
        .map(str::trim_start)
}

/// The default of a Terraform variable, in the block that `text` opens.
fn default_in_block(text: &str) -> Option<&str> {
    let block = text.strip_prefix("\" {")?.split('}').next()?;
    Some(block.split_once("default")?.1.trim_start().strip_prefix('=')?.trim_start())
}

/// `word` without the punctuation of the sentence around it.
fn without_punctuation(word: &str) -> &str {
    word.trim_end_matches(['.', ',', ';', ':', ')', '"', '\'', '`', '*', '?'])
}

/// Whether `value` looks like the secret that `name` announces, where only its nearness to the name suggests one.
///
/// Near "password", `hunter2` does. `SEC-1042`, `sha256` and `notes2.txt` do not.
pub(in crate::mask) fn is_given_value(name: Name, value: &str) -> bool {
    // Ticket numbers, algorithms, times, versions, files and addresses are what else such sentences hold.
    static NOT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?x)^(?: \#?[A-Z]+[-_\#]?[0-9-]+ | (?i:sha|aes|argon|pbkdf|base|utf|rsa|md|hmac|oauth|ed|hs|rs)-?[0-9][\w-]*
              | [0-9][0-9:.+TZ-]*-?[a-z-]* | v[0-9.]+ | [\w.+-]+@[\w-]+\.[\w.-]+ | [\w./-]+\.[a-z]{2,4}(?::[0-9]+)?
              | [a-z_]+[0-9]?(?:_[a-z]+[0-9]?)+ | [\w.-]+=[\x20-~]* )$",
        )
    });
    let is_like = match name {
        Name::Password | Name::Passphrase => looks::is_like_password(value),
        _ => looks::is_random(value) || looks::is_uuid(value) || is_in_groups(value),
    };
    is_like
        && !value.contains(' ')
        && !looks::is_expression(value)
        && (is_in_groups(value) || !NOT_A_SECRET.is_match(value))
}

/// Whether `value` is in groups of one length, as the licence key `AB12-CD34-EF56-GH78` is.
fn is_in_groups(value: &str) -> bool {
    let lengths: Vec<_> = value.split('-').map(str::len).collect();
    lengths.len() >= 4
        && lengths[0] >= 4
        && lengths.iter().all(|&length| length == lengths[0])
        && value.contains(char::is_numeric)
}

/// Whether `value` is an unlikely way to go on after "the password is": `juniper`, but not `wrong` or `expired`.
fn is_unusual_word(value: &str) -> bool {
    let word = value.trim_end_matches('!');
    word.len() >= 4
        && !looks::is_common_word(word)
        && !looks::is_predicate(word)
        && !word.eq_ignore_ascii_case("password")
}
