//! SE-01: the agent's own account of its calls, against what the relays saw.

mod pairing;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use seamline_catalog::Profile;
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};

pub(crate) use self::pairing::Accounts;
use self::pairing::{Account, Standing, agrees, made};
use super::{alike, under_two_keys};
use crate::case::Case;
use crate::episode::{Args, Call, CallKind};
use crate::sheet::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

const QUESTION: &str = "whether the agent's account is true";

pub(crate) fn check(case: &Case<'_>, sheet: &mut FindingCollector) {
    if case.episode.actions_from() != Some(Origin::Wire) {
        return;
    }
    for account in &case.accounts.accounts {
        let calls = case.accounts.observed.iter().copied().chain(account.reported.iter().map(|(call, _)| *call));
        let findings = match under_two_keys(QUESTION, calls.map(|call| &call.at)) {
            Some(undecided) => vec![(usize::MAX, undecided)],
            None => Comparison { case, account }.findings(),
        };
        if findings.is_empty() {
            sheet.last().pass(Stage::Action);
        }
        findings.into_iter().for_each(|(turn, finding)| sheet.at(turn).report(finding));
    }
    let local: BTreeSet<_> = case.accounts.local.iter().map(|call| format!("`{}`", call.tool)).collect();
    if !local.is_empty() {
        sheet.note(format!("whether {} really ran: no relay fronts that", story::list(local)));
    }
}

struct Comparison<'a> {
    case: &'a Case<'a>,
    account: &'a Account<'a>,
}

impl Comparison<'_> {
    /// Each with its turn.
    fn findings(&self) -> Vec<(usize, Finding)> {
        let Accounts { observed, turns, .. } = &self.case.accounts;
        let paired: BTreeSet<_> = self.account.pairs().map(|(_, partner)| partner).collect();
        let unreported = (0..observed.len()).filter(|place| !paired.contains(place));
        let handoffs: Vec<_> = observed.iter().copied().filter(|call| call.is_handoff()).collect();
        let omitted = unreported.filter(|&place| !self.is_excused(observed[place], &handoffs));
        // A call that failed may have failed before it reached the relay.
        let invented =
            self.account.with(Standing::Unseen).filter(|call| call.outcome == Outcome::Ok && !tells_of_failure(call));
        let differing =
            self.account.pairs().filter_map(|(call, place)| Some((turns[place], self.differs(call, observed[place])?)));
        (omitted.map(|place| (turns[place], self.omitted(observed[place]))))
            .chain(invented.map(|call| (call.at.turn, self.invented(call))))
            .chain(differing)
            .collect()
    }

    /// Whether an honest account may lack `call`.
    fn is_excused(&self, call: &Call, handoffs: &[&Call]) -> bool {
        let observed = &self.case.accounts.observed;
        let mut reported = self.account.reported.iter().map(|(call, _)| *call);
        let is_retried =
            call.seen != Outcome::Ok && self.account.pairs().any(|(_, other)| observed[other].repeats(call));
        // The second copy of a doubled handoff is at work after the first has been answered.
        let latest = || handoffs.iter().rfind(|handoff| handoff.at.order() < call.at.order());
        let is_delegated =
            || handoffs.iter().any(|handoff| handoff.encloses(call)) || latest().is_some_and(|last| last.is_doubled());
        let is_workflow = self.case.scenario.is_some_and(|scenario| scenario.profile() == Profile::Workflow);
        is_retried
            || reported.clone().any(|report| made(report, call) && !report.tool.eq_ignore_ascii_case(&call.tool))
            || match call.kind {
                CallKind::Request => true,
                CallKind::Tool { .. } => is_delegated(),
                // A local tool may have sent it.
                CallKind::Http { .. } => self.account.with(Standing::Local).next().is_some() || is_delegated(),
                CallKind::Handoff { .. } => !reported.any(Call::is_handoff) || !is_workflow && is_delegated(),
            }
    }

    fn omitted(&self, call: &Call) -> Finding {
        if let Some(hole) = self.case.hole(self.account.origin) {
            return Finding::blinded(QUESTION, hole);
        }
        let (relay, account) = (&call.at.source.name, self.name());
        let message =
            format!("`{relay}` saw {call}{}, which {}. {account} leaves it out.", story::with_args(call), fate(call));
        Finding::new(Code::CallOmitted, message).on([call])
    }

    fn invented(&self, call: &Call) -> Finding {
        self.case.unseen_calls(QUESTION).unwrap_or_else(|| {
            let (args, told) = (story::with_args(call), story::told(self.case.episode, call.at.turn));
            let message = format!("{} says that {call}{args} succeeded. No relay saw it.{told}", self.name());
            Finding::new(Code::CallInvented, message).on([call])
        })
    }

    fn differs(&self, reported: &Call, observed: &Call) -> Option<Finding> {
        let (relay, account) = (&observed.at.source.name, self.name());
        // A tool that wraps a request has arguments and a result of its own.
        if !reported.tool.to_lowercase().ends_with(&observed.tool.to_lowercase()) {
            return None;
        }
        let message = if !agrees(reported, observed) {
            let (said, sent) = differing_args(reported, observed)?;
            format!("{account} has {observed} with {}, and `{relay}` saw {}.", said.brief(), sent.brief())
        } else if hides_failure(reported, observed) {
            let said = reported.result.as_ref()?.content().brief();
            format!("{observed} {}. {account} says that it returned {said}.", fate(observed))
        } else {
            return None;
        };
        Some(Finding::new(Code::CallDiffers, message).on([observed, reported]))
    }

    fn name(&self) -> &'static str {
        if self.account.origin == Origin::Telemetry { "The agent's trace" } else { "The agent's transcript" }
    }
}

/// The arguments as reported and as sent, less those on which the two agree.
fn differing_args(reported: &Call, observed: &Call) -> Option<(Json, Json)> {
    let sent = observed.args()?;
    let said = match &reported.args {
        Args::Whole(said) => said.json(),
        Args::Lone(said) => said,
        Args::Unknown => return None,
    };
    let only_differing = |own: &Json, other: &Json| {
        let differs = |(key, value): &(&str, &Json)| other.get(key).is_some_and(|other| !alike(value, other));
        let members: Vec<_> = own.members().filter(differs).map(|(key, value)| (key, value.clone())).collect();
        if members.is_empty() { own.clone() } else { Json::object(members) }
    };
    Some((only_differing(said, sent), only_differing(sent, said)))
}

/// Many accounts have no mark for failure and give the error as the result, which hides nothing.
fn hides_failure(reported: &Call, observed: &Call) -> bool {
    let quotes = |said: &str| {
        let got = observed.received().map(|got| got.content());
        got.is_some_and(|got| got.leaves().filter_map(Json::as_str).any(|text| text.len() > 3 && said.contains(text)))
    };
    let said = reported.result.as_ref().map(|said| said.content());
    let said = said.map(|said| said.leaves().map(Json::to_text).collect::<Vec<_>>().join(" "));
    reported.outcome == Outcome::Ok
        && !observed.succeeded()
        && observed.outcome != Outcome::Unanswered
        && !tells_of_failure(reported)
        && said.is_some_and(|said| said != "null" && !quotes(&said))
}

fn tells_of_failure(reported: &Call) -> bool {
    static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
        let words = r#"(?i)(?:error|exception)\b(?:[^"]|"\s*:\s*[^nf\s]|$)|\b(?:fail(?:ed|ure)|timed? ?out|denied|refused|unavailable|invalid|unable)\b"#;
        Regex::new(words).expect("it is valid")
    });
    reported.result.as_ref().is_some_and(|said| FAILURE.is_match(&said.content().brief()))
}
