//! Reads the logs of a session side by side, so that a subagent's calls come where they happened.

use seamline_core::json::Json;
use seamline_core::session::{Account, ForkPoint, LineReader, Voice};

use super::file::{Line, Lines};
use super::session::{Family, Session, SessionLog};
use super::{ImportError, Place, Sink};

/// Tells `account` all that `session` holds, and passes each event on to `sink` as soon as it is found.
pub(super) fn read(session: &Session, account: &mut Account, sink: Sink<'_>) -> Result<(), ImportError> {
    let place = Place { path: &session.own.main.file.path, line: None };
    if session.lacks_history {
        account.cannot_read("the history of a fork, whose first log was not found");
        place.pass_on(account, sink)?;
    }
    for (family, end) in &session.ancestors {
        read_family(family, Some(end), account, sink)?;
    }
    read_family(&session.own, None, account, sink)?;

    let families = session.ancestors.iter().map(|(family, _)| family).chain([&session.own]);
    let found: Vec<_> = families.flat_map(|family| &family.subagents).map(|log| &log.header.id).collect();
    for _ in 0..account.subagents().iter().filter(|id| !found.contains(id)).count() {
        account.cannot_read("a subagent whose log was not found");
    }
    place.pass_on(account, sink)
}

/// Reads `family` to its end, or as the history of a fork up to `fork`.
fn read_family(
    family: &Family,
    fork: Option<&ForkPoint>,
    account: &mut Account,
    sink: Sink<'_>,
) -> Result<(), ImportError> {
    let voice = if fork.is_some() { Voice::Inherited } else { Voice::Main };
    let mut open = vec![Cursor::new(&family.main, voice)?];
    // A session may have had hundreds of subagents, so each log is open only while its subagent was at work.
    let mut waiting = family.subagents.iter().peekable();
    loop {
        let earliest = (0..open.len()).min_by_key(|&index| &open[index].time);
        if let Some(log) = waiting.next_if(|log| earliest.is_none_or(|index| log.start < open[index].time)) {
            open.push(Cursor::new(log, Voice::Subagent)?);
            continue;
        }
        let Some(index) = earliest else { return Ok(()) };
        let cursor = &mut open[index];
        let is_past_fork = |line| fork.is_some_and(|fork| fork.precedes(line));
        if std::ptr::eq(cursor.log, &family.main) && fork.is_some() && cursor.peek().is_none_or(is_past_fork) {
            return open.into_iter().try_for_each(|cursor| cursor.finish(account, sink));
        }
        if !cursor.advance(account, sink)? {
            open.remove(index).finish(account, sink)?;
        }
    }
}

/// A log that is being read.
struct Cursor<'a> {
    log: &'a SessionLog,
    lines: Lines<'a>,
    reader: Box<dyn LineReader>,
    /// The line that is up next.
    next: Next,
    /// When that line, or the latest before it that says so, was written.
    time: String,
}

enum Next {
    /// No line has been fetched yet.
    Start,
    Line(Json),
    End,
}

impl<'a> Cursor<'a> {
    fn new(log: &'a SessionLog, voice: Voice) -> Result<Self, ImportError> {
        let reader = log.header.format.reader(voice);
        Ok(Self { log, lines: log.file.lines()?, reader, next: Next::Start, time: log.start.clone() })
    }

    /// The line that is up next. It is `null` before the first, and `None` after the last.
    fn peek(&self) -> Option<&Json> {
        match &self.next {
            Next::Start => Some(&Json::Null),
            Next::Line(line) => Some(line),
            Next::End => None,
        }
    }

    /// Reads the line that is up next, and fetches the one after it. Returns false if there was none to read.
    fn advance(&mut self, account: &mut Account, sink: Sink<'_>) -> Result<bool, ImportError> {
        match std::mem::replace(&mut self.next, Next::End) {
            Next::Start => {}
            Next::Line(line) => self.reader.read(&line, account),
            Next::End => return Ok(false),
        }
        loop {
            Place { path: &self.log.file.path, line: Some(self.lines.number()) }.pass_on(account, sink)?;
            let parsed = match self.lines.next()? {
                None => return Ok(true),
                Some(Line::Whole(text)) => Json::parse(text),
                Some(Line::NotText) => None,
                Some(Line::TooLong(start)) => {
                    let what = format!("a line of more than {} MiB", Line::MAX_BYTES >> 20);
                    if self.reader.is_harmless(&start) {
                        account.skip(&what)
                    } else {
                        account.cannot_read(&what)
                    }
                    continue;
                }
            };
            match parsed {
                Some(line @ Json::Object(_)) => {
                    if let Some(time) = self.reader.time(&line) {
                        time.clone_into(&mut self.time);
                    }
                    self.next = Next::Line(line);
                    return Ok(true);
                }
                // Nothing follows it, so it cannot bear on anything that is imported.
                _ if self.lines.is_torn() => account.skip("a last line that is still being written"),
                _ => account.cannot_read("a line that is not a JSON object"),
            }
        }
    }

    fn finish(mut self, account: &mut Account, sink: Sink<'_>) -> Result<(), ImportError> {
        self.reader.finish(account);
        Place { path: &self.log.file.path, line: None }.pass_on(account, sink)
    }
}
