//! Pins of tool definitions, and what has changed since they were taken.

mod check;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use aws_lc_rs::digest::{SHA256, digest};
use seamline_core::json::{Json, Number};
use seamline_evidence::mask::{MaskView, pseudonym};
use seamline_judge::Status;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

pub use self::check::{PinCheck, recorded_listings};
use crate::Error;

/// A file of pins.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pins {
    /// The client configuration that they were taken from, in a file that another program wrote.
    #[serde(default, skip_serializing)]
    pub config: Option<Json>,
    /// The pins, by server and then by tool.
    pub servers: BTreeMap<String, Listing>,
}

/// The tools of one server, by name.
pub type Listing = BTreeMap<String, Pin>;

/// By server: each listing that it gave, or why it gave none.
pub type ServerListings = BTreeMap<String, Result<Vec<Listing>, String>>;

/// The fingerprint of one tool's definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// The SHA-256 of its name, description and input schema.
    pub pin: String,
    #[serde(default)]
    description: String,
    /// The SHA-256 of its whole definition. Another program's file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
    /// The key whose pseudonyms went into the digests, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    mask_key: Option<String>,
    /// The definition, for showing a diff. A masked value is replaced by its label, such as `[EMAIL]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    definition: Option<Json>,
}

/// What servers list now, against their pins.
#[derive(Debug, Serialize)]
pub struct PinComparison {
    /// The status of the worst change. With no tool to compare, it is "not evaluated".
    pub status: Status,
    /// How many definitions are as they were pinned.
    pub unchanged: usize,
    /// The tools that are not as they were pinned.
    pub changes: Vec<Change>,
    /// What could not be compared.
    pub not_tested: BTreeSet<String>,
}

/// A tool that is not as it was pinned.
#[derive(Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Change {
    pub server: String,
    pub tool: String,
    pub change: ChangeKind,
    /// A unified diff of the definitions, or else a reason.
    pub diff: String,
}

/// How a tool differs from its pin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Its definition has changed.
    Changed,
    /// It has no pin.
    Added,
    /// It is no longer listed. That gives an agent nothing new, so it fails nothing.
    Removed,
    /// It could not be compared.
    Unverified,
}

impl Pin {
    /// The pins of the definitions in `tools`. `mask_key` names the key that masked them, if they come from evidence.
    pub fn all(tools: &[Json], mask_key: Option<&str>) -> Listing {
        let mut listing = Listing::new();
        for tool in tools {
            let mut name = tool.get("name").map(Json::to_text).unwrap_or_default();
            // A second tool of the same name must not hide behind the first.
            while listing.contains_key(&name) {
                name += " (again)";
            }
            listing.insert(name, Self::of(tool, mask_key));
        }
        listing
    }

    fn of(tool: &Json, mask_key: Option<&str>) -> Self {
        let description = tool.get("description").and_then(Json::as_str).unwrap_or_default().trim();
        let schema = tool.get("inputSchema").filter(|schema| **schema != Json::Null).cloned();
        let name = tool.get("name").cloned().unwrap_or(Json::Null);
        let core = Json::object([
            ("description", description.into()),
            ("name", name),
            ("schema", schema.unwrap_or(Json::object([]))),
        ]);
        let masked = match mask_key {
            Some(_) => tool.to_string(),
            None => MaskView::default().value(&["tools"], tool).to_string(),
        };
        let mut labelled = masked.clone();
        for found in pseudonym::find(&masked) {
            labelled = labelled.replace(&masked[found.range], &format!("[{}]", found.label));
        }
        let definition = Json::parse(&labelled).map(|definition| with_canonical_numbers(&definition));
        let masked_description = definition.as_ref().and_then(|definition| definition.get("description")?.as_str());
        Self {
            pin: sha256(&ascii(&core.to_string())),
            description: masked_description.unwrap_or_default().trim().to_owned(),
            digest: Some(sha256(&with_canonical_numbers(tool).to_string())),
            mask_key: if labelled == masked { None } else { mask_key.map(str::to_owned) },
            definition,
        }
    }

    /// How `now` differs from this pin, with a diff or a reason. `None` if it does not.
    fn change(&self, now: &Self) -> Option<(ChangeKind, String)> {
        // A pin that another program wrote covers only the name, the description and the input schema.
        let is_whole = self.digest.is_some();
        let is_same = if is_whole { self.digest == now.digest } else { self.pin == now.pin };
        if is_same {
            return None;
        }
        let diff = if is_whole { diff(&self.shown(), &now.shown()) } else { diff(&self.description, &now.description) };
        Some(if !diff.is_empty() && (is_whole || now.mask_key.is_none()) {
            (ChangeKind::Changed, diff)
        } else if self.mask_key != now.mask_key {
            (ChangeKind::Unverified, "it holds masked values, and was pinned under another key or none".into())
        } else if is_whole {
            (ChangeKind::Changed, "a value that masking hides has changed".into())
        } else {
            (ChangeKind::Changed, "its input schema has changed".into())
        })
    }

