//! Files that programs write, a record a line: JSON Lines, or CSV under a header.

use std::collections::HashSet;
use std::path::Path;

use seamline_core::json::Json;
use serde_json::value::RawValue;

use super::{Problem, Problems, read_text};

/// The largest file, in bytes.
const MAX_BYTES: u64 = 256 << 20;

/// The records of a file.
pub struct Rows {
    name: String,
    /// The file is CSV, so its values are all text.
    pub is_csv: bool,
    /// The records in order, without blank lines.
    pub rows: Vec<Row>,
}

/// One record.
pub struct Row {
    /// The record's line, from 1.
    pub line: usize,
    /// An object. The cells of a CSV row are all text.
    pub fields: Json,
}

impl Rows {
    /// Reads the file at `path`, as CSV if its name says so.
    pub fn open(path: &Path) -> Result<Self, Problems> {
        let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        let mut file = Self { name: path.display().to_string(), is_csv, rows: Vec::new() };
        let text = read_text(path, MAX_BYTES).map_err(|message| Problem::whole(&file.name, message))?;
        file.rows = if is_csv { file.csv(&text)? } else { file.json_lines(&text)? };
        Ok(file)
    }

    /// An error in the record on `line`.
    pub fn error(&self, line: usize, message: impl Into<String>) -> Problems {
        Problem { line: Some(line), ..Problem::whole(&format!("{}:{line}", self.name), message.into()) }.into()
    }

    /// An error about the file as a whole.
    pub fn whole_error(&self, message: impl Into<String>) -> Problems {
        Problem::whole(&self.name, message.into()).into()
    }

    fn json_lines(&self, text: &str) -> Result<Vec<Row>, Problems> {
        let mut rows = Vec::new();
        for (line, text) in (1..).zip(text.lines()) {
            if text.trim().is_empty() {
                continue;
            }
            match serde_json::from_str::<&RawValue>(text).map(Json::from) {
                Ok(fields @ Json::Object(_)) => rows.push(Row { line, fields }),
                Ok(_) => return Err(self.error(line, "this is not an object; write one JSON object a line")),
                Err(error) => {
                    let message =
                        format!("this is not JSON, at column {}; write one JSON object a line", error.column());
                    return Err(self.error(line, message));
                }
            }
        }
        Ok(rows)
    }

    fn csv(&self, text: &str) -> Result<Vec<Row>, Problems> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes());
        let unreadable = |error: csv::Error| self.whole_error(format!("this is not CSV: {error}"));
        let names = reader.headers().map_err(unreadable)?.clone();
        if names.len() == 1 && names[0].contains([';', '\t']) {
            return Err(self.error(1, "the columns are parted by semicolons or tabs; save it with commas"));
        }
        let mut seen = HashSet::new();
        for name in &names {
            if !name.is_empty() && !seen.insert(name) {
                return Err(self.error(1, format!("two columns are called `{name}`; rename one")));
            }
        }
        // The first column may have an empty heading, as the index that pandas writes does.
        let has_heading = |column: usize| names.get(column).is_some_and(|name| column == 0 || !name.is_empty());
        let mut rows = Vec::new();
        for record in reader.records() {
            let record = record.map_err(unreadable)?;
            let line = record.position().map_or(0, |position| position.line() as usize);
            if record.iter().enumerate().any(|(column, cell)| !cell.is_empty() && !has_heading(column)) {
                return Err(self.error(
                    line,
                    "a cell of this row has no heading; put the header first, and quote cells that hold commas",
                ));
            }
            if record.iter().any(|cell| !cell.is_empty()) {
                rows.push(Row { line, fields: Json::object(names.iter().zip(record.iter().map(Json::from))) });
            }
        }
        Ok(rows)
    }
}

impl Row {
    /// The field called `name` in any case, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Json> {
        let in_another_case = || self.fields.members().find(|(key, _)| key.eq_ignore_ascii_case(name));
        self.fields.get(name).or_else(|| Some(in_another_case()?.1)).filter(|value| **value != Json::Null)
    }

    /// The first of the fields `names` that is neither empty nor false. `names` has spaces between them: `"id key"`.
    pub fn first(&self, names: &str) -> Option<&Json> {
        let is_set = |value: &&Json| **value != Json::Bool(false) && value.as_str() != Some("");
        names.split(' ').find_map(|name| self.get(name).filter(is_set))
    }

    /// The field called `name`, if it is one of the ways to write true or false.
    pub fn flag(&self, name: &str) -> Option<bool> {
        match &*self.get(name)?.to_text().trim().to_lowercase() {
            "true" | "1" | "yes" | "pass" | "passed" => Some(true),
            "false" | "0" | "no" | "fail" | "failed" => Some(false),
            _ => None,
        }
    }
}
