//! A value that follows a telling name with no `:` or `=`: after a flag, in XML, in a call, in SQL or in a sentence.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::quoted::quoted;
use super::site::Site;
use super::{Hit, after, before, first_line, leading, place, regex, trailing};
use crate::mask::decode::Decoded;
use crate::mask::looks;
use crate::mask::name::Name;

/// How many words may stand between "password" and the password, as in "the password for the staging database is".
const MOST_WORDS_BETWEEN: usize = 8;

/// Words after which a sentence gives the value.
const LINKS: [&str; 14] = ["è", "is", "was", "to", "be", "as", "now", "ist", "lautet", "est", "es", "é", "-", "->"];

/// The name or flag that `at` is in.
pub(super) fn word_at(text: &str, at: usize) -> Range<usize> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let head = trailing(before(text, at, 64), |c| is_in_name(c) || c == '.');
    // A quoted name may have dots, as a property's does. Elsewhere they part an object from its member.
    let head = if text[..at - head.len()].ends_with(['"', '\'']) { head } else { trailing(head, is_in_name) };
    at - head.len()..at + leading(after(text, at, 64), is_in_name).len()
}

/// Looks at what follows the `name` at `start..end`, and returns how far the text has been dealt with.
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
    let name = name.filter(|name| *name != Name::Cookie && !is_verb);
    let speaks_of_login = ["login", "credentials"].iter().any(|word| word.eq_ignore_ascii_case(&text[start..end]));
    if name == Some(Name::Password) || speaks_of_login {
        strong_passwords(text, end, hits);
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

/// Adds what can only be a password, in the rest of a sentence that speaks of one: "login: ada / value".
fn strong_passwords(text: &str, from: usize, hits: &mut Vec<Hit<'_>>) {
    let rest = first_line(after(text, from, 160));
    if !rest.bytes().any(|byte| byte.is_ascii_digit()) {
        return;
    }
    let words = rest.split([' ', '/', ':']).skip(1);
    let words = words.map(|word| bare(word).trim_start_matches(['*', '(', '"', '\'', '`']));
    let is_password = |word: &&str| {
        looks::is_strong_password(word)
            && !word.contains(['=', '"', '\'', '(', ',', '<', ';'])
            && is_given_value(Name::Password, word)
            && !looks::is_placeholder(word)
    };
    // An option's letter may be joined to its value, and there the option's own rule knows better.
    hits.extend(
        words.filter(|word| !word.starts_with('-')).find(is_password).map(|word| Hit::secret(place(text, word))),
    );
}

/// A telling name in a text. Each method adds its value, and returns where that ends.
struct Mention<'a> {
    decoded: &'a Decoded<'a>,
    name: Name,
    /// The text before it.
    lead: &'a str,
    written: &'a str,
    end: usize,
}

