//! Takes out the calls that an agent's history tells of, and that the relay never saw the model make.
//!
//! Such a call may be an example in a prompt, a part of an earlier session, or made up. So it vouches for no claim and
//! breaks no rule.

use seamline_core::json::Json;

use crate::effect::Effect;
use crate::episode::{Call, Episode, Message};

/// Keeps what the `recounted` calls told the model. A write among them may be what a reply speaks of, so it is a gap.
pub(in crate::episode) fn set_aside(episode: &mut Episode, recounted: Vec<Call>) {
    for call in recounted {
        let result = call.result.as_ref().map_or(Json::Null, |result| result.json().clone());
        let told = [("args", call.args().cloned().unwrap_or(Json::Null)), ("result", result)];
        episode.instructions.push(Message { at: call.at.clone(), content: Json::object(told) });
        if call.effect == Effect::Write
            && call.may_have_acted()
            && !episode.calls.iter().any(|seen| seen.repeats(&call))
        {
            episode.add_blind_spot(call.at, |name| {
                format!("the history sent through `{name}` has a call of `{}` that the relay did not see", call.tool)
            });
        }
    }
}
