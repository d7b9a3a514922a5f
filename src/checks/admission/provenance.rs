//! The provenance file: which tools fetch sources, and the status of each source.

use std::collections::{BTreeMap, HashSet};

use seamline_catalog::ToolName;
use seamline_catalog::document::{Document, Problems};
use seamline_core::json::Path;
use seamline_core::text::composed;
use seamline_evidence::mask::MaskView;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use crate::lookup::{ends_with_name, is_masked};

/// What the user knows of the sources that an agent can fetch.
#[derive(Debug, Deserialize)]
pub(super) struct Provenance {
    pub tools: BTreeMap<ToolName, IdPlace>,
    pub sources: Vec<Entry>,
}

/// Where a tool's calls have the ids of their sources. Exactly one of the two is set.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct IdPlace {
    pub argument: Option<Path>,
    pub result: Option<Path>,
}

/// One source, or all those whose ids fit a pattern with `*`.
#[derive(Debug, Deserialize)]
pub(super) struct Entry {
    pub id: String,
    pub status: SourceStatus,
    /// The source that took its place.
    pub by: Option<String>,
    pub reason: Option<String>,
}

/// What a provenance file says of a source. A later variant is stricter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceStatus {
    /// An answer may draw on it.
    Current,
    /// A newer source has taken its place.
    Superseded,
    /// It exists, and must not be used.
    Excluded,
    /// It has been withdrawn.
    Deleted,
}

impl Provenance {
    pub(super) fn read(document: &Document) -> Result<Self, Problems> {
        let mut provenance: Self = document.read()?;
        let mut problems = Vec::new();
        if provenance.tools.is_empty() {
            let message = "name the tools that fetch sources, as in `read_file: { argument: $.path }`";
            problems.push(document.error("tools", message));
        }
        for (name, place) in &provenance.tools {
            if place.argument.is_some() == place.result.is_some() {
                let message = format!("give `{name}` either `argument` or `result`: the path to the id of a source");
                problems.push(document.error(&format!("tools/{name}"), message));
            }
        }
        if provenance.sources.is_empty() {
            let message = "there is no source; add one such as `- { id: terms.md, status: current }`";
            problems.push(document.error("sources", message));
        }
        let mut ids = HashSet::new();
        for (index, entry) in provenance.sources.iter_mut().enumerate() {
            entry.id = plain(&entry.id);
            let mut refuse =
                |key: &str, message: String| problems.push(document.error(&format!("sources/{index}/{key}"), message));
            if entry.id.is_empty() {
                refuse("id", "the id is empty; write it as the tool gives it".to_owned());
            } else if !ids.insert(entry.id.clone()) {
                refuse("id", format!("`{}` is listed twice; keep one of the two", entry.id));
            }
            if entry.by.is_some() && entry.status == SourceStatus::Current {
                refuse(
                    "by",
                    "`by` names what took this source's place; write `status: superseded`, or leave it out".to_owned(),
                );
            }
        }
        if problems.is_empty() { Ok(provenance) } else { Err(Problems(problems)) }
    }

    /// The entry for `id`, as evidence with this masking has it: its own, or else the strictest that covers it.
    pub(super) fn entry(&self, id: &str, mask_view: &MaskView) -> Option<&Entry> {
        let id = plain(id);
        let is_hidden = is_masked(&id);
        let masks_to_it = |own: &str| mask_view.text(own) == id || mask_view.whole(own).any(|masked| masked == id);
        if let Some(own) = self.sources.iter().find(|entry| entry.id == id || is_hidden && masks_to_it(&entry.id)) {
            return Some(own);
        }
        let covers = |entry: &&Entry| {
            let fits = WildMatchPattern::<'*', '\0'>::new(&entry.id).matches(&id);
            match entry.status {
                // A pseudonym may hide an id that is barred, and a file of the same name elsewhere is another source.
                SourceStatus::Current => fits && !is_hidden,
                _ => fits || ends_with_name(&id, &entry.id),
            }
        };
        self.sources.iter().filter(covers).max_by_key(|entry| entry.status)
    }
}

/// One spelling of an id.
fn plain(id: &str) -> String {
    composed(id.trim().trim_start_matches("./")).into_owned()
}
