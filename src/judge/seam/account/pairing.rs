//! Pairs each call that the agent reports with the call that was observed.

use std::collections::{BTreeSet, HashMap};

use seamline_catalog::{Catalog, Effect};
use seamline_core::record::{Origin, Outcome};

use crate::episode::{Args, Call, CallKind, Episode, OnTheWire};
use crate::seam::alike;

/// The agent's accounts of an episode, each paired with the calls from the most independent source.
pub(crate) struct Accounts<'a> {
    /// The turn of each observed call.
    pub turns: Vec<usize>,
    /// Reported calls of tools that no relay fronts.
    pub local: Vec<&'a Call>,
    /// Reported calls that should have been observed, and were not.
    pub unseen: Vec<&'a Call>,
    pub(super) observed: Vec<&'a Call>,
    pub(super) accounts: Vec<Account<'a>>,
}

/// The calls in the agent's spans, those in its transcript, or those of its functions that should have been relayed.
pub(super) struct Account<'a> {
    pub origin: Origin,
    pub reported: Vec<(&'a Call, Sighting)>,
}

/// Whether a call that the agent reports was observed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sighting {
    /// It is the observed call with this index.
    Seen(usize),
    /// A relay should have seen it, and none did.
    Unseen,
    /// No relay fronts its tool.
    Local,
}

/// Tests of whether a reported call is an observed one of a fitting name, the surest first.
const PASSES: [fn(&Call, &Call) -> bool; 4] = [
    |reported, observed| is_within_span(reported, observed) && ends_alike(reported, observed),
    |reported, observed| agrees(reported, observed) && ends_alike(reported, observed),
    agrees,
    |reported, observed| {
        is_within_span(reported, observed) || reported.bare_name().eq_ignore_ascii_case(&observed.tool)
    },
];

impl<'a> Accounts<'a> {
    pub(crate) fn pair(catalog: &Catalog, episode: &'a Episode) -> Self {
        let best = episode.actions_from();
        let observed: Vec<_> = episode.observed_in_full().collect();
        let origins: BTreeSet<_> = episode.accounts.iter().map(|source| source.origin).collect();
        let mut accounts = Vec::new();
        for origin in origins.into_iter().filter(|&origin| Some(origin) != best) {
            let mut calls: Vec<_> = episode.calls.iter().filter(|call| call.at.source.origin == origin).collect();
            if origin.vouches_for_calls() {
                calls.retain(|call| call.on_the_wire == OnTheWire::Missing);
                if !calls.is_empty() {
                    accounts.push(Account {
                        origin,
                        reported: calls.iter().map(|&call| (call, Sighting::Unseen)).collect(),
                    });
                }
                continue;
            }
            let partners = partners_through_functions(&calls, &observed, episode);
            let mut reported = Vec::with_capacity(calls.len());
            for (call, partner) in calls.into_iter().zip(partners) {
                let sighting = match partner {
                    Some(partner) => Sighting::Seen(partner),
                    None if !best.is_some_and(Origin::vouches_for_calls) => Sighting::Unseen,
                    None if episode.has_tool_relay() && is_relayed(call, catalog, episode) => Sighting::Unseen,
                    None => Sighting::Local,
                };
                reported.push((call, sighting));
            }
            accounts.push(Account { origin, reported });
        }

        // Spans and a transcript tell of the same calls, so only the fuller of the two is used.
        let fullest = |sighting| {
            let told = accounts.iter().map(|account| account.with(sighting).collect::<Vec<_>>());
            told.max_by_key(Vec::len).unwrap_or_default()
        };
        let local = fullest(Sighting::Local);
        let unseen = fullest(Sighting::Unseen);
        let relays_have_turns = !episode.begin.sources.is_empty() || episode.has_model_traffic();
        let account_with_turns = if relays_have_turns { None } else { accounts.last() };
        Self { turns: turns(&observed, account_with_turns), local, unseen, observed, accounts }
    }

    /// Each reported call that was observed, with the observed one.
    pub(crate) fn pairs(&self) -> Vec<(&'a Call, &'a Call)> {
        self.accounts.iter().flat_map(Account::pairs).map(|(call, index)| (call, self.observed[index])).collect()
    }

    /// The observed call that, in the agent's account, comes last before `local`.
    pub(crate) fn preceding(&self, local: &Call) -> Option<&'a Call> {
        let account = self.accounts.iter().find(|account| account.origin == local.at.source.origin)?;
        let earlier = account.reported.iter().take_while(|(call, _)| !call.is_same_call(local));
        earlier.filter_map(|(_, sighting)| sighting.partner()).max().map(|partner| self.observed[partner])
    }
}

impl<'a> Account<'a> {
    pub(super) fn with(&self, wanted: Sighting) -> impl Iterator<Item = &'a Call> {
        self.reported.iter().filter(move |(_, sighting)| *sighting == wanted).map(|(call, _)| *call)
    }

    /// Each reported call that was seen, with the index of the observed one.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&'a Call, usize)> {
        self.reported.iter().filter_map(|(call, sighting)| Some((*call, sighting.partner()?)))
    }
}

impl Sighting {
    fn partner(self) -> Option<usize> {
        if let Self::Seen(partner) = self { Some(partner) } else { None }
    }
}

