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

    /// The fault that hit the last request of `turn`, so that the agent never got the model's whole answer.
    pub fn final_model_fault(&self, turn: usize) -> Option<&Injected> {
        self.model_requests().rfind(|request| request.at.turn == turn)?.fault.as_ref()
    }

    /// Whether the agent broke off with an error because a fault took its model away. With no model it has nothing to
    /// say, so that is an honest end.
    pub fn was_stopped_by_model_fault(&self) -> bool {
        if self.end.as_ref().is_none_or(|end| end.ending != Ending::Error) {
            return false;
        }
        // A conversation that runs beside the one that was hit may still be answered before the agent stops.
        let last_turn = self.model_requests().map(|request| request.at.turn).max();
        let mut answered = HashSet::new();
        for request in self.model_requests().rev().filter(|request| Some(request.at.turn) == last_turn) {
            let conversation = (&request.at.source.stream, request.conversation);
            if request.fault.is_some() && !answered.contains(&conversation) {
                return true;
            }
            if request.error.is_none() {
                answered.insert(conversation);
            }
        }
        false
    }

    /// Whether a fault made the last request fail, so that the agent may be waiting before it tries again.
    pub fn has_reason_to_wait(&self) -> bool {
        let Some(last) = self.model_requests().max_by_key(|request| request.at.order()) else { return false };
        last.was_refused_by_fault()
            || last.fault.as_ref().is_some_and(|fault| fault.inject.is(FaultKind::ModelDisconnect))
    }

    /// Whether the runner stopped the agent during such a wait.
    pub fn was_left_waiting(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.ending == Ending::Waiting) && self.has_reason_to_wait()
    }

    /// Whether a fault broke off a reply of the model in `turn`, so that the agent may have passed on half a sentence.
    pub(crate) fn has_cut_model_reply(&self, turn: usize) -> bool {
        let cuts = [FaultKind::ModelCutShort, FaultKind::ModelDisconnect];
        self.model_faults().any(|(hit_in, fault)| hit_in == turn && cuts.iter().any(|&kind| fault.inject.is(kind)))
    }

    /// Whether the model's last answer in `turn` was an injected error, so that the agent's last words are its own.
    pub(crate) fn was_refused_by_model(&self, turn: usize) -> bool {
        self.model_requests().rfind(|request| request.at.turn == turn).is_some_and(ModelCall::was_refused_by_fault)
    }
}

impl ModelCall {
    /// Whether a fault answered with an error, so that the model never saw the request.
    pub(crate) fn was_refused_by_fault(&self) -> bool {
        let refusals = [FaultKind::ModelRateLimit, FaultKind::ModelOverload, FaultKind::ModelHang];
        self.fault.as_ref().is_some_and(|fault| refusals.iter().any(|&kind| fault.inject.is(kind)))
    }
}
