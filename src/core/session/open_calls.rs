//! Pairs the results in one log with their calls, by id.

use std::collections::{BTreeMap, HashSet};

use super::account::hash;
use super::{Account, Voice};
use crate::json::Json;
use crate::record::Outcome;
use crate::reported::ReportedCall;

/// The calls of one log that wait for a result.
#[derive(Default)]
pub(super) struct OpenCalls {
    open: BTreeMap<String, OpenCall>,
    /// A hash of the id of every call so far, open or not.
    known: HashSet<u64>,
}

struct OpenCall {
    number: u64,
    tool: String,
    /// The answer that the work has begun and goes on in the background.
    started: Option<Json>,
}

impl OpenCalls {
    /// Adds `call` to the account, unless it is a copy of one that is there.
    pub(super) fn add(&mut self, voice: Voice, call: ReportedCall, account: &mut Account) {
        self.add_with(Account::call, voice, call, account);
    }

    /// The same for a script or a subagent whose own calls will be added too.
    pub(super) fn add_outer(&mut self, voice: Voice, call: ReportedCall, account: &mut Account) {
        self.add_with(Account::outer, voice, call, account);
    }

    fn add_with(
        &mut self,
        add: fn(&mut Account, Voice, ReportedCall) -> u64,
        voice: Voice,
        mut call: ReportedCall,
        account: &mut Account,
    ) {
        let id = call.id.clone().unwrap_or_default();
        self.known.insert(hash(&id));
        if voice == Voice::Subagent && account.has_call(&call) {
            return account.skip_repeat();
        }
        self.leave_running(&id, account);
        let (tool, result, outcome) = (call.tool.clone(), call.result.take(), call.outcome);
        let number = add(account, voice, call);
        match result {
            Some(content) => account.result(number, content, outcome),
            None => drop(self.open.insert(id, OpenCall { number, tool, started: None })),
        }
    }

    /// Whether the log has had a call with this id.
    pub(super) fn knows(&self, id: &str) -> bool {
        self.known.contains(&hash(id))
    }

    /// The tool of the call with this id, if it is open.
    pub(super) fn tool(&self, id: &str) -> Option<&str> {
        self.open.get(id).map(|call| call.tool.as_str())
    }

    /// Whether the call with this id goes on in the background.
    pub(super) fn is_running(&self, id: &str) -> bool {
        self.open.get(id).is_some_and(|call| call.started.is_some())
    }

    /// Gives a call its last result.
    pub(super) fn close(&mut self, id: &str, content: Json, outcome: Outcome, account: &mut Account) {
        match self.open.remove(id) {
            Some(call) => account.result(call.number, content, outcome),
            None if self.knows(id) => account.skip_repeat(),
            None => account.cannot_read("a result whose call is not in the log"),
        }
    }

    /// Holds back the answer that a call goes on in the background, since a later line may say how it ended.
    pub(super) fn start(&mut self, id: &str, content: Json, account: &mut Account) {
        match self.open.get_mut(id) {
            Some(call) => call.started = Some(content),
            None => self.close(id, content, Outcome::Ok, account),
        }
    }

    /// Lets the answer that a call has begun stand as its result, as it does for a server that never ends by itself.
    pub(super) fn leave_running(&mut self, id: &str, account: &mut Account) {
        if let Some(started) = self.open.get_mut(id).and_then(|call| call.started.take()) {
            self.close(id, started, Outcome::Ok, account);
        }
    }

    /// Ends the log. A call that has had no answer at all stays unanswered.
    pub(super) fn finish(&mut self, account: &mut Account) {
        for call in std::mem::take(&mut self.open).into_values() {
            if let Some(started) = call.started {
                account.result(call.number, started, Outcome::Ok);
            }
        }
    }
}

/// Whether a process with this exit code was stopped from outside, which says nothing of its work.
pub(super) fn was_stopped(exit_code: i64) -> bool {
    // A shell reports SIGINT, SIGKILL and SIGTERM as 128 plus their numbers.
    matches!(exit_code, ..0 | 130 | 137 | 143)
}
