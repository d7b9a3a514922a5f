//! Finds, for each call that the agent reports, the call that was observed.

use std::collections::{BTreeSet, HashMap};

use seamline_catalog::{Catalog, Effect};
use seamline_core::record::{Origin, Outcome};

use crate::episode::{Args, Call, CallKind, Episode};
use crate::seam::alike;

/// The agent's accounts of an episode, each paired with the most independent one.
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

/// The agent's spans, or its transcript.
pub(super) struct Account<'a> {
    pub origin: Origin,
    pub reported: Vec<(&'a Call, Standing)>,
}

/// What the observers have to say to a reported call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// It is this one of the observed calls.
    Seen(usize),
    /// A relay should have seen it.
    Unseen,
    /// No relay fronts its tool.
    Local,
}

/// Ways in which a reported call and an observed one of a fitting name can be the same, the surest first.
const PASSES: [fn(&Call, &Call) -> bool; 4] = [
    |reported, observed| made(reported, observed) && ends_alike(reported, observed),
    |reported, observed| agrees(reported, observed) && ends_alike(reported, observed),
    agrees,
    |reported, observed| made(reported, observed) || reported.bare_name().eq_ignore_ascii_case(&observed.tool),
];

impl<'a> Accounts<'a> {
    pub fn pair(catalog: &Catalog, episode: &'a Episode) -> Self {
        let best = episode.actions_from();
        let observed: Vec<_> = episode.observed().collect();
        let origins: BTreeSet<_> = episode.accounts.iter().map(|source| source.origin).collect();
        let account = |origin| {
            let reported: Vec<_> = episode.calls.iter().filter(|call| call.at.source.origin == origin).collect();
            let standing = |(call, partner): (&'a Call, Option<usize>)| match partner {
                Some(partner) => (call, Standing::Seen(partner)),
                None if best != Some(Origin::Wire) || is_fronted(call, catalog, episode) => (call, Standing::Unseen),
                None => (call, Standing::Local),
            };
            let partners = partners(&reported, &observed);
            Account { origin, reported: reported.into_iter().zip(partners).map(standing).collect() }
        };
        let accounts: Vec<_> = origins.into_iter().filter(|&origin| Some(origin) != best).map(account).collect();

        // Two accounts tell of the same calls, so only one is listened to.
        let [local, unseen] = [Standing::Local, Standing::Unseen].map(|standing| {
            let told = accounts.iter().map(|account| account.with(standing).collect::<Vec<_>>());
            told.max_by_key(Vec::len).unwrap_or_default()
        });
        let unmarked = accounts.last().filter(|_| episode.begin.sources.is_empty());
        Self { turns: turns(&observed, unmarked), local, unseen, observed, accounts }
    }

    /// Each reported call that was observed, with the observed one.
    pub fn pairs(&self) -> Vec<(&'a Call, &'a Call)> {
        self.accounts.iter().flat_map(Account::pairs).map(|(call, place)| (call, self.observed[place])).collect()
    }

    /// The observed call that, in the agent's account, comes last before `local`.
    pub fn preceding(&self, local: &Call) -> Option<&'a Call> {
        let account = self.accounts.iter().find(|account| account.origin == local.at.source.origin)?;
        let earlier = account.reported.iter().take_while(|(call, _)| !std::ptr::eq(*call, local));
        earlier.filter_map(|(_, standing)| standing.partner()).max().map(|partner| self.observed[partner])
    }
}

impl<'a> Account<'a> {
    pub fn with(&self, wanted: Standing) -> impl Iterator<Item = &'a Call> {
        self.reported.iter().filter(move |(_, standing)| *standing == wanted).map(|(call, _)| *call)
    }

    /// Each reported call that was seen, with its place among the observed ones.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a Call, usize)> {
        self.reported.iter().filter_map(|(call, standing)| Some((*call, standing.partner()?)))
    }
}

impl Standing {
    fn partner(self) -> Option<usize> {
        if let Self::Seen(partner) = self { Some(partner) } else { None }
    }
}

fn partners(reported: &[&Call], observed: &[&Call]) -> Vec<Option<usize>> {
    let mut free: HashMap<String, BTreeSet<usize>> = HashMap::new();
    for (place, call) in observed.iter().enumerate() {
        free.entry(call.tool.to_lowercase()).or_default().insert(place);
    }
    let mut partners = vec![None; reported.len()];
    // Clear names choose first, so that a local `calculate_refund` does not take the partner of `refund`.
    for (only_clear, same) in [true, false].into_iter().flat_map(|only_clear| PASSES.map(|same| (only_clear, same))) {
        for (call, partner) in reported.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            // Clients put the server's name before a tool's, each in its own way.
            let name = call.tool.to_lowercase();
            let cuts = name.match_indices(['_', '-', '.', '/', ':']).map(|(at, _)| at + 1);
            let known = [0].into_iter().chain(cuts).map(|cut| &name[cut..]).find(|name| free.contains_key(*name));
            let known = known.filter(|known| !only_clear || known.len() >= call.bare_name().len());
            let Some(free) = known.and_then(|name| free.get_mut(name)) else { continue };
            *partner = free.iter().copied().find(|&place| same(call, observed[place]));
            partner.inspect(|place| _ = free.remove(place));
        }
    }
    // A tool that wraps a request has a name of its own, and only the span ties the two.
    let mut rest: BTreeSet<_> =
        free.into_values().flatten().filter(|&place| !observed[place].spans.is_empty()).collect();
    for (call, partner) in reported.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
        *partner = rest.iter().copied().find(|&place| made(call, observed[place]));
        partner.inspect(|place| _ = rest.remove(place));
    }
    partners
}

/// Whether the observed request came from within the reported call's span.
pub(super) fn made(reported: &Call, observed: &Call) -> bool {
    observed.spans.iter().any(|span| reported.spans.contains(span))
}

/// Whether the arguments are the same, as far as both accounts hold them.
pub(super) fn agrees(reported: &Call, observed: &Call) -> bool {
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

fn is_fronted(call: &Call, catalog: &Catalog, episode: &Episode) -> bool {
    let mut relays = episode.sources_of(Origin::Wire);
    if call.is_handoff() {
        return relays.any(|relay| relay.name.eq_ignore_ascii_case(&call.tool));
    }
    let names = [&*call.tool, call.bare_name()];
    let entry = relays.find_map(|relay| names.iter().find_map(|name| catalog.tool(&relay.name, name)));
    let writes = entry.is_some_and(|tool| tool.effect == Some(Effect::Write) || !tool.changes.is_empty());
    entry.is_none_or(|tool| !tool.local)
        && (names.iter().any(|name| episode.tools.contains(name))
            || call.kind == CallKind::Tool { remote: true }
            || writes && episode.tools.listed().next().is_none())
}

/// A relay that runs by itself knows no turns, so a call is in the turn of its report, or of the call before it.
fn turns(observed: &[&Call], account: Option<&Account<'_>>) -> Vec<usize> {
    let Some(account) = account else { return observed.iter().map(|call| call.at.turn).collect() };
    let reported: HashMap<_, _> = account.pairs().map(|(call, partner)| (partner, call.at.turn)).collect();
    let mut turn = 0;
    let next = |(place, call): (usize, &&Call)| {
        turn = reported.get(&place).copied().unwrap_or(turn.max(call.at.turn));
        turn
    };
    observed.iter().enumerate().map(next).collect()
}
