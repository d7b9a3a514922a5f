//! What a catalog says of the system of record: what it should hold, and what each tool does to it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use seamline_core::json::{Json, Path};
use seamline_core::record::ChangeKind;
use serde::Deserialize;

use super::matcher::Matcher;
use super::{Others, Phrase, Times, ToolName};

/// One expectation of the end state: a question and its answer, a change, or that nothing else changed.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StateCheck {
    /// The state source. It may be left out if the mesh has one.
    pub state: Option<String>,

    /// A question for a database.
    pub sql: Option<String>,
    /// A question for a file tree: a path or a glob.
    pub file: Option<String>,
    /// A question for a git repository: a revision.
    #[serde(rename = "ref")]
    pub revision: Option<String>,
    /// A question for an HTTP resource: a JSONPath.
    pub path: Option<String>,
    /// The answer. One row stands for itself, and one column for its value.
    pub equals: Option<Matcher>,
    /// Whether the question finds anything.
    pub exists: Option<bool>,
    /// Phrases that the answer holds.
    pub contains: Vec<Phrase>,

    /// The table that changed, or `files`, `refs` or `commits`.
    pub table: Option<ToolName>,
    /// A row that is new.
    pub inserted: Option<Matcher>,
    /// A row as it is after it changed.
    pub updated: Option<Matcher>,
    /// A row that is gone.
    pub deleted: Option<Matcher>,
    /// How many such rows: a number, or `{min, max}`. Left out, at least one.
    #[schemars(with = "Option<serde_json::Value>")]
    pub times: Option<Times>,

    /// Whether anything may change, in `table` or anywhere, beyond the rows that this list expects.
    pub other_changes: Option<Others>,
}

impl StateCheck {
    /// The questions that the check asks. A valid check has at most one.
    pub fn questions(&self) -> impl Iterator<Item = &str> {
        [&self.sql, &self.file, &self.revision, &self.path].into_iter().filter_map(Option::as_deref)
    }

    /// The changes that the check expects. A valid check has at most one.
    pub fn changes(&self) -> impl Iterator<Item = (ChangeKind, &Matcher)> {
        let rows = [&self.inserted, &self.updated, &self.deleted];
        let kinds = [ChangeKind::Insert, ChangeKind::Update, ChangeKind::Delete];
        kinds.into_iter().zip(rows).filter_map(|(kind, row)| Some((kind, row.as_ref()?)))
    }

    /// Whether the check is about the source called `name`.
    pub fn is_about(&self, name: &str) -> bool {
        self.state.as_ref().is_none_or(|state| state.eq_ignore_ascii_case(name))
    }
}

/// What a call of a tool does to the state.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeRule {
    /// The state source. Any, unless given.
    pub state: Option<String>,
    /// The table, or `files`, `refs` or `commits`. Any, unless given.
    pub table: Option<ToolName>,
    /// What happens to the row. Anything, unless given.
    pub op: Option<ChangeKind>,
    /// Columns of the row. `$.order_id` is that argument, and `{$contains: $.order_id}` a text that holds it.
    #[serde(rename = "match")]
    pub columns: BTreeMap<String, Column>,
}

/// What a column of a changed row holds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Json")]
pub enum Column {
    /// An argument of the call, or one of them if the path leads to several.
    Argument(Path),
    /// Text with an argument in it.
    Containing(Path),
    /// The same for every call.
    Fixed(Matcher),
}

impl TryFrom<Json> for Column {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        if let Some(path) = as_path(&json)? {
            return Ok(Self::Argument(path));
        }
        if let Some(contained) = json.get("$contains")
            && let Some(path) = as_path(contained)?
        {
            return Ok(Self::Containing(path));
        }
        json.try_into().map(Self::Fixed)
    }
}

/// The path in `json`, if it is text that begins as a path does. Other text, such as `$5`, is a value to match.
fn as_path(json: &Json) -> Result<Option<Path>, String> {
    match json.as_str() {
        Some(text) if text.starts_with("$.") || text.starts_with("$[") => {
            text.parse::<Path>().map(Some).map_err(|error| error.to_string())
        }
        _ => Ok(None),
    }
}
