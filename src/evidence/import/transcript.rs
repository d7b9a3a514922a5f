//! Transcripts that users write themselves: one object a line, with an id and chat messages.

use regex::Regex;
use seamline_core::chat;
use seamline_core::chat::Step;
use seamline_core::json::Json;
use seamline_core::record::{Begin, Body, End};

use super::file::{Line, LogFile};
use super::records::Records;
use super::{ImportError, Imported};
use crate::mask::{Masked, Masker};

const SHAPE: &str = concat!(
    r#"write one {"id", "scenario", "messages"} object a line, "#,
    "or give a log of Claude Code, Codex, Gemini CLI, ATIF or Inspect AI"
);

/// One episode as its agent tells it.
pub struct Transcript {
    /// The episode's id.
    pub id: String,
    scenario: Option<String>,
    steps: Vec<Step>,
}

impl Transcript {
    /// Reads one line. The error ends with a remedy.
    pub fn parse(text: &str) -> Result<Self, String> {
        let json: Json = serde_json::from_str(text)
            .map_err(|error| format!("this is not JSON at column {}; {SHAPE}", error.column()))?;
        let name =
            |key| json.get(key).filter(|name| matches!(name, Json::String(_) | Json::Number(_))).map(Json::to_text);
        let Some(Json::Array(messages)) = json.get("messages") else {
            return Err(format!("there is no `messages` list; {SHAPE}"));
        };
        let id = name("id").filter(|id| !id.is_empty()).ok_or_else(|| format!("there is no `id`; {SHAPE}"))?;
        let steps = chat::read(messages).map_err(|unreadable| unreadable.to_string())?;
        Ok(Self { id, scenario: name("scenario"), steps })
    }

    /// The episode as masked records, which are also counted in `imported`. A result whose text matches `failure` is
    /// a failed call.
    pub fn records(&self, masker: &Masker, failure: Option<&Regex>, imported: &mut Imported) -> Vec<Masked> {
        let mut records = Records::new(&self.id, masker, failure, imported);
        let mut all = vec![records.mask(Body::Begin(Begin { scenario: self.scenario.clone(), ..Begin::default() }))];
        all.extend(self.steps.iter().map(|step| records.step(step)));
        all.push(records.mask(Body::End(End::default())));
        all
    }
}

/// Gives `take` each transcript in `file`, with the number of its line.
pub(super) fn read(
    file: &LogFile,
    mut take: impl FnMut(Transcript, usize) -> Result<(), ImportError>,
) -> Result<(), ImportError> {
    let mut lines = file.lines()?;
    let mut is_empty = true;
    while let Some(line) = lines.next()? {
        let transcript = match line {
            Line::Whole(text) => Transcript::parse(text),
            Line::NotText => return Err(file.error("it is not UTF-8 text; save it as UTF-8")),
            Line::TooLong(_) => Err(format!("the line is longer than {} MiB; {SHAPE}", Line::MAX_BYTES >> 20)),
        };
        take(transcript.map_err(|why| file.error_at(lines.number(), why))?, lines.number())?;
        is_empty = false;
    }
    if is_empty { Err(file.error("it is empty; write one transcript a line")) } else { Ok(()) }
}
