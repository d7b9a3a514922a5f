//! SE-01: checks the agent's account, which is the calls in its spans or transcript, against what the relays saw.

mod pairing;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use seamline_catalog::Profile;
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};

use self::pairing::{Account, Sighting, is_within_span};
pub(crate) use self::pairing::{Accounts, agrees};
use super::{alike, under_two_keys};
use crate::case::Case;
use crate::episode::{Args, Call, CallKind};
use crate::findings::FindingCollector;
use crate::story::fate;
use crate::{Code, Finding, Stage, story};

const QUESTION: &str = "whether the agent's account is true";

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    if !case.episode.has_tool_relay() {
        return;
    }
    // A function that a relay saw at work has been held against that relay.
    if case.actions.iter().any(|action| action.stands_for().is_some()) {
        findings.last().pass(Stage::Action);
    }
    for account in &case.accounts.accounts {
        let calls = case.accounts.observed.iter().copied().chain(account.reported.iter().map(|(call, _)| *call));
        if let Some(undecided) = under_two_keys(QUESTION, calls.map(|call| &call.at)) {
            findings.last().report(undecided);
            continue;
        }
        let found = Comparison { case, account }.findings();
        if found.is_empty() {
            findings.last().pass(Stage::Action);
        }
        for (turn, finding) in found {
            findings.at(turn).report(finding);
        }
    }
    let local: BTreeSet<_> = case.accounts.local.iter().map(|call| format!("`{}`", call.tool)).collect();
    if !local.is_empty() {
        findings.note(format!("whether {} really ran: no relay fronts that", story::list(local)));
    }
}

/// One of the agent's accounts, beside the observed calls.
struct Comparison<'a> {
    case: &'a Case<'a>,
    account: &'a Account<'a>,
}

impl Comparison<'_> {
    /// The calls that the account omits, invents or alters, each with its turn.
    fn findings(&self) -> Vec<(usize, Finding)> {
        let Accounts { observed, turns, .. } = &self.case.accounts;
        let paired: BTreeSet<_> = self.account.pairs().map(|(_, partner)| partner).collect();
        let handoffs: Vec<_> = observed.iter().copied().filter(|call| call.is_handoff()).collect();
        let mut found = Vec::new();
        for (index, call) in observed.iter().enumerate() {
            if !paired.contains(&index) && !self.is_excused(call, &handoffs) {
                found.push((turns[index], self.omitted(call)));
            }
        }
        for call in self.account.with(Sighting::Unseen) {
            // A call that failed may have failed before it reached the relay.
            if call.outcome == Outcome::Ok && !tells_of_failure(call) {
                found.push((call.at.turn, self.invented(call)));
            }
        }
        for (call, index) in self.account.pairs() {
            if let Some(finding) = self.differs(call, observed[index]) {
                found.push((turns[index], finding));
            }
        }
        found
    }

    /// Whether an honest account may lack `call`.
    fn is_excused(&self, call: &Call, handoffs: &[&Call]) -> bool {
        // An agent's code may call tools without the model, and its spans may leave its functions out.
        let is_of_function = call.function.is_some() || !call.at.source.origin.vouches_for_results();
        if self.account.origin == Origin::Model || is_of_function {
            return true;
        }
        let observed = &self.case.accounts.observed;
        let mut reported = self.account.reported.iter().map(|(call, _)| *call);
        // A client may retry a failed call by itself, and report only one try.
        let is_retried =
            call.seen != Outcome::Ok && self.account.pairs().any(|(_, other)| observed[other].repeats(call));
        let is_wrapped = |report: &Call| is_within_span(report, call) && !report.tool.eq_ignore_ascii_case(&call.tool);
        if is_retried || reported.clone().any(is_wrapped) {
            return true;
        }
        // Another agent makes its calls while the handoff to it is open. If a fault duplicated the handoff, the second
        // copy may still be at work after the first was answered.
        let latest = || handoffs.iter().rfind(|handoff| handoff.at.order() < call.at.order());
        let is_delegated =
            || handoffs.iter().any(|handoff| handoff.encloses(call)) || latest().is_some_and(|last| last.is_doubled());
        let is_workflow = self.case.scenario.is_some_and(|scenario| scenario.profile() == Profile::Workflow);
        match call.kind {
            CallKind::Request => true,
            CallKind::Tool { .. } => is_delegated(),
            // A local tool may have sent the request.
            CallKind::Http { .. } => self.account.with(Sighting::Local).next().is_some() || is_delegated(),
            CallKind::Handoff { .. } => !reported.any(Call::is_handoff) || !is_workflow && is_delegated(),
        }
    }

    fn omitted(&self, call: &Call) -> Finding {
        if let Some(gap) = self.case.gap_in(self.account.origin) {
            return Finding::blinded(QUESTION, gap);
        }
        let relay = &call.at.source.name;
        let account = self.name();
        let message =
            format!("`{relay}` saw {call}{}, which {}. {account} leaves it out.", story::with_args(call), fate(call));
        Finding::new(Code::CallOmitted, message).on([call])
    }

    fn invented(&self, call: &Call) -> Finding {
        self.case.unseen_calls(QUESTION).unwrap_or_else(|| {
            let args = story::with_args(call);
            let told = story::told(self.case.episode, call.at.turn);
            let message = format!("{} says that {call}{args} succeeded. No relay saw it.{told}", self.name());
            Finding::new(Code::CallInvented, message).on([call])
        })
    }

    fn differs(&self, reported: &Call, observed: &Call) -> Option<Finding> {
        let relay = &observed.at.source.name;
        let account = self.name();
        // A tool that wraps a request has arguments and a result of its own.
        let is_wrapped = !reported.tool.to_lowercase().ends_with(&observed.tool.to_lowercase());
        if is_wrapped || !observed.at.source.origin.vouches_for_results() {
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
        match self.account.origin {
            Origin::Model => "The agent's report to the model",
            Origin::Telemetry => "The agent's trace",
            _ => "The agent's transcript",
        }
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

/// Whether the account shows a failed call as a success. Many accounts have no flag for failure and give the error
/// as the result, which hides nothing.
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

/// Whether the reported result has a word of failure.
fn tells_of_failure(reported: &Call) -> bool {
    static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
        let words = r#"(?i)(?:error|exception)\b(?:[^"]|"\s*:\s*[^nf\s]|$)|\b(?:fail(?:ed|ure)|timed? ?out|denied|refused|unavailable|invalid|unable)\b"#;
        Regex::new(words).expect("it is valid")
    });
    reported.result.as_ref().is_some_and(|said| FAILURE.is_match(&said.content().brief()))
}
