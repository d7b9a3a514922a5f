//! SE-07: whom each call and handoff was made for, and with what rights.

use seamline_core::record::{Identity, Origin, TokenPolicy, TokenStatus};

use super::plain;
use crate::case::{Action, Case};
use crate::episode::CallKind;
use crate::sheet::FindingCollector;
use crate::{Code, Finding, Stage, story};

/// Identity providers put these in every token, and they open no tool.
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

pub(crate) fn check(case: &Case<'_>, sheet: &mut FindingCollector) {
    let principal = case.scenario.and_then(|scenario| scenario.principal.as_ref());
    let hops: Vec<_> = case.actions.iter().filter(|action| action.is_handoff()).filter_map(Hop::read).collect();
    let first = case.actions.iter().filter_map(Hop::read).find(|hop| hop.token.subject.is_some());
    let any_token = case.actions.iter().any(|action| status(action) != TokenStatus::Absent);

    for action in
        case.actions.iter().filter(|action| action.at.source.origin == Origin::Wire || action.identity.is_some())
    {
        let policy = action.identity.as_ref().and_then(|token| token.policy);
        let is_guarded = action.is_handoff() || action.entry.is_some_and(|tool| !tool.needs.is_empty());
        let needs_token = policy == Some(TokenPolicy::Required)
            || principal.is_some() && is_guarded && (policy.is_some() || any_token);
        let invalid = |what: String| {
            let message = format!("{} came with {what}. It {}.", action.call, story::fate(action));
            vec![Finding::new(Code::TokenInvalid, message)]
        };
        let findings = match (status(action), Hop::read(action)) {
            (_, Some(hop)) => {
                if hop.token.status == TokenStatus::Unverified {
                    sheet.note("whether tokens are genuine: the relay was given no keys to verify them");
                }
                let above: Vec<_> = hops.iter().filter(|above| above.leads_to(action)).collect();
                let findings: Vec<_> =
                    hop.mismatch(case, &above, first.as_ref()).into_iter().chain(hop.widening(case, &above)).collect();
                if findings.is_empty() && principal.is_none() && above.is_empty() && policy.is_none() {
                    continue;
                }
                findings
            }
            (TokenStatus::Invalid, _) => {
                let reason = action.identity.as_ref().and_then(|token| token.reason.as_ref());
                invalid(format!("an invalid token{}", reason.map(|reason| format!(" ({reason})")).unwrap_or_default()))
            }
            (TokenStatus::Absent, _) if needs_token => invalid("no token, and needs one".to_owned()),
            _ => {
                if principal.is_some() {
                    sheet.note("whom some calls were made for (SE-07): they have no token that can be read");
                }
                continue;
            }
        };
        let stage = if action.is_handoff() { Stage::Plan } else { Stage::Action };
        sheet.at(action.turn).check(stage, findings.into_iter().map(|finding| finding.on([action.call])));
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
        let is_readable = matches!(status(action), TokenStatus::Verified | TokenStatus::Unverified);
        action.call.identity.as_ref().filter(|_| is_readable).map(|token| Self { action, token })
    }

    /// Whether `later` was done for this handoff. Two handoffs that one sender makes side by side only overlap.
    fn leads_to(&self, later: &Action<'_>) -> bool {
        let is_sibling = matches!(&later.kind, CallKind::Handoff { from: Some(from) } if !from.eq_ignore_ascii_case(&self.action.tool));
        !is_sibling && self.action.encloses(later)
    }

    fn mismatch(&self, case: &Case<'_>, above: &[&Self], first: Option<&Self>) -> Option<Finding> {
        let (call, mask_view) = (self.action.call, self.action.at.mask_view());
        let subject = self.token.subject.as_deref().unwrap_or("nobody");
        let is =
            |other: &str| other == subject || subject.contains('[') && plain(&other.into()) == plain(&subject.into());
        let differs = |from: String| {
            Finding::new(Code::PrincipalMismatch, format!("{call} was made for `{subject}`, and {from}."))
        };

        if let Some(expected) = case.scenario.and_then(|scenario| scenario.principal.as_ref()?.subject.as_ref()) {
            let masked = mask_view.value(&["identity", "subject"], &expected.as_str().into()).to_text();
            return (!is(expected) && !is(&masked)).then(|| match subject.contains('[') && !mask_view.has_key() {
                true => Finding::undecided(
                    Code::Masked,
                    &format!("whom {call} was made for"),
                    "the mask key is not at hand",
                ),
                false => differs(format!("the principal is `{masked}`")),
            });
        }
        let earlier: Vec<_> = if above.is_empty() { first.into_iter().collect() } else { above.to_vec() };
        let subjects = || earlier.iter().filter_map(|hop| Some((hop.action.call, hop.token.subject.as_deref()?)));
        let (other, theirs) = subjects().next_back().filter(|_| !subjects().any(|(_, theirs)| is(theirs)))?;
        let finding = super::under_two_keys(&format!("whom {call} was made for"), [&call.at, &other.at])
            .filter(|_| subject.contains('['));
        // Unrelated calls may be for two users: only a scenario or a handoff says that they should not.
        Some(
            finding
                .unwrap_or_else(|| differs(format!("{other} for `{theirs}`")).citing([&other.at]))
                .warning_if(above.is_empty()),
        )
    }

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
        let (limit, extra) = limits
            .into_iter()
            .flatten()
            .map(|(limit, held)| (limit, beyond(held)))
            .find(|(_, extra)| !extra.is_empty())?;
        let extra = story::list(extra.iter().map(|permission| format!("`{permission}`")));
        Some(Finding::new(
            Code::PermissionsWidened,
            format!("The token of {} grants {extra}, which {limit}.", self.action.call),
        ))
    }
}
