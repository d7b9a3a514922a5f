//! Finds a value that is assigned to a sensitive name: `password=value`, `"token": "value"`, `key => 'value'`.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{ValueReader, is_in_name};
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
    let reader = ValueReader {
        name,
        syntax_width: decoded.width(sign).max(2),
        has_colon: operator == ":",
        is_variable: operator == "=" && gap.is_empty() && !written.contains(char::is_lowercase),
        is_parameter: lead.ends_with(['?', '&']),
        is_spaced: operator != ":" && !gap.is_empty(),
    };
    let is_test_result = reader.has_colon && written == "PASS";
    let is_part_of_arn = reader.has_colon && gap.is_empty() && ends_inside_arn(lead);
    let is_module_path = operator == "::";
    let is_parameter_outside_url = name == Name::Parameter && (reader.has_colon || reader.is_spaced);
    if is_test_result
        || is_part_of_arn
        || is_module_path
        || is_parameter_outside_url
        || is_working_directory(written, &text[start..])
    {
        return None;
    }
    if reader.has_colon && lead.ends_with("${") {
        // Of a shell's expansions, only a default holds a value: `${PASSWORD:-value}`.
        if !text[start..].starts_with('-') {
            return None;
        }
        start += 1;
    } else if reader.has_colon {
        start += emphasis_length(&text[start..]);
        start = after_type(text, start).or_else(|| block_scalar(text, start)).unwrap_or(start);
    }
    // A comparison gives a secret away only if it is with a literal.
    if operator.starts_with("==") && !text[start..].starts_with(['"', '\'']) {
        return None;
    }
    reader.read(decoded, start, hits)
}

/// Whether `lead` ends in the middle of a resource name such as `arn:aws:…:secret:shop`.
fn ends_inside_arn(lead: &str) -> bool {
    lead.ends_with(':') && trailing(before(lead, lead.len(), 96), |c| c != ' ').contains("arn:")
}

/// Whether this is the shell's `PWD=/home/ada` or `OLDPWD=/tmp`, and so no password.
fn is_working_directory(name: &str, value: &str) -> bool {
    name.ends_with("PWD") && name.len() <= "OLDPWD".len() && !name.contains('_') && value.starts_with('/')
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
    if matches!(written, "value" | "Value" | "ParameterValue") {
        let pair = PAIR.captures(before(text, start + written.len() - "value".len(), 240))?;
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
