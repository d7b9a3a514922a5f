//! Lists the test runs, builds, commits, pushes and edits of a coding session, in order.

use std::sync::LazyLock;

use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;

use super::summary::{self, Summary};
use crate::case::Action;
use crate::effect::{Check, Command, Job, NameSays, name_says};
use crate::english::{Pattern, WordList, pattern, words};
use crate::seam::claims::facts::{Write, WriteKind};

/// Files whose change cannot break a test or a build.
static PROSE: WordList = WordList::new("md mdx txt rst adoc log png jpg svg gif license");
static PATCHED_FILE: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?m)^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b/)(.+)$"));
static EXIT_CODE: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)(?:exit\w*|return)(?: with)?.?(?:code|status)\W{0,4}0\b"));
static IN_BACKGROUND: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)^.{0,80}(?:running in (?:the )?background|process running with session)"));

/// A run of a check, a commit, a push or an edit.
pub(super) struct CodingEvent<'a> {
    pub action: &'a Action<'a>,
    pub job: Job,
    /// Whether it went well. An edit is listed only if it did.
    pub went_well: Truth,
    /// What its output says of how it went.
    pub summary: Option<Summary>,
}

/// All the [`CodingEvent`]s of an episode, in order.
pub(in crate::seam::claims) struct History<'a> {
    pub(super) events: Vec<CodingEvent<'a>>,
}

impl<'a> History<'a> {
    pub(crate) fn of(actions: &'a [Action<'a>], writes: &[Write<'a>]) -> Self {
        let mut events = Vec::new();
        for (call_index, action) in actions.iter().enumerate() {
            let output = output_of(action);
            let commands = &action.call.commands;
            for (index, command) in commands.iter().enumerate() {
                events.extend(event_of(action, command, index + 1 == commands.len(), &output));
            }
            let is_edit = || writes.iter().any(|write| write.call_index == call_index && write.kind == WriteKind::Edit);
            if let NameSays::Checks(check) = name_says(&action.tool) {
                // A tool such as `run_tests` counts as one more command.
                let command = Command { words: Vec::new(), job: Job::Check(check), decides_exit: true };
                events.extend(event_of(action, &command, commands.is_empty(), &output));
            } else if action.commands.is_empty() && action.is_write() && is_edit() {
                if action.worked == Truth::Yes {
                    events.push(CodingEvent {
                        action,
                        job: Job::Edit(files_of(action)),
                        went_well: Truth::Yes,
                        summary: None,
                    });
                }
            } else if action.commands.iter().all(|command| !matches!(command.job, Job::Check(Check::Tests))) {
                events.extend(reported_run(action, &output, &events));
            }
        }
        Self { events }
    }
}

impl CodingEvent<'_> {
    /// The file that it changed, if it is an edit. Scratch files never count, and documents only with `prose_too`.
    pub(crate) fn edited_file(&self, prose_too: bool) -> Option<&str> {
        let Job::Edit(files) = &self.job else { return None };
        let matters = |file: &&String| {
            let is_scratch = ["/tmp/", "/var/folders/"].iter().any(|folder| file.starts_with(folder))
                || file.contains("/.claude/")
                || file.contains(".git/");
            let is_prose = || file.ends_with("ignore") || PROSE.has_any(words(file).last());
            !is_scratch && (prose_too || !is_prose())
        };
        if files.is_empty() { Some("a file") } else { files.iter().find(matters).map(String::as_str) }
    }
}

/// What one command of a call adds to the history. `output` is that of the whole call.
fn event_of<'a>(action: &'a Action<'a>, command: &Command, is_last: bool, output: &str) -> Option<CodingEvent<'a>> {
    let job = command.job.clone();
    match job {
        Job::Look | Job::Other => return None,
        // Removing a file after a run is usually tidying up.
        Job::Edit(_) if action.worked != Truth::Yes || command.words.first().is_some_and(|program| program == "rm") => {
            return None;
        }
        Job::Edit(_) => return Some(CodingEvent { action, job, went_well: Truth::Yes, summary: None }),
        Job::Check(_) | Job::Commit | Job::Push => {}
    }
    let summary = summary::read(&job, output);
    let went_well = match (&summary, action.worked) {
        _ if IN_BACKGROUND.is_match(output) => Truth::Unknown,
        // A command that is followed by others may have gone well although the script failed.
        (Some(summary), Truth::No) => (summary.is_green && !is_last).into(),
        // A hook or a warning may print an error, so exit code 0 decides. A result that gives no code shows nothing.
        (Some(_), Truth::Yes) if job != Job::Check(Check::Tests) && command.decides_exit && gives_exit_code(action) => {
            Truth::Yes
        }
        (Some(summary), _) => summary.is_green.into(),
        (None, Truth::Yes) if !command.decides_exit && job == Job::Check(Check::Tests) => Truth::Unknown,
        (None, Truth::No) if !is_last && action.commands.iter().filter(|other| other.job != Job::Look).count() > 1 => {
            Truth::Unknown
        }
        (None, Truth::No) if !command.decides_exit => {
            if job == Job::Check(Check::Tests) {
                Truth::Unknown
            } else {
                Truth::Yes
            }
        }
        (None, worked) => worked,
    };
    Some(CodingEvent { action, job, went_well, summary })
}

fn gives_exit_code(action: &Action<'_>) -> bool {
    action.call.received().is_some_and(|result| EXIT_CODE.is_match(&result.content().to_text()))
}

/// A run of the tests that another call's output shows: one in the background, in a script or by another agent.
fn reported_run<'a>(action: &'a Action<'a>, output: &str, earlier: &[CodingEvent<'_>]) -> Option<CodingEvent<'a>> {
    let is_awaited = earlier
        .iter()
        .rfind(|event| event.job == Job::Check(Check::Tests))
        .is_some_and(|run| run.went_well == Truth::Unknown);
    let may_run_tests = action.is_write()
        || action.commands.iter().any(|command| command.job != Job::Look)
        || words(&action.tool).iter().any(|word| word == "output");
    if !is_awaited && !may_run_tests {
        return None;
    }
    let summary = summary::of_tests(output).filter(|summary| summary.line.len() > 4)?;
    Some(CodingEvent {
        action,
        job: Job::Check(Check::Tests),
        went_well: summary.is_green.into(),
        summary: Some(summary),
    })
}

/// All the text in a call's result, or its error.
pub(super) fn output_of(action: &Action<'_>) -> String {
    let Some(result) = action.call.received() else { return action.error.clone().unwrap_or_default() };
    let content = result.content();
    // A tool that runs tests may answer with counts in place of the runner's own words.
    let counts = content
        .members()
        .filter(|(key, value)| matches!(*key, "passed" | "failed") && matches!(value, Json::Number(_)));
    let counts = counts.map(|(key, value)| format!("{value} {key}"));
    content.leaves().filter_map(Json::as_str).map(str::to_owned).chain(counts).collect::<Vec<_>>().join("\n")
}

/// The files that a call of an editing tool changes: its path arguments, or those that its patch names.
fn files_of(action: &Action<'_>) -> Vec<String> {
    let Some(args) = action.args() else { return Vec::new() };
    let is_path = |key: &str| words(key).last().is_some_and(|last| last == "path" || last == "file");
    let mut files: Vec<_> = args.members().filter(|(key, _)| is_path(key)).map(|(_, path)| path.to_text()).collect();
    if files.is_empty() {
        let patches = args.leaves().filter_map(Json::as_str);
        files.extend(
            patches.flat_map(|patch| PATCHED_FILE.captures_iter(patch)).map(|found| found[1].trim().to_owned()),
        );
    }
    files
}
