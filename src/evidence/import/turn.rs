//! Reads the turn that a session is ending into records that stay in memory.

use std::path::Path;

use seamline_core::chat::Step;
use seamline_core::session::{Account, Event, gemini_cli};

use super::file::LogFile;
use super::records::Records;
use super::session::Session;
use super::survey::{Found, Source, look_at};
use super::{ImportError, Imported, document, merge};
use crate::mask::{Masked, Masker};

/// The last turn of a session, after all that came before it.
pub struct LastTurn {
    events: Vec<Event>,
    /// The place in `events` of the user's last prompt.
    start: usize,
}

/// The records of a [`LastTurn`].
pub struct TurnRecords {
    /// Those of the earlier turns, and then the turn's own.
    pub records: Vec<Masked>,
    /// The place of the turn's first record.
    pub start: usize,
}

impl LastTurn {
    /// Reads the log of a coding agent at `path`, with those of its subagents.
    pub fn read(path: &Path) -> Result<Self, ImportError> {
        // A pipe could keep the agent waiting for ever.
        if !path.is_file() {
            return Err(ImportError::Input(format!("{}: there is no such file", path.display())));
        }
        let file = LogFile::new(path)?;
        let (mut account, mut events) = (Account::default(), Vec::new());
        match look_at(file.clone())? {
            Found::SessionLog(log) => merge::read(&Session::of(log), &mut account, &mut |event, _| {
                events.push(event);
                Ok(())
            })?,
            Found::Source(Source::GeminiChat(_)) => {
                gemini_cli::read(&document::whole(file.open()?).map_err(|why| file.error(why))?, &mut account);
                events = account.take();
            }
            _ => return Err(file.error("it is no log of Claude Code, Codex or Gemini CLI")),
        }
        events.retain(|event| !matches!(event, Event::Skip(skip) if !skip.may_hide_calls));
        let start = events.iter().rposition(|event| matches!(event, Event::Step(Step::Input(_)))).unwrap_or(0);
        Ok(Self { events, start })
    }

    /// Whether the model was given `words` in this turn.
    pub fn was_told(&self, words: &str) -> bool {
        self.events[self.start..].iter().any(|event| match event {
            Event::Step(Step::Input(told) | Step::Instructions(told)) => {
                told.as_str().is_some_and(|told| told.contains(words))
            }
            _ => false,
        })
    }

    /// Makes `reply` the turn's last words. Returns whether the log had them already.
    pub fn end_with(&mut self, reply: &str) -> bool {
        let replies: Vec<_> = self.events[self.start..].iter().filter_map(reply_in).collect();
        let mut unlogged = reply.trim();
        if replies.last().is_some_and(|last| unlogged.ends_with(last)) {
            return true;
        }
        // Gemini CLI gives all the words of the turn, and the earlier ones must stay before the calls that followed them.
        for earlier in replies {
            unlogged = unlogged.strip_prefix(earlier).unwrap_or(unlogged).trim_start();
        }
        if unlogged.is_empty() {
            return true;
        }
        self.events.push(Event::Step(Step::Output(unlogged.into())));
        false
    }

    /// The masked records. Earlier replies have had their own verdict, so they become context, as they do in a fork.
    /// The last of them stays a reply, since the user's prompt may only agree to what it offered.
    pub fn records(self, masker: &Masker) -> TurnRecords {
        let offer = self.events[..self.start].iter().rposition(|event| reply_in(event).is_some()).unwrap_or(0);
        let as_context = |(place, event)| match event {
            Event::Step(Step::Output(words)) if place < offer => Event::Step(Step::Instructions(words)),
            event => event,
        };
        let events = self.events.into_iter().enumerate().map(as_context).collect();
        let records = Records::new("turn", masker, None, &mut Imported::default()).all(events);
        TurnRecords { records, start: self.start }
    }
}

fn reply_in(event: &Event) -> Option<&str> {
    match event {
        Event::Step(Step::Output(words)) => words.as_str().map(str::trim),
        _ => None,
    }
}
