//! A value that is given to a telling name: `password=value`, `"token": "value"`, `key => 'value'`.

use std::sync::LazyLock;

use regex::Regex;

use super::site::{Site, is_in_name};
use super::{Hit, after, before, leading, place, regex, trailing};
use crate::mask::decode::Decoded;
use crate::mask::name::Name;

const LONGEST_NAME: usize = 96;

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
    let is_folder = written.ends_with("PWD")
        && written.len() <= "OLDPWD".len()
        && !written.contains('_')
        && text[start..].starts_with('/');
    if is_other || is_folder || operator == "::" || name == Name::Parameter && (site.is_label || site.is_spaced) {
        return None;
    }
    if site.is_label && lead.ends_with("${") {
        // A shell's default value, as in `${PASSWORD:-value}`.
        start += text[start..].starts_with('-').then_some(1)?;
    } else if site.is_label {
        start += emphasis_length(&text[start..]);
        start = after_type(text, start).or_else(|| block_scalar(text, start)).unwrap_or(start);
    }
    if operator.starts_with("==") && !text[start..].starts_with(['"', '\'']) {
        return None;
    }
    site.value(decoded, start, hits)
}

/// What the name `written`, a slice of `text`, announces.
fn name_at(text: &str, written: &str) -> Option<Name> {
    // `name: DB_PASSWORD` and `value: …` make a pair in YAML, in XML and in printed objects.
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        // Between the two may stand a diff's signs and its old value, line numbers, and other attributes.
        let between = r#"(?:[-+\s]|(?:[\w./-]+[:-])?\d+[-:\t→|]|value: .*\n|[\w-]+="[ !#-~]*")*"#;
        regex(&format!(
            r#"(?i)(?:name|key|type|id)["']?\s*[:=]\s*["']?([\w.:-]+)["']?(?:,|\s){between}["']?(?:Parameter)?$"#
        ))
    });
    let start = place(text, written).start;
    if let Some(value) = written.strip_suffix("alue").filter(|rest| matches!(*rest, "v" | "V" | "ParameterV")) {
        let pair = PAIR.captures(before(text, start + value.len() - 1, 240))?;
        return Name::of(&pair[1]).map(Name::in_pair);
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

/// The length of Markdown's stars at the start of `text`, with their spaces. Three in a row hide a value instead.
fn emphasis_length(text: &str) -> usize {
    let is_emphasis = text.starts_with('*') && !text.starts_with("***");
    if is_emphasis { leading(after(text, 0, 8), |c| c == '*' || c == ' ').len() } else { 0 }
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