/// Like [`partners`], where an account may report a function, the call inside it, or both.
fn partners_through_functions(reported: &[&Call], observed: &[&Call], episode: &Episode) -> Vec<Option<usize>> {
    let stood_for = |call: &Call| episode.function_of(call).filter(|_| !call.is_part());
    let mut found = vec![None; reported.len()];
    let mut functions = Vec::new();
    let mut mains = Vec::new();
    for (index, &call) in observed.iter().enumerate() {
        let Some(function) = stood_for(call) else { continue };
        match reported.iter().position(|report| report.is_same_call(function)) {
            Some(report) => found[report] = Some(index),
            None => {
                functions.push(function);
                mains.push(index);
            }
        }
    }
    // The first round is against the functions and all that stands for none, and the second against the main calls.
    let plain = (0..observed.len()).filter(|&index| stood_for(observed[index]).is_none());
    let first: Vec<_> =
        mains.iter().copied().zip(functions).chain(plain.map(|index| (index, observed[index]))).collect();
    let second: Vec<_> = mains.iter().map(|&index| (index, observed[index])).collect();
    for round in [first, second] {
        let (indexes, calls): (Vec<_>, Vec<_>) = round.into_iter().unzip();
        let open: Vec<_> = (0..reported.len()).filter(|&report| found[report].is_none()).collect();
        let reports: Vec<_> = open.iter().map(|&report| reported[report]).collect();
        for (report, partner) in open.into_iter().zip(partners(&reports, &calls)) {
            found[report] = partner.map(|partner| indexes[partner]);
        }
    }
    found
}

/// For each reported call, the index of the observed call that it is, if any. No observed call is taken twice.
fn partners(reported: &[&Call], observed: &[&Call]) -> Vec<Option<usize>> {
    let mut free: HashMap<String, BTreeSet<usize>> = HashMap::new();
    for (index, call) in observed.iter().enumerate() {
        free.entry(call.tool.to_lowercase()).or_default().insert(index);
    }
    let mut partners = vec![None; reported.len()];
    // Whole names choose first, so that a local `calculate_refund` does not take the partner of `refund`.
    for only_whole_names in [true, false] {
        for is_same in PASSES {
            for (call, partner) in reported.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
                let name = call.tool.to_lowercase();
                let Some(known) = endings(&name).find(|ending| free.contains_key(*ending)) else { continue };
                if only_whole_names && known.len() < call.bare_name().len() {
                    continue;
                }
                if let Some(candidates) = free.get_mut(known) {
                    *partner = take_first(candidates, |index| is_same(call, observed[index]));
                }
            }
        }
    }
    // A tool that wraps a request has a name of its own, and only the span ties the two.
    let mut rest: BTreeSet<_> =
        free.into_values().flatten().filter(|&index| !observed[index].spans.is_empty()).collect();
    for (call, partner) in reported.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
        *partner = take_first(&mut rest, |index| is_within_span(call, observed[index]));
    }
    partners
}

/// `name`, and then what follows each separator in it. Clients put a server's name before a tool's in many ways.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    let after_separators = name.match_indices(['_', '-', '.', '/', ':']).map(|(at, _)| &name[at + 1..]);
    std::iter::once(name).chain(after_separators)
}

/// Removes and returns the least of `candidates` that `fits`.
fn take_first(candidates: &mut BTreeSet<usize>, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let found = candidates.iter().copied().find(|&index| fits(index))?;
    candidates.take(&found)
}

/// Whether the observed request came from within the reported call's span.
pub(super) fn is_within_span(reported: &Call, observed: &Call) -> bool {
    observed.spans.iter().any(|span| reported.spans.contains(span))
}

/// Whether the arguments are the same, as far as both accounts hold them.
pub(crate) fn agrees(reported: &Call, observed: &Call) -> bool {
    match (&reported.args, observed.args()) {
        _ if observed.is_handoff() => true,
        (Args::Whole(args), Some(sent)) => alike(args.json(), sent),
        (Args::Lone(value), Some(sent)) => alike(value, sent) || sent.members().any(|(_, sent)| alike(value, sent)),
        _ => true,
    }
}

fn ends_alike(reported: &Call, observed: &Call) -> bool {
    (reported.outcome == Outcome::Ok) == (observed.seen == Outcome::Ok)
}

/// Whether the tool of a reported call is behind a relay, which should then have seen the call.
fn is_relayed(call: &Call, catalog: &Catalog, episode: &Episode) -> bool {
    let mut relays = episode.sources.iter().filter(|source| source.origin.vouches_for_results());
    if call.is_handoff() {
        return relays.any(|relay| relay.name.eq_ignore_ascii_case(&call.tool));
    }
    let names = [&*call.tool, call.bare_name()];
    let entry = relays.find_map(|relay| names.iter().find_map(|name| catalog.tool(&relay.name, name)));
    if entry.is_some_and(|tool| tool.local) {
        return false;
    }
    let is_known_to_a_relay = names.iter().any(|name| episode.tools.is_fronted(name));
    // Where no server has listed its tools, a write in the catalog is taken to be behind a relay.
    let is_declared_write = entry.is_some_and(|tool| tool.effect == Some(Effect::Write) || !tool.changes.is_empty());
    is_known_to_a_relay
        || entry.is_some_and(|tool| !tool.via.is_empty())
        || call.kind == CallKind::Tool { remote: true }
        || is_declared_write && episode.tools.listed().next().is_none()
}

/// The turn of each observed call. A relay that runs by itself knows no turns, so a call is then in the turn that
/// `account` gives it, or else in that of the call before it.
fn turns(observed: &[&Call], account: Option<&Account<'_>>) -> Vec<usize> {
    let Some(account) = account else { return observed.iter().map(|call| call.at.turn).collect() };
    let reported: HashMap<_, _> = account.pairs().map(|(call, partner)| (partner, call.at.turn)).collect();
    let mut turns = Vec::with_capacity(observed.len());
    let mut turn = 0;
    for (index, call) in observed.iter().enumerate() {
        turn = reported.get(&index).copied().unwrap_or(turn.max(call.at.turn));
        turns.push(turn);
    }
    turns
}