impl Mention<'_> {
    /// Whether it is a name in a program or its settings, as `storePassword` is, and no word of a sentence.
    fn is_identifier(&self) -> bool {
        self.written.contains('_')
            || self.written.contains(char::is_lowercase) && self.written.chars().skip(1).any(char::is_uppercase)
    }

    /// Whether it opens an XML element, with a namespace or without.
    fn is_tag(&self) -> bool {
        let lead = before(self.lead, self.lead.len(), 64);
        lead.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':' || c == '.').ends_with('<')
    }

    /// `<Password>value</Password>`, and a property list's `<key>Password</key><string>value</string>`.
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

    /// `setPassword("value")`, and the pair in `define('DB_PASSWORD', 'value')`.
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
        // A list of fields has the same form, so the value must look like a secret, and be no key itself.
        let is_key = text[place(text, value).end..].get(1..).is_some_and(|rest| rest.starts_with(':'));
        let is_set = self.written.starts_with("--") || is_call && self.written.starts_with("set");
        let is_strong = self.name == Name::Password && looks::is_strong_password(value);
        let is_secret =
            is_set || !is_key && (is_strong || is_given_value(self.name, value.trim_start_matches("Bearer ")));
        self.add(value.trim_start_matches("Bearer "), self.name, hits_if(is_secret, hits)?)
    }

    /// `/reset-password/value`.
    fn path(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let rest = after(self.decoded.text(), self.end + 1, 512);
        let segment = leading(rest, |c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let is_secret = matches!(self.name, Name::Password | Name::Token | Name::VendorKey) && segment.len() >= 12;
        self.add(segment, Name::Key, hits_if(is_secret, hits)?)
    }

    /// `--password value`.
    fn flag(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = self.decoded.text();
        let gap = leading(after(text, self.end, 40), |c| c == ' ' || c == '\t');
        let word = leading(after(text, self.end + gap.len(), 64), |c| !c.is_whitespace());
        // A help text lines its explanations up, and names a value in capitals.
        let is_help = gap.len() > 1 || word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let is_name = self.name != Name::Password && word.chars().all(|c| c.is_lowercase() || "-_/.".contains(c));
        if is_help || is_name || word.starts_with('-') || self.written.starts_with("--no-") || word.starts_with("pass:")
        {
            return None;
        }
        Site::flag(self.name).value(self.decoded, self.end + gap.len(), hits)
    }

    /// `WITH PASSWORD 'value'`, `ENV API_KEY value`, and "the password for the shop is value".
    fn sentence(&self, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let text = self.decoded.text();
        let name = self.in_prose()?;
        let line = first_line(after(text, self.end, 400)).trim_start_matches(['*', '`']);
        if line.trim_start().starts_with(['=', ':']) {
            return None;
        }
        // A sentence that ends with a colon may give the value on a line of its own, perhaps in a code block.
        let below = after(text, place(text, line).end, 200).lines().skip(1).map(str::trim);
        let below = below.filter(|next| !next.is_empty() && !next.starts_with("```")).take(1);
        let below = below.filter(|next| line.trim_end().ends_with(':') && !next.contains(' '));
        let mut previous = "";
        for (count, word) in line.split_ascii_whitespace().take(MOST_WORDS_BETWEEN + 1).chain(below).enumerate() {
            let is_linked =
                LINKS.contains(&previous) || previous.ends_with([':', '=']) && !self.is_other_name(previous);
            if count == 0 || is_linked {
                let marked = word.trim_start_matches(['*', '(']);
                let is_quoted = marked.starts_with(['"', '\'', '`']);
                let value = match is_quoted {
                    true => quoted(self.decoded, place(text, marked).start).map_or("", |range| &text[range]),
                    false => bare(marked),
                };
                let is_marked = is_quoted || word.starts_with("**");
                let start = place(text, marked).start;
                if let Some(length) = looks::app_password_length(&text[start..]).filter(|_| is_linked) {
                    return self.add(&text[start..start + length], name, hits);
                }
                let ends_sentence = !text[place(text, word).end..].starts_with(' ') || value.len() < marked.len();
                let is_word_given = match name {
                    Name::Password | Name::Passphrase if is_marked => {
                        is_linked
                            || marked.starts_with('\'')
                            || is_quoted && (self.is_identifier() || looks::is_like_password(value))
                    }
                    Name::Password => previous.trim_end_matches(':') == "is" && count <= 5 && ends_sentence,
                    _ => false,
                };
                if is_given_value(name, value) || is_word_given && is_unusual_word(value) {
                    return self.add(value, name, hits);
                }
                if name == Name::Passphrase && is_linked && previous.ends_with(':') {
                    return Site::label(name).value(self.decoded, place(text, word).start, hits);
                }
            }
            if word.ends_with(['.', ';', '?', '!']) {
                break;
            }
            previous = word;
        }
        None
    }

    /// What the name announces with the word before it, as in "API key". Alone, `pass` is a verb.
    fn in_prose(&self) -> Option<Name> {
        let earlier =
            self.lead.strip_suffix(' ').map_or("", |lead| trailing(before(lead, lead.len(), 24), char::is_alphabetic));
        let text = self.decoded.text();
        let name = match self.name {
            Name::Password if self.written.eq_ignore_ascii_case("pass") || self.written == "pwd" => return None,
            Name::Password => self.name,
            _ if earlier.is_empty() => self.name,
            _ => Name::of(&text[place(text, earlier).start..self.end]).filter(|name| *name != Name::VendorKey)?,
        };
        (name.is_secret() && name != Name::Key).then_some(name)
    }

    /// Whether `word`, which ends with a colon or `=`, starts a value of its own, as in "bad password user: ada99".
    fn is_other_name(&self, word: &str) -> bool {
        Name::describes(word) || ["user", "username", "login", "code"].contains(&bare(word).to_lowercase().as_str())
    }

    fn add(&self, value: &str, name: Name, hits: &mut Vec<Hit<'_>>) -> Option<usize> {
        let range = place(self.decoded.text(), value);
        hits.push(Hit { label: name.label_for(value)?, range: range.clone() });
        Some(range.end)
    }
}

fn hits_if<'a, 'h>(condition: bool, hits: &'a mut Vec<Hit<'h>>) -> Option<&'a mut Vec<Hit<'h>>> {
    condition.then_some(hits)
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
fn bare(word: &str) -> &str {
    word.trim_end_matches(['.', ',', ';', ':', ')', '"', '\'', '`', '*', '?'])
}

/// Whether `value` looks like a secret of this kind, where only its nearness to the name suggests one.
pub(in crate::mask) fn is_given_value(name: Name, value: &str) -> bool {
    // Ticket numbers, algorithms, times, versions, files and addresses are what else such sentences hold.
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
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
    is_like && !value.contains(' ') && !looks::is_expression(value) && (is_in_groups(value) || !OTHER.is_match(value))
}

/// Whether `value` is in groups of one length, as a licence or recovery key is.
fn is_in_groups(value: &str) -> bool {
    let lengths: Vec<_> = value.split('-').map(str::len).collect();
    lengths.len() >= 4
        && lengths[0] >= 4
        && lengths.iter().all(|&length| length == lengths[0])
        && value.contains(char::is_numeric)
}

/// Whether `value` is a word that a sentence about a password would not go on with.
fn is_unusual_word(value: &str) -> bool {
    let word = value.trim_end_matches('!');
    word.len() >= 4
        && !looks::is_common_word(word)
        && !looks::is_predicate(word)
        && !word.eq_ignore_ascii_case("password")
}
