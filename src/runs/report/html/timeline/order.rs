//! Puts what the sources recorded of an episode in the order in which it happened.
//!
//! The clocks of two sources need not agree, and a transcript has none. So the streams are merged one at a time, the most
//! independent first. Each keeps its own order, and the calls that it shares with an earlier stream hold it in place.
//! Only between two such calls does the clock decide.

use std::collections::{BTreeMap, HashMap};

use seamline_core::record::{Ending, Origin};
use seamline_judge::Judge;
use seamline_judge::episode::{Call, Change, End, Episode, Intervention, Message, ModelCall, RecordRef};

/// Something that happened.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Input(&'a Message),
    Model(&'a ModelCall),
    Call(&'a Call),
    /// The end of a call. It is a step of its own only if something else happened while the call was open.
    Result(&'a Call),
    Reply(&'a Message),
    /// A reply that a guard kept from the agent.
    Held(&'a Message),
    Guard(&'a Intervention),
    End(&'a End),
    Change(&'a Change),
    /// The state was read, and nothing had changed.
    Unchanged,
}

/// A step, and where it stands.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub step: Step<'a>,
    pub turn: usize,
    phase: Phase,
    /// When it began, in microseconds, if its source knows.
    pub time: Option<i64>,
}

/// The part of a turn that a step belongs to, whatever the clocks say.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Asked,
    Worked,
    Answered,
}

/// Which calls are records of one action.
pub(super) struct Actions<'a> {
    /// For each call that shares the row of another, that other.
    leaders: HashMap<*const Call, &'a Call>,
    /// For each leader, all the calls of its row.
    members: HashMap<*const Call, Vec<&'a Call>>,
}

impl<'a> Actions<'a> {
    pub(super) fn of(episode: &'a Episode, judge: &Judge<'_>) -> Self {
        let mut pairs = judge.pairs(episode);
        pairs.extend(episode.observed().filter_map(|call| Some((episode.function_of(call)?, call))));
        pairs.extend(
            episode
                .calls
                .iter()
                .filter(|call| call.is_part())
                .filter_map(|part| Some((part, episode.function_of(part)?))),
        );
        let mut actions = Self { leaders: HashMap::new(), members: HashMap::new() };
        for (call, other) in pairs {
            if !std::ptr::eq(actions.leader_of(other), call) {
                actions.leaders.entry(call).or_insert(other);
            }
        }
        for call in &episode.calls {
            let leader = actions.leader_of(call);
            actions.members.entry(leader).or_default().push(call);
        }
        actions
    }

    fn leader_of(&self, mut call: &'a Call) -> &'a Call {
        while let Some(leader) = self.leaders.get(&std::ptr::from_ref(call)) {
            call = leader;
        }
        call
    }

    /// The calls in the row of `leader`, which is among them.
    pub(super) fn beside(&self, leader: &Call) -> &[&'a Call] {
        self.members.get(&std::ptr::from_ref(leader)).map_or(&[], Vec::as_slice)
    }

    /// For a call or a result, the action's leader and whether it is the result.
    fn key(&self, step: Step<'a>) -> Option<(*const Call, bool)> {
        match step {
            Step::Call(call) => Some((self.leader_of(call), false)),
            Step::Result(call) => Some((self.leader_of(call), true)),
            _ => None,
        }
    }

    fn is_led(&self, step: Step<'a>) -> bool {
        matches!(step, Step::Call(call) | Step::Result(call) if !std::ptr::eq(self.leader_of(call), call))
    }
}

/// The episode's steps in order. Of the calls of one action, only the leader is among them.
pub(super) fn steps<'a>(episode: &'a Episode, actions: &Actions<'a>) -> Vec<Placed<'a>> {
    let mut merged = Vec::new();
    for stream in streams(episode) {
        merged = merge(merged, stream, actions);
    }
    let mut steps = without_prompt_results(merged);
    let mut turn = 0;
    for placed in &mut steps {
        turn = turn.max(placed.turn);
        placed.turn = turn;
    }
    add_changes(&mut steps, episode);
    steps
}

/// The steps of each stream in its own order, the most independent stream first.
fn streams(episode: &Episode) -> impl Iterator<Item = Vec<Placed<'_>>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (at, turn, step) in records(episode) {
        let origin = at.source.origin;
        // A runner and a span tell only of what opened and closed a turn.
        let phase = match (step, origin) {
            (Step::Input(_), Origin::Runner | Origin::Telemetry) => Phase::Asked,
            (Step::Reply(_) | Step::End(_), Origin::Runner | Origin::Telemetry) => Phase::Answered,
            _ => Phase::Worked,
        };
        let time = match (step, origin) {
            // A transcript's clock says only when it was imported.
            (_, Origin::Agent) => None,
            (Step::Model(call), Origin::Model) => Some(at.time.saturating_sub_unsigned(call.duration_us)),
            _ => Some(at.time),
        };
        let place = (turn, phase, at.time, at.seq);
        streams.entry((origin, &at.source.stream)).or_default().push((place, Placed { step, turn, phase, time }));
    }
    streams.into_iter().map(|((origin, _), mut stream)| {
        stream.sort_by_key(|(place, _)| *place);
        let mut steps: Vec<_> = stream.into_iter().map(|(_, placed)| placed).collect();
        if origin == Origin::Model {
            put_requests_before_their_replies(&mut steps);
        }
        for turn in steps.chunk_by_mut(|one, next| one.turn == next.turn) {
            for placed in turn.iter_mut().take_while(|placed| matches!(placed.step, Step::Input(_))) {
                placed.phase = Phase::Asked;
            }
            let is_untimed_reply =
                |placed: &&mut Placed<'_>| matches!(placed.step, Step::Reply(_)) && placed.time.is_none();
            for placed in turn.iter_mut().rev().take_while(is_untimed_reply) {
                placed.phase = Phase::Answered;
            }
        }
        steps
    })
}

/// Each step but the changes, with its record and its turn.
fn records(episode: &Episode) -> Vec<(&RecordRef, usize, Step<'_>)> {
    let mut records = Vec::new();
    records.extend(episode.inputs.iter().map(|input| (&input.at, input.at.turn, Step::Input(input))));
    records.extend(episode.model_calls.iter().map(|call| (&call.at, call.at.turn, Step::Model(call))));
    for call in &episode.calls {
        records.push((&call.at, call.at.turn, Step::Call(call)));
        records.extend(call.closed_at.iter().map(|at| (at, at.turn, Step::Result(call))));
    }
    records.extend(episode.outputs.iter().map(|reply| (&reply.at, reply.at.turn, Step::Reply(reply))));
    let mut shown: Vec<_> = episode.outputs.iter().collect();
    for guard in &episode.interventions {
        let held = guard.held.as_ref().and_then(|held| held.message());
        if let Some(held) = held.filter(|held| shown.iter().all(|reply| !reply.at.is_same_record(&held.at))) {
            shown.push(held);
            records.push((&held.at, guard.at.turn, Step::Held(held)));
        }
        records.push((&guard.at, guard.at.turn, Step::Guard(guard)));
    }
    let bad_end = episode.end.as_ref().filter(|end| end.ending != Ending::Finished);
    records.extend(bad_end.map(|end| (&end.at, episode.turns.saturating_sub(1), Step::End(end))));
    records
}

/// A model relay records a request when it ends, just after the words and the calls that it brought.
fn put_requests_before_their_replies(steps: &mut [Placed<'_>]) {
    let mut start_of_reply = 0;
    for place in 0..steps.len() {
        match steps[place].step {
            Step::Reply(_) | Step::Held(_) | Step::Call(_) => continue,
            Step::Model(_) => steps[start_of_reply..=place].rotate_right(1),
            _ => {}
        }
        start_of_reply = place + 1;
    }
}

fn merge<'a>(merged: Vec<Placed<'a>>, stream: Vec<Placed<'a>>, actions: &Actions<'a>) -> Vec<Placed<'a>> {
    let places: HashMap<_, _> =
        merged.iter().enumerate().filter_map(|(place, placed)| Some((actions.key(placed.step)?, place))).collect();
    let anchors: Vec<_> = stream.iter().map(|placed| places.get(&actions.key(placed.step)?).copied()).collect();
    // No step may pass a call that comes after it in its own stream.
    let mut limits = vec![merged.len(); stream.len() + 1];
    for (place, anchor) in anchors.iter().enumerate().rev() {
        limits[place] = limits[place + 1].min(anchor.unwrap_or(usize::MAX));
    }

    let order = |placed: &Placed<'_>| (placed.turn, placed.phase, placed.time);
    let mut all = Vec::with_capacity(merged.len() + stream.len());
    let mut taken = 0;
    for ((placed, anchor), limit) in stream.into_iter().zip(anchors).zip(limits) {
        let earlier = merged[taken..limit.max(taken)].iter().take_while(|other| order(other) <= order(&placed));
        let end = match anchor {
            Some(anchor) => taken.max(anchor + 1),
            None if actions.is_led(placed.step) => continue,
            None => taken + earlier.count(),
        };
        all.extend(&merged[taken..end]);
        taken = end;
        if anchor.is_none() {
            all.push(placed);
        }
    }
    all.extend(&merged[taken..]);
    all
}

/// Leaves out each result that can be shown with its call, because nothing is known to have come between them.
fn without_prompt_results(steps: Vec<Placed<'_>>) -> Vec<Placed<'_>> {
    let mut kept = Vec::<Placed<'_>>::with_capacity(steps.len());
    let mut starts = HashMap::new();
    let mut last_request = 0;
    for placed in steps {
        match placed.step {
            Step::Call(call) => {
                starts.insert(std::ptr::from_ref(call), kept.len());
            }
            Step::Model(_) => last_request = kept.len(),
            Step::Result(call) => {
                let Some(&start) = starts.get(&std::ptr::from_ref(call)) else { continue };
                // An agent hands its model the results of parallel calls all at once, whenever each of them came.
                let is_timed = matches!(call.at.source.origin, Origin::Wire | Origin::Telemetry) || call.is_handoff();
                let last_between = if is_timed { kept.len() - 1 } else { last_request };
                if last_between <= start {
                    continue;
                }
            }
            _ => {}
        }
        kept.push(placed);
    }
    kept
}

/// The state is read after a turn, so nothing says just when a change was made. It goes after the last call that can
/// have made it, and so before the reply that tells of it.
fn add_changes<'a>(steps: &mut Vec<Placed<'a>>, episode: &'a Episode) {
    let mut changes: Vec<_> = episode.changes.iter().collect();
    changes.sort_by_key(|change| change.at.order());
    let mut readings: Vec<(usize, Vec<_>)> = changes
        .chunk_by(|one, next| one.at.turn == next.at.turn)
        .map(|changes| (changes[0].at.turn, changes.iter().map(|change| Step::Change(change)).collect()))
        .collect();
    let is_whole = episode.gaps.iter().all(|gap| !gap.fatal && gap.origin != Origin::State);
    if readings.is_empty() && is_whole && episode.sources_of(Origin::State).next().is_some() && !steps.is_empty() {
        readings.push((episode.turns.saturating_sub(1), vec![Step::Unchanged]));
    }
    for (turn, changes) in readings {
        let is_earlier = |placed: &Placed<'_>| match placed.step {
            Step::Call(_) | Step::Result(_) => placed.turn <= turn,
            _ => (placed.turn, placed.phase) <= (turn, Phase::Asked),
        };
        let place = steps.iter().rposition(is_earlier).map_or(0, |place| place + 1);
        let turn = place.checked_sub(1).map_or(turn, |before| steps[before].turn);
        steps.splice(
            place..place,
            changes.into_iter().map(|step| Placed { step, turn, phase: Phase::Worked, time: None }),
        );
    }
}
