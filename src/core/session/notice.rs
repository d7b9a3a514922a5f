//! The notices with which Claude Code tells its model that a command or a subagent in the background has ended.

use super::open_calls::was_stopped;
use crate::record::Outcome;

/// What each notice begins with.
pub(super) const START: &str = "<task-notification>";

/// One notice.
pub struct Notice<'a>(pub(super) &'a str);

impl<'a> Notice<'a> {
    /// The notices in a message.
    pub fn all_in(message: &'a str) -> impl Iterator<Item = Self> {
        message.split(START).skip(1).map(Self)
    }

    /// The id of the work, which the result of the call that began it also has.
    pub fn task_id(&self) -> &'a str {
        within("task-id", self.0)
    }

    /// The id of the call that began the work.
    pub(super) fn call_id(&self) -> &'a str {
        within("tool-use-id", self.0)
    }

    /// How the work ended. It is `None` if it was stopped from outside, as a server is that has done its job.
    pub fn outcome(&self) -> Option<Outcome> {
        let exit_code = within("summary", self.0).rsplit_once("exit code ").and_then(|(_, code)| code.parse().ok());
        match within("status", self.0) {
            "completed" => Some(Outcome::Ok),
            "failed" if !exit_code.is_some_and(was_stopped) => Some(Outcome::ToolError),
            _ => None,
        }
    }

    /// What it says of the work, with a subagent's answer.
    pub fn report(&self) -> String {
        format!("{}\n{}", within("summary", self.0), within("result", self.0)).trim().to_owned()
    }
}

/// The text between the first `<tag>` and the `</tag>` after it, or an empty one.
pub(super) fn within<'a>(tag: &str, words: &'a str) -> &'a str {
    let rest = words.split_once(&format!("<{tag}>")).map_or("", |(_, rest)| rest);
    rest.split_once(&format!("</{tag}>")).map_or("", |(inner, _)| inner)
}
