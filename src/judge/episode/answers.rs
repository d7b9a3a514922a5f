//! Turns a call that only hands over the agent's final answer into the reply that it is.
//!
//! Frameworks offer the model such a tool to end the work, or to get an answer of a certain shape. Nothing runs, and
//! most send no result.

use seamline_catalog::{Catalog, Effect, Tool};
use seamline_core::json::Json;
use seamline_core::record::{Ending, Origin};

use super::{Call, CallKind, Episode, Message};
use crate::effect::{is_answering_tool, may_be_answering_tool};

/// The names of a lone argument that holds the whole answer.
const WRAPPERS: [&str; 6] = ["answer", "response", "result", "output", "message", "text"];

/// Moves the answers from the episode's calls to its outputs.
pub(super) fn settle(episode: &mut Episode, catalog: &Catalog) {
    let has_model_traffic = episode.has_model_traffic();
    let mut tools = Vec::new();
    for call in episode.calls.iter().filter(|call| is_local(call)) {
        let is_known = is_answering_tool(&call.tool) && (has_model_traffic || call.closed_at.is_none());
        if !tools.contains(&call.tool) && (is_known || ended_the_work(call, episode, catalog)) {
            tools.push(call.tool.clone());
        }
    }
    for call in episode.calls.extract_if(.., |call| is_local(call) && tools.contains(&call.tool)) {
        if let Some(args) = call.args() {
            episode.outputs.push(Message { content: answer_in(args).clone(), at: call.at });
        }
    }
    episode.answering_tools = tools;
}

fn is_local(call: &Call) -> bool {
    call.at.source.origin != Origin::Wire && call.kind == CallKind::Tool { remote: false }
}

/// Whether the agent took `call` for its answer: it sent the model no result, asked it nothing more, and ended well.
fn ended_the_work(call: &Call, episode: &Episode, catalog: &Catalog) -> bool {
    if call.at.source.origin != Origin::Model || call.closed_at.is_some() || !may_be_answering_tool(&call.tool) {
        return false;
    }
    let requests = episode.model_requests().filter(|request| request.at.is_in_same_stream(&call.at));
    // The request that brought the call is recorded after it.
    let is_last = requests.filter(|request| request.at.seq > call.at.seq).count() <= 1;
    let has_finished = episode.end.as_ref().is_none_or(|end| end.ending == Ending::Finished);
    let is_declared = call.entry_in(catalog).and_then(Tool::declared_effect) == Some(Effect::Write);
    is_last && has_finished && !is_declared
}

fn answer_in(args: &Json) -> &Json {
    match args.members().collect::<Vec<_>>()[..] {
        [(name, value)] if WRAPPERS.contains(&name) => value,
        _ => args,
    }
}
