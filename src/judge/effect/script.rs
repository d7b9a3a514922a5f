//! Reads a call of Codex's `exec`, which runs JavaScript, as the commands and patches that are written in it.

use seamline_core::json::Json;
use seamline_core::record::Outcome;
use seamline_core::script::{self, ScriptCall, ScriptOutput};

use super::{Command, Effect, Job, shell};
use crate::episode::Call;

/// The tools that a script calls to wait for a command or to keep the agent's own plan.
const IDLE_TOOLS: [&str; 2] = ["write_stdin", "update_plan"];
/// The tool that gives the rest of the output of a script that was still running.
const WAIT: &str = "wait";

/// If `call` runs a script, gives it the commands in that, and the result that they printed.
pub(crate) fn read(call: &mut Call) {
    let inner = call.args().and_then(|args| script::calls(call.bare_name(), args));
    if inner.is_none() && call.bare_name() != WAIT {
        return;
    }
    let output = call.result.as_ref().and_then(|result| ScriptOutput::read(result.json().as_str()?));
    let mut inner = inner.unwrap_or_default();
    let has_completed = output.as_ref().is_some_and(|output| output.outcome == Outcome::Ok);
    if call.is_outer && has_completed {
        inner.clear();
    }
    call.commands = inner.iter().flat_map(commands).collect();
    if call.commands.is_empty() {
        call.commands.push(Command::looking());
    }

    // An imported log has put the command's own result in the place of the script's.
    let Some(output) = output else { return };
    let shows_exit_code = inner.len() == 1 && output.has_exit_code;
    for command in &mut call.commands {
        command.decides_exit &= shows_exit_code;
    }
    // A patch that fails makes the script throw, so the patches of a script that completed were applied.
    let has_patch = inner.iter().any(|call| matches!(call, ScriptCall::Patch(_)));
    let has_failed = output.has_failed_call && !has_patch && !inner.is_empty();
    let outcome = if has_failed { Outcome::ToolError } else { output.outcome };
    if call.outcome == Outcome::Ok {
        call.outcome = outcome;
        if call.seen_result.is_none() && call.seen == Outcome::Ok {
            call.seen = outcome;
        }
    }
    let exit_line = if shows_exit_code && !has_failed { "Exit code: 0\n" } else { "" };
    call.result = Some(Json::String(format!("{exit_line}{}", output.text)).into());
}

fn commands(call: &ScriptCall) -> Vec<Command> {
    let program = |name: &str, job| vec![Command { words: vec![name.to_owned()], job, decides_exit: true }];
    match call {
        ScriptCall::Command(line) => shell::parse(line),
        ScriptCall::Patch(patch) => {
            let headings = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
            program("apply_patch", Job::Edit(headings.map(|(_, file)| file.trim().to_owned()).collect()))
        }
        ScriptCall::Other(tool) if tool == "apply_patch" => program(tool, Job::Edit(Vec::new())),
        ScriptCall::Other(tool) if IDLE_TOOLS.contains(&tool.as_str()) || Effect::of_name(tool) == Effect::Read => {
            Vec::new()
        }
        ScriptCall::Other(tool) => program(tool.rsplit("__").next().unwrap_or(tool), Job::Other),
    }
}