    fn shown(&self) -> String {
        serde_json::to_string_pretty(&self.definition).unwrap_or_default()
    }
}

impl Pins {
    /// Replaces the pins of `servers`, keeps those of other servers, and returns how many tools it pinned.
    pub fn update(&mut self, servers: ServerListings) -> Result<usize, Error> {
        let mut tools = 0;
        for (name, listings) in servers {
            let listings = listings
                .map_err(|why| Error::Unusable(format!("nothing was saved, as `{name}` gave no tools: {why}")))?;
            let Ok([listing]) = <[Listing; 1]>::try_from(listings) else {
                return Err(Error::Unusable(format!(
                    "nothing was saved, as the tools of `{name}` changed within the evidence; pin the server itself"
                )));
            };
            tools += listing.len();
            self.servers.insert(name, listing);
        }
        if tools == 0 {
            return Err(Error::unusable(
                "no tool was listed, so nothing was saved; evidence has tools only if the agent asked for them",
            ));
        }
        Ok(tools)
    }

    /// Compares every listing of each server. The error of a server says why it gave none.
    pub fn compare(&self, servers: &ServerListings) -> PinComparison {
        let mut unchanged = 0;
        let mut changes = Vec::new();
        let mut not_tested = BTreeSet::new();
        let mut note = |server: &str, tool: &str, (change, diff)| {
            let change = Change { server: server.to_owned(), tool: tool.to_owned(), change, diff };
            if !changes.contains(&change) {
                changes.push(change);
            }
        };
        let none = Listing::new();
        for (server, listings) in servers {
            let pinned = self.servers.get(server).unwrap_or(&none);
            if let Err(why) = listings {
                note(server, "*", (ChangeKind::Unverified, why.clone()));
            }
            for listing in listings.iter().flatten() {
                for (tool, now) in listing {
                    match pinned.get(tool).map(|pin| pin.change(now)) {
                        Some(None) => unchanged += 1,
                        Some(Some(change)) => note(server, tool, change),
                        None => note(server, tool, (ChangeKind::Added, diff("", &now.shown()))),
                    }
                }
                for tool in pinned.keys().filter(|tool| !listing.contains_key(*tool)) {
                    note(server, tool, (ChangeKind::Removed, String::new()));
                }
            }
            if pinned.values().any(|pin| pin.digest.is_none()) {
                not_tested
                    .insert("titles, annotations and output schemas: the pins lack them; save them again".to_owned());
            }
        }
        let absent = self.servers.keys().filter(|server| !servers.contains_key(*server));
        not_tested.extend(absent.map(|server| format!("the server `{server}`: it was not asked")));
        let least = if unchanged > 0 { Status::Passed } else { Status::NotEvaluated };
        PinComparison {
            status: changes.iter().map(|change| change.change.status()).fold(least, Status::max),
            unchanged,
            changes,
            not_tested,
        }
    }
}

impl ChangeKind {
    /// The status that this change gives the check.
    pub fn status(self) -> Status {
        match self {
            Self::Changed | Self::Added => Status::Failed,
            Self::Unverified => Status::NotEvaluated,
            Self::Removed => Status::Passed,
        }
    }
}

fn diff(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| text.lines().map(|line| format!("{line}\n")).collect::<String>());
    TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).to_string()
}

/// `value` with one spelling for each number, so that `1.0` and `1` have the same digest.
fn with_canonical_numbers(value: &Json) -> Json {
    match value {
        Json::Number(number) => Number::parse(&number.canonical()).map_or_else(|| value.clone(), Json::Number),
        Json::Array(items) => Json::Array(items.iter().map(with_canonical_numbers).collect()),
        Json::Object(_) => Json::object(value.members().map(|(key, member)| (key, with_canonical_numbers(member)))),
        _ => value.clone(),
    }
}

/// JSON text with all but ASCII escaped, as Python writes it.
pub(super) fn ascii(json: &str) -> String {
    let mut text = String::new();
    for unit in json.encode_utf16() {
        let _ = match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => text.write_char(byte.into()),
            _ => write!(text, "\\u{unit:04x}"),
        };
    }
    text
}

fn sha256(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}
