//! Turns what a relay reports into the records that the log stores.

use seamline_core::record;
use seamline_core::record::{TokenPolicy, TokenStatus};
use seamline_proxies::identity::{Identity, Validity};
use seamline_proxies::observer::{Context, Opaque, Reply};

use crate::registry::Clues;

/// What a request says about its episode.
pub(super) fn clues<'a>(context: &Context<'a>) -> Clues<'a> {
    let token = context.identity.and_then(|identity| identity.digest.as_ref());
    Clues { token, trace: trace(context).map(|(trace, _)| trace), labels: context.labels, ..Clues::default() }
}

/// The trace and span ids of a valid `traceparent`. They are stored unmasked, so nothing else may pass for them.
pub(super) fn trace<'a>(context: &Context<'a>) -> Option<(&'a str, &'a str)> {
    let is_id = |id: &str, length| {
        id.len() == length
            && id.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
            && id.bytes().any(|c| c != b'0')
    };
    let mut fields = context.traceparent?.trim().split('-').skip(1);
    let trace = fields.next()?;
    let span = fields.next()?;
    if is_id(trace, 32) && is_id(span, 16) { Some((trace, span)) } else { None }
}

/// The stored form of an identity. Its `permissions` take in the token's scopes and roles.
pub(super) fn identity(identity: &Identity, policy: Option<TokenPolicy>, digest: Option<String>) -> record::Identity {
    let Identity { status, subject, issuer, client, actors, audience, scopes, roles, permissions, expires, .. } =
        identity.clone();
    let (status, reason) = match status {
        Validity::Verified => (TokenStatus::Verified, None),
        Validity::Unverified => (TokenStatus::Unverified, None),
        Validity::Invalid(reason) => (TokenStatus::Invalid, Some(reason.to_owned())),
        Validity::Opaque => (TokenStatus::Opaque, None),
        Validity::Absent => (TokenStatus::Absent, None),
    };
    let mut permissions = [&permissions[..], &scopes, &roles].concat();
    permissions.sort();
    permissions.dedup();
    record::Identity {
        status,
        policy,
        reason,
        subject,
        issuer,
        client,
        actors,
        audience,
        permissions,
        scopes,
        roles,
        expires,
        digest,
    }
}

pub(super) fn result<'a>(call: u64, reply: &Reply<'a>) -> record::CallResult<'a> {
    record::CallResult {
        call,
        outcome: reply.outcome,
        seen: reply.seen.map(|seen| record::Seen { outcome: seen.outcome, result: seen.result }),
        state: reply.state.map(|state| record::word(state).into()),
        blame: reply.blame,
        status: reply.status,
        error: reply.error.map(Into::into),
        result: reply.result,
        truncated: reply.truncated,
        late: reply.late,
        loose_id: reply.loose_id,
        events: reply.events,
        duration_us: reply.duration.as_micros().try_into().ok(),
    }
}

pub(super) fn opaque<'a>(traffic: &Opaque<'a>, digest: String) -> record::Opaque<'a> {
    record::Opaque {
        direction: traffic.direction,
        reason: traffic.reason.into(),
        length: traffic.length,
        digest: digest.into(),
    }
}
