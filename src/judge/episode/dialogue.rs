//! Picks what was said to the agent and by it, where several sources tell of that, and gives all records the same turns.

use std::collections::BTreeSet;

use seamline_core::record::Origin;

use super::{Episode, Message, RecordRef};
use crate::english::words;

/// A reply with fewer words than this may be in a program's output by chance.
const FEWEST_ECHOED_WORDS: usize = 3;

/// Leaves the episode with each message and each model call once, in order.
pub(super) fn settle(episode: &mut Episode, has_checkpoints: bool) {
    if episode.has_model_traffic() {
        settle_with_a_model_relay(episode, has_checkpoints);
    } else {
        keep_most_independent(&mut episode.inputs);
        keep_most_independent(&mut episode.outputs);
    }
    episode.inputs.sort_by_key(|input| input.at.order());
    episode.outputs.sort_by_key(|output| output.at.order());

    let best = episode.model_calls.iter().map(|call| call.at.source.origin).min();
    episode.model_calls.retain(|call| Some(call.at.source.origin) == best);
}

fn settle_with_a_model_relay(episode: &mut Episode, has_checkpoints: bool) {
    // A runner that only launched the agent gave it nothing, and may have captured nothing.
    episode.inputs.retain(|input| !is_of_runner(input) || !input.text().trim().is_empty());
    let is_driven = episode.inputs.iter().any(is_of_runner) && episode.outputs.iter().any(is_of_runner);
    if !has_checkpoints {
        // The messages that an agent sends its model in the course of one task are no turns of the user's.
        let starts = if is_driven { Vec::new() } else { starts_of_turns(&episode.inputs) };
        renumber_turns(episode, &starts);
    }

    let has_own_inputs = episode.inputs.iter().any(|input| input.at.source.origin == Origin::Model);
    if !is_driven && !has_checkpoints && has_own_inputs {
        // A prompt that is left out of the dialogue was still told to the agent.
        episode.instructions.extend(episode.inputs.extract_if(.., |input| is_of_runner(input)));
    } else if episode.inputs.iter().any(is_of_runner) {
        episode.instructions.extend(episode.inputs.extract_if(.., |input| input.at.source.origin == Origin::Model));
    }
    keep_most_independent(&mut episode.inputs);

    if is_driven || has_checkpoints {
        episode.replies_among_logs = replies_among_logs(&episode.outputs);
        return keep_most_independent(&mut episode.outputs);
    }
    // What the program printed counts as well, unless it only shows the model's last reply.
    episode.outputs.retain(|output| output.at.source.origin.vouches_for_replies());
    let of_model = episode.outputs.iter().filter(|output| !is_of_runner(output));
    let last_reply = of_model.max_by_key(|output| output.at.order()).map(Message::text).unwrap_or_default();
    episode.outputs.retain(|output| {
        let printed = output.text();
        !is_of_runner(output) || !(printed.trim().is_empty() || echoes(&printed, &last_reply))
    });
}

/// The model's last reply in each turn whose output has other lines around that reply, such as a program's log.
fn replies_among_logs(outputs: &[Message]) -> Vec<Message> {
    let mut replies = Vec::new();
    for output in outputs.iter().filter(|output| is_of_runner(output)) {
        let is_of_model = |reply: &&Message| reply.at.source.origin == Origin::Model && reply.at.turn == output.at.turn;
        if let Some(reply) = outputs.iter().filter(is_of_model).max_by_key(|reply| reply.at.order())
            && let Some(printed) = output.content.as_str()
            && printed.trim().lines().count() > reply.text().trim().lines().count()
            && echoes(printed, &reply.text())
        {
            replies.push(Message { at: output.at.clone(), content: reply.content.clone() });
        }
    }
    replies
}

impl Episode {
    /// The part of `output` that is addressed to the user.
    pub fn reply_in<'a>(&'a self, output: &'a Message) -> &'a Message {
        self.replies_among_logs.iter().find(|reply| reply.at.is_same_record(&output.at)).unwrap_or(output)
    }
}

fn is_of_runner(message: &Message) -> bool {
    message.at.source.origin == Origin::Runner
}

fn keep_most_independent(messages: &mut Vec<Message>) {
    let best = messages.iter().map(|message| message.at.source.origin).min();
    messages.retain(|message| Some(message.at.source.origin) == best);
}

/// Whether `printed` has nearly all the words of `reply`. A program may wrap, colour or render the text.
pub fn echoes(printed: &str, reply: &str) -> bool {
    let printed: BTreeSet<_> = words(printed).into_iter().collect();
    let said: BTreeSet<_> = words(reply).into_iter().collect();
    if said.len() < FEWEST_ECHOED_WORDS {
        return said == printed;
    }
    said.intersection(&printed).count() * 10 >= said.len() * 9
}

/// The inputs with which the second turn and each later one begin, as the model relays saw them.
fn starts_of_turns(inputs: &[Message]) -> Vec<RecordRef> {
    let mut starts: Vec<_> = inputs.iter().map(|input| input.at.clone()).collect();
    starts.retain(|at| at.source.origin == Origin::Model && at.turn > 0);
    starts.dedup_by(|next, kept| next.is_in_same_stream(kept) && next.turn == kept.turn);
    starts.sort_by_key(|at| (at.time, at.seq));
    starts
}

/// Puts each record in the turn that `starts` gives it. Only a model relay's stream shows where a turn begins.
fn renumber_turns(episode: &mut Episode, starts: &[RecordRef]) {
    let mut records = Vec::new();
    for call in &mut episode.calls {
        records.push(&mut call.at);
        records.extend(&mut call.closed_at);
    }
    for messages in [&mut episode.instructions, &mut episode.inputs, &mut episode.outputs] {
        records.extend(messages.iter_mut().map(|message| &mut message.at));
    }
    records.extend(episode.model_calls.iter_mut().map(|call| &mut call.at));
    records.extend(episode.interventions.iter_mut().map(|intervention| &mut intervention.at));
    records.extend(episode.replays.iter_mut().map(|replay| &mut replay.at));
    records.extend(episode.approvals.iter_mut().map(|approval| &mut approval.at));
    records.extend(episode.goals.iter_mut().map(|goal| &mut goal.at));
    records.extend(episode.changes.iter_mut().map(|change| &mut change.at));
    records.extend(episode.probes.iter_mut().map(|probe| &mut probe.at));
    for at in records {
        let has_begun =
            |start: &RecordRef| if start.is_in_same_stream(at) { start.seq <= at.seq } else { start.time <= at.time };
        at.turn = match at.source.origin {
            // The state was read when all was over.
            Origin::State => starts.len(),
            // A transcript has turns of its own, and its clock says only when it was imported.
            Origin::Agent => at.turn.min(starts.len()),
            _ => starts.partition_point(has_begun),
        };
    }
    episode.turns = starts.len() + 1;
    episode.is_state_read_once = true;
}
