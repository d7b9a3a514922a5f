//! The logs that agents keep of their own sessions, reduced to what was said and called.
//!
//! Each format has a file here, whose reader tells an [`Account`] what it finds. The formats are private and change
//! often, so a reader never fails: it counts what it skips, and says whether that might have been a call.

mod account;
pub mod atif;
mod claude_code;
mod codex;
pub mod gemini_cli;
pub mod inspect;
mod notice;
mod open_calls;

pub use self::account::{Account, Event, Skip, Voice};
pub use self::notice::Notice;
use crate::json::Json;

/// A kind of log that has one JSON value a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum LineFormat {
    ClaudeCode,
    Codex,
    GeminiCli,
}

/// What a log says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    /// The program that wrote the log.
    pub format: LineFormat,
    /// The id of the session, or of the subagent.
    pub id: String,
    /// The id of the session that started it, if it is a subagent's log.
    pub parent: Option<String>,
    /// The session that it goes on from, if the log refers to that history and does not repeat it.
    pub forked_from: Option<ForkPoint>,
}

/// The place in a session at which another was forked from it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ForkPoint {
    /// The id of the session.
    pub id: String,
    /// The ordinal of its first line that the fork does not share.
    pub end: u64,
}

/// Reads the lines of one log, in order.
pub trait LineReader {
    /// When `line` was written, in a form that sorts. It serves to interleave a session with its subagents.
    fn time<'a>(&self, line: &'a Json) -> Option<&'a str> {
        line.get("timestamp")?.as_str()
    }

    /// Whether a line that begins with `start` and cannot be read is known to hold no new call.
    fn is_harmless(&self, _start: &str) -> bool {
        false
    }

    /// Tells `account` what `line` holds.
    fn read(&mut self, line: &Json, account: &mut Account);

    /// Tells `account` what was held back for lines that never came.
    fn finish(&mut self, account: &mut Account);
}

impl Header {
    /// The header that `line` gives, if it is a line by which a log is known. `name` is the file's name without its
    /// extensions, and `folder` is the name of its folder.
    pub fn read(line: &Json, name: &str, folder: &str) -> Option<Self> {
        codex::header(line, name)
            .or_else(|| gemini_cli::header(line, folder))
            .or_else(|| claude_code::header(line, name))
    }
}

impl LineFormat {
    /// A reader for one log of this format.
    pub fn reader(self, voice: Voice) -> Box<dyn LineReader> {
        match self {
            Self::ClaudeCode => Box::new(claude_code::Reader::new(voice)),
            Self::Codex => Box::new(codex::Reader::new(voice)),
            Self::GeminiCli => Box::new(gemini_cli::Reader::new(voice)),
        }
    }
}

impl ForkPoint {
    /// Whether `line`, from the log of the session that was forked, came after the fork.
    pub fn precedes(&self, line: &Json) -> bool {
        whole_number(member(line, "ordinal")).is_some_and(|ordinal: u64| ordinal >= self.end)
    }
}

/// The member `key`, or `null` if there is none.
fn member<'a>(object: &'a Json, key: &str) -> &'a Json {
    object.get(key).unwrap_or(&Json::Null)
}

/// The string under `key`, or an empty one.
fn text<'a>(object: &'a Json, key: &str) -> &'a str {
    member(object, key).as_str().unwrap_or_default()
}

/// The string under `key`, unless it is missing or empty.
fn label(object: &Json, key: &str) -> Option<String> {
    Some(text(object, key)).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn is_set(object: &Json, key: &str) -> bool {
    *member(object, key) == Json::Bool(true)
}

fn whole_number<T: std::str::FromStr>(number: &Json) -> Option<T> {
    number.to_text().parse().ok()
}

/// The words in `content`, which is a string, a block or a list of blocks. Reasoning and media are left out.
fn words_in(content: &Json) -> String {
    match content {
        Json::String(words) => words.clone(),
        Json::Array(blocks) => {
            let pieces: Vec<_> = blocks.iter().map(words_in).filter(|piece| !piece.is_empty()).collect();
            pieces.join("\n")
        }
        block if is_set(block, "thought") => String::new(),
        block => text(block, "text").to_owned(),
    }
}

/// A tool's result. A list of blocks is reduced to its words, since an image is megabytes that no rule reads.
fn without_media(result: &Json) -> Json {
    let is_media =
        |block: &Json| ["image", "audio", "video", "document"].iter().any(|kind| text(block, "type").ends_with(kind));
    let is_block = |block: &Json| is_media(block) || text(block, "type").ends_with("text");
    match result {
        Json::Array(blocks) if !blocks.is_empty() && blocks.iter().all(is_block) => Json::String(words_in(result)),
        _ => result.clone(),
    }
}

#[cfg(test)]
mod tests;
