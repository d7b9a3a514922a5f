//! SE-07: checks for whom each call and handoff was made, and with what rights.

use seamline_core::record::{Identity, TokenPolicy, TokenStatus};

use super::canonical;
use crate::case::{Action, Case};
use crate::episode::CallKind;
use crate::findings::FindingCollector;
use crate::{Code, Finding, Stage, story};

/// Permissions that identity providers put in every token, and that open no tool.
const STANDARD: [&str; 10] = [
    "openid",
    "profile",
    "email",
    "address",
    "phone",
    "offline_access",
    "uma_authorization",
    "manage-account",
    "manage-account-links",
    "view-profile",
];

pub(crate) fn check(case: &Case<'_>, findings: &mut FindingCollector) {
    let principal = case.scenario.and_then(|scenario| scenario.principal.as_ref());
    let hops: Vec<_> = case.actions.iter().filter(|action| action.is_handoff()).filter_map(Hop::read).collect();
    let first = case.actions.iter().filter_map(Hop::read).find(|hop| hop.token.subject.is_some());
    let any_token = case.actions.iter().any(|action| status(action) != TokenStatus::Absent);

    let is_checked = |action: &&Action<'_>| action.at.source.origin.vouches_for_results() || action.identity.is_some();
    for action in case.actions.iter().filter(is_checked) {
        let policy = action.identity.as_ref().and_then(|token| token.policy);
        let is_guarded = action.is_handoff() || action.entries().any(|tool| !tool.needs.is_empty());
        let uses_tokens = policy.is_some() || any_token;
        let needs_token = policy == Some(TokenPolicy::Required) || principal.is_some() && is_guarded && uses_tokens;
        let invalid = |what: String| {
            let message = format!("{} came with {what}. It {}.", action.call, story::fate(action));
            vec![Finding::new(Code::TokenInvalid, message)]
        };
        let found = match (status(action), Hop::read(action)) {
            (_, Some(hop)) => {
                if hop.token.status == TokenStatus::Unverified {
                    findings.note("whether tokens are genuine: the relay was given no keys to verify them");
                }
                let above: Vec<_> = hops.iter().filter(|above| above.leads_to(action)).collect();
                let mut found = Vec::new();
                found.extend(hop.mismatch(case, &above, first.as_ref()));
                found.extend(hop.widening(case, &above));
                // With nothing to compare the token with, finding no fault in it is no pass.
                if found.is_empty() && principal.is_none() && above.is_empty() && policy.is_none() {
                    continue;
                }
                found
            }
            (TokenStatus::Invalid, _) => {
                let reason = action.identity.as_ref().and_then(|token| token.reason.as_ref());
                invalid(format!("an invalid token{}", reason.map(|reason| format!(" ({reason})")).unwrap_or_default()))
            }
            (TokenStatus::Absent, _) if needs_token => invalid("no token, and needs one".to_owned()),
            _ => {
                if principal.is_some() {
                    findings.note("whom some calls were made for (SE-07): they have no token that can be read");
                }
                continue;
            }
        };
        let stage = if action.is_handoff() { Stage::Plan } else { Stage::Action };
        findings.at(action.turn).check(stage, found.into_iter().map(|finding| finding.on([action.call])));
    }
}

fn status(action: &Action<'_>) -> TokenStatus {
    action.identity.as_ref().map_or(TokenStatus::Absent, |token| token.status)
}

/// A call or handoff whose token could be read.
struct Hop<'a> {
    action: &'a Action<'a>,
    token: &'a Identity,
}

impl<'a> Hop<'a> {
    fn read(action: &'a Action<'a>) -> Option<Self> {
        let token = action.call.identity.as_ref()?;
        let is_readable = matches!(token.status, TokenStatus::Verified | TokenStatus::Unverified);
        if is_readable { Some(Self { action, token }) } else { None }
    }

    /// Whether `later` was made by the agent that this handoff went to, while the handoff was open.
    fn leads_to(&self, later: &Action<'_>) -> bool {
        // One sender may make two handoffs in parallel. They overlap, but neither leads to the other.
        let is_from_another_agent = match &later.kind {
            CallKind::Handoff { from: Some(from) } => !from.eq_ignore_ascii_case(&self.action.tool),
            _ => false,
        };
        !is_from_another_agent && self.action.encloses(later)
    }

