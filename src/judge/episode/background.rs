//! Gives a call that went on in the background the result that a later notice told the model.

use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_core::session::Notice;

use super::{Call, Episode};

/// A model relay records the answer that the work has begun as the call's result, and the notice as an instruction.
pub(super) fn settle(episode: &mut Episode) {
    for message in episode.instructions.iter().filter(|message| message.at.source.origin == Origin::Model) {
        for notice in Notice::all_in(message.content.as_str().unwrap_or_default()) {
            let Some(outcome) = notice.outcome().filter(|_| !notice.task_id().is_empty()) else { continue };
            let began_it = |call: &&mut Call| {
                call.at.is_in_same_stream(&message.at)
                    && call.outcome == Outcome::Ok
                    && call.fault.is_none()
                    && call.result.as_ref().is_some_and(|result| result.text().contains(notice.task_id()))
            };
            if let Some(call) = episode.calls.iter_mut().find(began_it) {
                call.result = Some(Json::String(notice.report()).into());
                (call.outcome, call.seen) = (outcome, outcome);
            }
        }
    }
}
