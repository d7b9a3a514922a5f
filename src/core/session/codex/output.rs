//! Reads how a call ended from the text that Codex gave the model, which has no flag for a failure.

use crate::json::Json;
use crate::record::Outcome;
use crate::script::ScriptOutput;
use crate::session::{member, whole_number};

/// The tools whose output gives an exit code whenever they have run.
const PROCESS_TOOLS: [&str; 5] = ["exec_command", "shell", "shell_command", "local_shell_call", "apply_patch"];
/// How Codex's own errors begin.
const ERRORS: [&str; 9] = [
    "apply_patch verification failed",
    "approval policy is",
    "err: ",
    "exec_command failed",
    "execution error",
    "failed in sandbox",
    "failed to parse function arguments",
    "tool call error",
    "unsupported ",
];

/// How a call of `tool` ended that answered with `output`, or `None` if it goes on in the background.
pub(super) fn outcome(tool: &str, output: &str) -> Option<Outcome> {
    if let Some(script) = ScriptOutput::read(output).filter(|_| tool == crate::script::TOOL) {
        return match script.outcome {
            _ if script.is_running => None,
            outcome => Some(outcome),
        };
    }
    // What follows the first `Output:` is the program's, and may say anything.
    let head = output.split_once("Output:").map_or(output, |(head, _)| head);
    let line_after = |start: &str| head.lines().find_map(|line| line.strip_prefix(start));
    let is_process = PROCESS_TOOLS.contains(&tool);
    if is_process && line_after("Process running with session").is_some() {
        return None;
    }
    let exit_code = match Json::parse(output) {
        Some(wrapped) => whole_number(member(member(&wrapped, "metadata"), "exit_code")),
        None => {
            line_after("Process exited with code ").or(line_after("Exit code: ")).and_then(|code| code.parse().ok())
        }
    };
    let first_line = head.lines().find(|line| !line.starts_with("Wall time")).unwrap_or_default();
    let is_refusal = first_line.contains("rejected by user") || first_line.contains("reject command");
    Some(match exit_code.filter(|_| is_process) {
        Some(0_i64) => Outcome::Ok,
        Some(_) => Outcome::ToolError,
        None if first_line == "aborted" || first_line.starts_with("aborted by user") => Outcome::Cancelled,
        None if is_process && is_refusal => Outcome::Denied,
        None if ERRORS.iter().any(|start| first_line.starts_with(start)) => Outcome::ToolError,
        None if is_process && !output.contains("Success. Updated the following files") => Outcome::Unanswered,
        None => Outcome::Ok,
    })
}