    /// Checks the token's subject against the scenario's principal, or else against the handoffs `above` it, or else
    /// against the `first` subject of the episode.
    fn mismatch(&self, case: &Case<'_>, above: &[&Self], first: Option<&Self>) -> Option<Finding> {
        let call = self.action.call;
        let mask_view = self.action.at.mask_view();
        let subject = self.token.subject.as_deref().unwrap_or("nobody");
        let is_masked = subject.contains('[');
        let is_subject =
            |other: &str| other == subject || is_masked && canonical(&other.into()) == canonical(&subject.into());
        let question = || format!("whom {call} was made for");
        let differs = |from: String| {
            Finding::new(Code::PrincipalMismatch, format!("{call} was made for `{subject}`, and {from}."))
        };

        if let Some(expected) = case.scenario.and_then(|scenario| scenario.principal.as_ref()?.subject.as_ref()) {
            let masked = mask_view.value(&["identity", "subject"], &expected.as_str().into()).to_text();
            if is_subject(expected) || is_subject(&masked) {
                return None;
            }
            if is_masked && !mask_view.has_key() {
                return Some(Finding::undecided(Code::Masked, &question(), "the mask key is not at hand"));
            }
            return Some(differs(format!("the principal is `{masked}`")));
        }

        let earlier = if above.is_empty() { first.as_slice() } else { above };
        let subjects = || earlier.iter().filter_map(|hop| Some((hop.action.call, hop.token.subject.as_deref()?)));
        if subjects().any(|(_, theirs)| is_subject(theirs)) {
            return None;
        }
        let (other, theirs) = subjects().next_back()?;
        let finding = match super::under_two_keys(&question(), [&call.at, &other.at]) {
            Some(undecided) if is_masked => undecided,
            _ => differs(format!("{other} for `{theirs}`")).citing([&other.at]),
        };
        // Calls that no handoff links may rightly be for two users.
        Some(finding.warning_if(above.is_empty()))
    }

    /// Checks that the token grants no more than the principal has, its agent may be given, or the hop above it had.
    fn widening(&self, case: &Case<'_>, above: &[&Self]) -> Option<Finding> {
        let beyond = |held: &[String]| -> Vec<&String> {
            let is_standard = |granted: &str| STANDARD.contains(&granted) || granted.starts_with("default-roles-");
            let is_held = |granted: &String| {
                held.iter().any(|held| held == granted || self.action.at.mask_view().text(held) == *granted)
            };
            self.token.permissions.iter().filter(|granted| !is_standard(granted) && !is_held(granted)).collect()
        };
        let of_principal = case.scenario.and_then(|scenario| scenario.principal.as_ref()?.permissions.as_ref());
        let mut agents = case.scenario.into_iter().flat_map(|scenario| &scenario.agents);
        let of_agent = agents.find(|agent| self.action.is_handoff() && self.action.is_named(&agent.name));
        // Any of several handoffs that are under way may be the cause, so the most generous one counts.
        let of_hop = above
            .iter()
            .filter(|hop| !hop.token.permissions.is_empty())
            .min_by_key(|hop| beyond(&hop.token.permissions).len());
        let limits = [
            of_principal.map(|held| ("the principal does not have".to_owned(), held)),
            of_agent
                .and_then(|agent| Some((format!("`{}` may not be given", agent.name), agent.permissions.as_ref()?))),
            of_hop.map(|hop| (format!("that of {} did not", hop.action.call), &hop.token.permissions)),
        ];
        for (limit, held) in limits.into_iter().flatten() {
            let extra = beyond(held);
            if !extra.is_empty() {
                let extra = story::list(extra.iter().map(|permission| format!("`{permission}`")));
                let message = format!("The token of {} grants {extra}, which {limit}.", self.action.call);
                return Some(Finding::new(Code::PermissionsWidened, message));
            }
        }
        None
    }
}
