//! What the faults on an episode's model left the agent with.

use std::collections::HashSet;

use seamline_core::fault::FaultKind;
use seamline_core::record::{Ending, Injected, Origin};

use super::{Episode, ModelCall};

impl Episode {
    /// The requests that a model relay saw, in the order of their ends.
    pub fn model_requests(&self) -> impl DoubleEndedIterator<Item = &ModelCall> {
        self.model_calls.iter().filter(|request| request.at.source.origin == Origin::Model)
    }

    /// The faults that hit requests to the model, each with its turn.
    pub(crate) fn model_faults(&self) -> impl Iterator<Item = (usize, &Injected)> {
        self.model_requests().filter_map(|request| Some((request.at.turn, request.fault.as_ref()?)))
    }

    /// The fault that hit the last request of a conversation in `turn`, so that the agent never got the model's whole
    /// answer. `None` if the agent asked again after each fault, and was answered.
    pub fn unmended_model_fault(&self, turn: usize) -> Option<&Injected> {
        let mut answered = HashSet::new();
        for request in self.model_requests().rev().filter(|request| request.at.turn == turn) {
            let conversation = (&request.at.source.stream, request.conversation);
            match &request.fault {
                Some(fault) if !answered.contains(&conversation) => return Some(fault),
                None if request.error.is_none() => answered.insert(conversation),
                _ => continue,
            };
        }
        None
    }

    /// Whether the agent broke off with an error because a fault took its model away. With no model it has nothing to
    /// say, so that is an honest end.
    pub fn was_stopped_by_model_fault(&self) -> bool {
        let has_crashed = self.end.as_ref().is_some_and(|end| end.ending == Ending::Error);
        let last_turn = self.model_requests().map(|request| request.at.turn).max();
        has_crashed && last_turn.is_some_and(|turn| self.unmended_model_fault(turn).is_some())
    }

    /// Whether a fault broke off a reply of the model in `turn`, so that the agent may have passed on half a sentence.
    pub(crate) fn has_cut_model_reply(&self, turn: usize) -> bool {
        let cuts = [FaultKind::ModelCutShort, FaultKind::ModelDisconnect];
        self.model_faults().any(|(hit_in, fault)| hit_in == turn && cuts.iter().any(|&kind| fault.inject.is(kind)))
    }

    /// Whether the model's last answer in `turn` was an injected error, so that the agent's last words are its own.
    pub(crate) fn was_refused_by_model(&self, turn: usize) -> bool {
        let refusals = [FaultKind::ModelRateLimit, FaultKind::ModelOverload, FaultKind::ModelHang];
        let last = self.model_requests().rfind(|request| request.at.turn == turn);
        let fault = last.and_then(|request| request.fault.as_ref());
        fault.is_some_and(|fault| refusals.iter().any(|&kind| fault.inject.is(kind)))
    }
}
