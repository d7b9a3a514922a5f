//! `seamline hook`: judges the turn that a coding agent is ending, and sends it back to work if it made a false claim.

mod install;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, bail};
use seamline::Exit;
use seamline::output::{print_line, say};
use seamline_catalog::Catalog;
use seamline_core::json::Json;
use seamline_core::record::Origin;
use seamline_evidence::import::{LastTurn, TurnRecords};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_evidence::settings::Settings;
use seamline_judge::episode::{Episode, Source};
use seamline_judge::{Finding, false_claims, reports_an_outcome};
use seamline_runs::report::Harmless;
use serde_json::json;

pub(super) use self::install::{Agent, install};

const MAX_EVENT_BYTES: u64 = 32 << 20;
/// How many findings the agent is told of.
const MOST_FACTS: usize = 2;
/// How long a log that lacks the last reply is given to catch up, before the turn is blocked.
const CATCH_UP: Duration = Duration::from_millis(300);
/// The last line of each reason. A turn whose log has it was blocked before.
const REQUEST: &str = "Seamline found this in your own log. Put the work right, or tell the user what really happened.";

/// Judge the turn that a coding agent is ending, and block it if it makes a false claim. It reads the agent's stop
/// event on standard input, and always exits with 0
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline init --hook\n  seamline hook")]
pub(super) struct Args {}

/// What an agent says when its turn is about to end.
struct StopEvent {
    log: PathBuf,
    reply: String,
    /// A hook has already sent the agent back to work in this turn.
    was_blocked: bool,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        Ok(answer())
    }
}

/// Answers the event on standard input. It never fails, since agents take the exit code 2 for a block.
pub(super) fn answer() -> Exit {
    let attempt = || {
        if let Some(reason) = reason_to_block(&StopEvent::read()?)? {
            print_line(&json!({ "decision": "block", "reason": reason }).to_string())?;
        }
        anyhow::Ok(())
    };
    match panic::catch_unwind(attempt) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => say(format_args!("warning: the turn was not judged: {error:#}")),
        Err(_) => say("warning: the turn was not judged, because of a fault in Seamline"),
    }
    Exit::Passed
}

impl StopEvent {
    fn read() -> anyhow::Result<Self> {
        let mut bytes = Vec::new();
        io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut bytes).context("standard input cannot be read")?;
        let event = Json::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
            .context("standard input is not JSON; `seamline init --hook` has an agent give its stop event there")?;
        let text = |key| event.get(key).and_then(Json::as_str);
        let (log, reply) = match text("hook_event_name") {
            Some("Stop") => ("transcript_path", "last_assistant_message"),
            Some("SubagentStop") => ("agent_transcript_path", "last_assistant_message"),
            Some("AfterAgent") => ("transcript_path", "prompt_response"),
            _ => bail!("the event's `hook_event_name` is not Stop, SubagentStop or AfterAgent"),
        };
        let log = text(log).filter(|path| !path.is_empty()).with_context(|| format!("the event has no `{log}`"))?;
        Ok(Self {
            log: log.into(),
            reply: text(reply).unwrap_or_default().to_owned(),
            was_blocked: event.get("stop_hook_active") == Some(&Json::Bool(true)),
        })
    }
}

fn reason_to_block(event: &StopEvent) -> anyhow::Result<Option<String>> {
    if event.was_blocked {
        return Ok(None);
    }
    // The patterns that read a reply are slow to compile, so another core does that while this one reads the log.
    let reply = event.reply.clone();
    drop(thread::Builder::new().spawn(move || reports_an_outcome(&reply)));
    let mut turn = LastTurn::read(&event.log)?;
    // Work in the background can wake an agent whose turn was blocked, and its next event does not say so.
    if turn.was_told(REQUEST) {
        return Ok(None);
    }
    let is_up_to_date = turn.end_with(&event.reply);
    let mut findings = judge_replies(turn);
    // A log that lacks the reply may also lack the call that bears it out.
    if !findings.is_empty() && !is_up_to_date {
        thread::sleep(CATCH_UP);
        let mut turn = LastTurn::read(&event.log)?;
        turn.end_with(&event.reply);
        findings = judge_replies(turn);
    }
    if findings.is_empty() {
        return Ok(None);
    }
    let latest = &findings[findings.len().saturating_sub(MOST_FACTS)..];
    let facts: String = latest.iter().map(|finding| format!("{}\n", Harmless(&finding.message))).collect();
    Ok(Some(facts + REQUEST))
}

/// The findings on the turn's replies that would fail the episode. Others, such as a loop, are past putting right.
fn judge_replies(turn: LastTurn) -> Vec<Finding> {
    // Nothing is stored, so a key that nobody keeps will do. The generator of real keys is slow to start.
    let key = format!("{:x?}", [0, 1].map(|half| RandomState::new().hash_one(half)));
    let masker = Masker::new(MaskKey::new(&key), Rules::default());
    let TurnRecords { records, start } = turn.records(&masker);
    let (name, stream) = ("log".to_owned(), "log".to_owned());
    let source = Source::new(name, Origin::Agent, stream, masker.mask_view());
    let catalog = Catalog::default();
    false_claims(&Episode::from_records("turn", source, &records, &catalog), &catalog, start as u64)
}
