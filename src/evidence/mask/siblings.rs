//! What the values beside a JSON value say about it: `{"name": "DB_PASSWORD", "value": …}`, `["--password", …]`.

use seamline_core::json::token::{Kind, Token, Tokens};

use super::detect::{is_given_value, name_of_column};
use super::field::Field;
use super::name::Name;

/// Keys whose value names the value beside it: in lists of settings, in forms, and in a browser's actions.
const NAMING_KEYS: [&str; 12] = [
    "name",
    "keyname",
    "key",
    "parameterkey",
    "header",
    "field",
    "label",
    "variable",
    "selector",
    "element",
    "locator",
    "type",
];

/// How many members on each side are read, and how long a name may be.
const MOST_SIBLINGS: usize = 8;
const LONGEST_NAME: usize = 96;

/// Whether the member called `key` is one that its siblings may name.
#[inline]
pub(super) fn may_be_named_beside(key: &str) -> bool {
    matches!(key, "value" | "Value" | "values" | "ParameterValue" | "text" | "content" | "data" | "body")
}

/// The field that its siblings give to the member `key`. `from_start` reads its object, and `from_here` what follows.
pub(super) fn field_of_member<'a>(
    key: Token<'a>,
    mut from_start: Tokens<'a>,
    mut from_here: Tokens<'a>,
    value: Token<'a>,
) -> Option<Field> {
    // A container ends the search on its side, since skipping it would mean reading its text once more.
    let is_content = matches!(key.text, "\"content\"" | "\"data\"" | "\"body\"");
    for _ in 0..MOST_SIBLINGS {
        let Some(other_key) = from_start.item().filter(|other| other.start < key.start) else { break };
        let Some(other_value) = from_start.item().filter(|other| !other.is_container()) else { break };
        if let Some(name) = announced_by(other_key, other_value, is_content) {
            return Some(Field::Named(name));
        }
    }
    if value.is_container() {
        return None;
    }
    for _ in 0..MOST_SIBLINGS {
        let (other_key, other_value) = from_here.member()?;
        if other_value.is_container() {
            break;
        }
        if let Some(name) = announced_by(other_key, other_value, is_content) {
            return Some(Field::Named(name));
        }
    }
    None
}

/// What the sibling `key: value` says about the member beside it. Of content, only the encoding can be announced.
fn announced_by(key: Token<'_>, value: Token<'_>, is_content: bool) -> Option<Name> {
    if value.text.len() > LONGEST_NAME {
        return None;
    }
    let key = key.unescaped();
    let value = value.unescaped();
    if value.eq_ignore_ascii_case("base64") || (key == "isBase64Encoded" && value == "true") {
        return Some(Name::Base64);
    }
    if is_content {
        return None;
    }
    let name = match NAMING_KEYS.into_iter().find(|naming| key.eq_ignore_ascii_case(naming))? {
        // These describe an input, as in "Password field" or `input[name=password]`.
        "selector" | "element" | "locator" => {
            value.split(|c: char| !c.is_alphanumeric()).filter_map(Name::of).find(|name| !name.is_weak())
        }
        "type" if value == "SecureString" => Some(Name::Password),
        "type" => Name::of(&value).filter(|name| matches!(name, Name::Password | Name::Phone)),
        _ => Name::of(&value),
    };
    name.map(Name::in_pair)
}

/// Follows the items of an array, in which one item may name the next.
#[derive(Default)]
pub(super) struct Items {
    count: usize,
    /// What the previous item says about the next one.
    announced: Option<Announcement>,
}

enum Announcement {
    /// `["--password", …]`.
    Flag(Name),
    /// `["Authorization", …]`, as the first item.
    Pair(Name),
}

impl Items {
    /// The field of `item`, which is the next one.
    #[inline]
    pub(crate) fn field_of(&mut self, item: Token<'_>) -> Field {
        let announced = self.announced.take();
        self.count += 1;
        if !matches!(item.kind, Kind::String { .. }) {
            return Field::Text;
        }
        let text = item.unescaped();
        let is_flag = text.starts_with("--") && !text.starts_with("--no-");
        let could_be_name = (is_flag || self.count == 1) && text.len() <= LONGEST_NAME && !text.contains([' ', '=']);
        if could_be_name
            && let Some(name) = Name::of(&text)
            && name.is_secret()
        {
            self.announced = Some(if is_flag { Announcement::Flag(name) } else { Announcement::Pair(name) });
        }
        match announced {
            Some(Announcement::Flag(name)) if !text.starts_with('-') => Field::Named(name),
            // A list of field names has the form of a pair too, so the value must look like a secret.
            Some(Announcement::Pair(name @ (Name::Authorization | Name::Cookie))) if text.contains([' ', '=']) => {
                Field::Named(name)
            }
            Some(Announcement::Pair(name)) if is_given_value(name, &text) => Field::Named(name),
            _ => Field::Text,
        }
    }
}

/// What each column holds, if the array `items` lists headings and one of them is sensitive. `key` is the array's key.
///
/// A query's result has its headings under a key of their own, and a sheet has them as its first row.
pub(super) fn headings(key: &str, is_first_row: bool, mut items: Tokens<'_>) -> Option<Vec<Option<Name>>> {
    let is_listed = matches!(key, "columns" | "column_names" | "cols" | "header" | "headers" | "fields");
    if !is_listed && !is_first_row {
        return None;
    }
    let mut names = Vec::new();
    while let Some(item) = items.item() {
        let is_heading = matches!(item.kind, Kind::String { .. }) && item.text.len() <= LONGEST_NAME;
        if !is_heading {
            return None;
        }
        names.push(name_of_column(&item.unescaped()));
    }
    // `[["password", "…"], ["user", "…"]]` is a list of pairs, and has no headings.
    let is_pair = is_first_row && matches!(names[..], [Some(_), _]);
    if is_pair || names.iter().all(Option::is_none) { None } else { Some(names) }
}

/// What a span's other attributes say of the arguments in its `input.value`, which may have lost their names.
///
/// `attributes` reads the attributes from the start. The names are those of the tool's parameters, in order, or else
/// the name of the tool itself, as with `set_password`.
pub(super) fn parameters(mut attributes: Tokens<'_>) -> Vec<Option<Name>> {
    let mut names = Vec::new();
    while let Some((key, value)) = attributes.member() {
        attributes.rest_of(value);
        match &*key.unescaped() {
            "tool.name" if names.is_empty() => {
                if let Some(name @ (Name::Password | Name::Code)) = Name::of(&value.unescaped()) {
                    names.push(Some(name));
                }
            }
            "tool.parameters" => {
                let text = value.unescaped();
                let mut parameters = Tokens::new(&text);
                parameters.item();
                names.clear();
                while let Some((name, description)) = parameters.member() {
                    parameters.rest_of(description);
                    names.push(name_of_column(&name.unescaped()));
                }
            }
            _ => {}
        }
    }
    names
}
