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
    // A container ends the search on its side, so that no text is read again and again.
    let earlier =
        std::iter::from_fn(|| Some((from_start.item().filter(|other| other.start < key.start)?, from_start.item()?)));
    let earlier = earlier.take_while(|(_, value)| !value.is_container());
    let later = std::iter::from_fn(|| from_here.member()).take(if value.is_container() { 0 } else { MOST_SIBLINGS });
    let siblings = earlier.take(MOST_SIBLINGS).chain(later.take_while(|(_, value)| !value.is_container()));
    let is_content = matches!(key.text, "\"content\"" | "\"data\"" | "\"body\"");
    let mut names = siblings.filter(|(_, name)| name.text.len() <= LONGEST_NAME);
    names.find_map(|(other, name)| {
        let (other, name) = (other.unescaped(), name.unescaped());
        if name.eq_ignore_ascii_case("base64") || other == "isBase64Encoded" && name == "true" {
            return Some(Field::Named(Name::Base64));
        }
        let naming =
            NAMING_KEYS.into_iter().find(|naming| other.eq_ignore_ascii_case(naming)).filter(|_| !is_content)?;
        let name = match naming {
            // These describe an input, as in "Password field" or `input[name=password]`.
            "selector" | "element" | "locator" => {
                name.split(|c: char| !c.is_alphanumeric()).filter_map(Name::of).find(|name| !name.is_weak())
            }
            "type" => Name::of(&name)
                .filter(|name| matches!(name, Name::Password | Name::Phone))
                .or((name == "SecureString").then_some(Name::Password)),
            _ => Name::of(&name),
        };
        name.map(|name| Field::Named(name.in_pair()))
    })
}

/// The items of an array, as far as they have been read.
#[derive(Default)]
pub(super) struct Items {
    count: usize,
    /// What the item before announces, and whether it is a flag.
    announced: Option<(Name, bool)>,
}

impl Items {
    /// The field of `item`, which is the next one.
    #[inline]
    pub fn field_of(&mut self, item: Token<'_>) -> Field {
        let announced = self.announced.take();
        self.count += 1;
        if !matches!(item.kind, Kind::String { .. }) {
            return Field::Text;
        }
        let text = item.unescaped();
        let is_flag = text.starts_with("--") && !text.starts_with("--no-");
        if (is_flag || self.count == 1) && text.len() <= LONGEST_NAME && !text.contains([' ', '=']) {
            self.announced = Name::of(&text).filter(|name| name.is_secret()).map(|name| (name, is_flag));
        }
        match announced {
            Some((name, true)) if !text.starts_with('-') => Field::Named(name),
            // A list of fields has the form of a pair too, so the value must look like one.
            Some((name @ (Name::Authorization | Name::Cookie), false)) if text.contains([' ', '=']) => {
                Field::Named(name)
            }
            Some((name, false)) if is_given_value(name, &text) => Field::Named(name),
            _ => Field::Text,
        }
    }
}

/// The names of the columns that the array `items` lists, if any of them is telling. `key` is the one above it.
///
/// A query's result has its headings under a key of their own, and a sheet has them as its first row.
pub(super) fn headings(key: &str, is_first_row: bool, mut items: Tokens<'_>) -> Option<Vec<Option<Name>>> {
    let is_listed =
        matches!(key, "columns" | "column_names" | "cols" | "header" | "headers" | "fields") && !is_first_row;
    if !is_listed && !is_first_row {
        return None;
    }
    let mut names = Vec::new();
    while let Some(item) = items.item() {
        let is_heading = matches!(item.kind, Kind::String { .. }) && item.text.len() <= LONGEST_NAME;
        names.push(name_of_column(&Some(item).filter(|_| is_heading)?.unescaped()));
    }
    // The first of a list of pairs is no row of headings.
    let is_pair = is_first_row && matches!(names[..], [Some(_), _]);
    (!is_pair && names.iter().any(Option::is_some)).then_some(names)
}

/// What a span's other attributes say of the arguments in its `input.value`, which may have lost their names.
///
/// `attributes` reads them from the start. The names are those of the tool's parameters, in order, or else its own.
pub(super) fn parameters(mut attributes: Tokens<'_>) -> Vec<Option<Name>> {
    let mut names = Vec::new();
    while let Some((key, value)) = attributes.member() {
        attributes.rest_of(value);
        match &*key.unescaped() {
            "tool.name" if names.is_empty() => {
                names.extend(
                    Name::of(&value.unescaped()).filter(|name| matches!(name, Name::Password | Name::Code)).map(Some),
                );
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
