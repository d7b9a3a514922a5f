//! The Agent Trajectory Interchange Format. A trajectory is one JSON document, which may refer to others.

use std::collections::HashSet;

use super::account::new_call;
use super::{Account, Voice, is_set, label, member, text, without_media, words_in};
use crate::json::Json;
use crate::record::Outcome;

/// How deep subagents may nest.
const MAX_DEPTH: usize = 32;

/// Gives the trajectory in the file that a reference names, if it can be read.
pub type Load<'a> = &'a dyn Fn(&str) -> Option<Json>;

/// The id of `trajectory`, if it has one.
pub fn id(trajectory: &Json) -> Option<String> {
    label(trajectory, "session_id").or_else(|| label(trajectory, "trajectory_id"))
}

/// The files that `trajectory` names as its continuation or as its subagents' trajectories.
pub fn files_named_by(trajectory: &Json) -> Vec<String> {
    let results = member(trajectory, "steps").items().iter().flat_map(results_of);
    let subagents = results.flat_map(|result| member(result, "subagent_trajectory_ref").items());
    let files = subagents.filter_map(|reference| label(reference, "trajectory_path"));
    let embedded = member(trajectory, "subagent_trajectories").items().iter().flat_map(files_named_by);
    files.chain(embedded).chain(label(trajectory, "continued_trajectory_ref")).collect()
}

/// Reads `trajectory` with its subagents and its continuations.
pub fn read(trajectory: &Json, load: Load<'_>, account: &mut Account) {
    let mut reader = Reader { load, account, loaded: HashSet::new(), depth: 0 };
    reader.read_all(trajectory, Voice::Main);
}

struct Reader<'a> {
    load: Load<'a>,
    account: &'a mut Account,
    /// The files that have been read, so that references in a circle end.
    loaded: HashSet<String>,
    depth: usize,
}

impl Reader<'_> {
    fn read_all(&mut self, trajectory: &Json, voice: Voice) {
        if self.depth == MAX_DEPTH {
            return self.account.cannot_read("a subagent that is nested too deep");
        }
        self.depth += 1;
        // The context that the first trajectory was given is all that there is of that history.
        self.read_steps(trajectory, voice, self.depth == 1);
        let mut next = label(trajectory, "continued_trajectory_ref");
        while let Some(continuation) = next.and_then(|path| self.load(&path)) {
            self.read_steps(&continuation, voice, false);
            next = label(&continuation, "continued_trajectory_ref");
        }
        self.depth -= 1;
    }

    fn load(&mut self, path: &str) -> Option<Json> {
        if !self.loaded.insert(path.to_owned()) {
            self.account.skip_repeat();
            return None;
        }
        let trajectory = (self.load)(path).filter(|trajectory| trajectory.get("steps").is_some());
        if trajectory.is_none() {
            self.account.cannot_read("a trajectory that is referred to and cannot be read");
        }
        trajectory
    }

    fn read_steps(&mut self, trajectory: &Json, voice: Voice, keeps_copies: bool) {
        let steps = member(trajectory, "steps").items();
        let references =
            steps.iter().flat_map(results_of).flat_map(|result| member(result, "subagent_trajectory_ref").items());
        let referred_to: HashSet<_> = references.map(|reference| text(reference, "trajectory_id")).collect();
        let mut embedded: Vec<_> = member(trajectory, "subagent_trajectories").items().iter().collect();
        for (step, number) in steps.iter().zip(1..) {
            // Nothing says when a subagent worked that no step refers to, except that it was before the end.
            if number == steps.len() {
                for subagent in
                    embedded.iter().filter(|subagent| !referred_to.contains(text(subagent, "trajectory_id")))
                {
                    self.read_all(subagent, Voice::Subagent);
                }
            }
            match is_set(step, "is_copied_context") {
                true if keeps_copies => self.read_step(step, Voice::Inherited, &mut embedded),
                true => self.account.skip_repeat(),
                false if is_set(member(step, "extra"), "is_sidechain") => {
                    self.read_step(step, Voice::Subagent, &mut embedded);
                }
                false => self.read_step(step, voice, &mut embedded),
            }
        }
    }

    fn read_step(&mut self, step: &Json, voice: Voice, embedded: &mut Vec<&Json>) {
        let words = words_in(member(step, "message"));
        match text(step, "source") {
            "agent" => self.account.reply(voice, &words),
            "user" => self.account.prompt(voice, &words),
            "system" => self.account.context(voice, &words),
            source => self.account.skip_unknown(source, member(step, "message")),
        }
        let calls = member(step, "tool_calls").items();
        let mut numbers = Vec::new();
        for call in calls {
            let call = new_call(label(call, "tool_call_id"), text(call, "function_name"), member(call, "arguments"));
            numbers.push(self.account.call(voice, call));
        }
        for reference in results_of(step).iter().flat_map(|result| member(result, "subagent_trajectory_ref").items()) {
            self.read_subagent(reference, embedded);
        }
        self.read_results(step, &numbers, voice);
    }

    fn read_subagent(&mut self, reference: &Json, embedded: &mut Vec<&Json>) {
        let id = label(reference, "trajectory_id");
        let index = embedded.iter().position(|subagent| id.is_some() && label(subagent, "trajectory_id") == id);
        match (index, label(reference, "trajectory_path")) {
            (Some(index), _) => self.read_all(embedded.remove(index), Voice::Subagent),
            (None, Some(path)) => {
                if let Some(subagent) = self.load(&path) {
                    self.read_all(&subagent, Voice::Subagent);
                }
            }
            (None, None) => self.account.cannot_read("a trajectory that is referred to and cannot be read"),
        }
    }

    /// Answers the calls of `step`, which have these `numbers`.
    fn read_results(&mut self, step: &Json, numbers: &[u64], voice: Voice) {
        let calls = member(step, "tool_calls").items();
        let mut waiting: Vec<_> = calls.iter().zip(numbers).collect();
        let mut unclaimed = Vec::new();
        let mut answers = Vec::new();
        for result in results_of(step) {
            let id = label(result, "source_call_id");
            match waiting.iter().position(|(call, _)| id.is_some() && label(call, "tool_call_id") == id) {
                Some(index) => answers.push((waiting.remove(index), result)),
                None if id.is_some() => self.account.cannot_read("a result whose call is not in the log"),
                None => unclaimed.push(result),
            }
        }
        // A terminal gives one observation for all the commands of a step.
        let is_shared = unclaimed.len() == 1;
        for (index, call) in waiting.iter().enumerate() {
            answers.extend(unclaimed.get(if is_shared { 0 } else { index }).map(|result| (*call, *result)));
        }
        for ((call, number), result) in answers {
            let marks_step = calls.len() == 1 && is_failure(step);
            let outcome =
                if marks_step || is_failure(call) || is_failure(result) { Outcome::ToolError } else { Outcome::Ok };
            self.account.result(*number, without_media(member(result, "content")), outcome);
        }
        for result in unclaimed.iter().skip(waiting.len()) {
            let words = words_in(member(result, "content"));
            if text(step, "source") == "agent" && calls.is_empty() && !words.is_empty() {
                self.account.cannot_read("an observation of an action that is not written as a call");
            }
            self.account.context(voice, &words);
        }
    }
}

fn results_of(step: &Json) -> &[Json] {
    member(member(step, "observation"), "results").items()
}

/// The format has no field for a failure, so those who write it put one in `extra`.
fn is_failure(part: &Json) -> bool {
    let extra = member(part, "extra");
    is_set(extra, "tool_result_is_error") || Outcome::marked_on(extra) == Outcome::ToolError
}
