//! Tokens for a scenario's principal.

use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use seamline_catalog::Principal;
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::Identity;
use serde_json::json;

use crate::shell::user_command;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// `None` if there is no principal, or the mesh has no way to issue tokens. An error is not masked.
pub async fn issue(
    blueprint: &ValidatedConfig,
    principal: Option<&Principal>,
    episode: &str,
    lifetime: Duration,
) -> Result<Option<String>, String> {
    let Some(Principal { subject: Some(subject), permissions }) = principal else { return Ok(None) };
    let (identity, permissions) = (&blueprint.config.identity, permissions.clone().unwrap_or_default());
    let token = match (&identity.token_command, &identity.secret) {
        (Some(command), _) => {
            let shell = user_command(command, &blueprint.base, COMMAND_TIMEOUT);
            let shell = shell.env("SEAMLINE_SUBJECT", subject).env("SEAMLINE_PERMISSIONS", permissions.join(" "));
            shell.run().await.map(|output| output.trim().to_owned()).map_err(|error| error.to_string())
        }
        (None, Some(secret)) => {
            sign(identity, secret, subject, &permissions, episode, lifetime).map_err(|error| error.to_string())
        }
        (None, None) => return Ok(None),
    };
    let token = Some(token?).filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()));
    token.map(Some).ok_or_else(|| "`token_command` must print the token and nothing else".into())
}

fn sign(
    identity: &Identity,
    secret: &str,
    subject: &str,
    permissions: &[String],
    episode: &str,
    lifetime: Duration,
) -> jsonwebtoken::errors::Result<String> {
    let now = jsonwebtoken::get_current_timestamp();
    let mut claims = json!({ "sub": subject, "scope": permissions.join(" "), "jti": episode, "iat": now, "exp": now + lifetime.as_secs() + 1 });
    let pinned = [("iss", identity.issuer.as_ref()), ("aud", identity.audience.first())];
    pinned
        .into_iter()
        .filter_map(|(claim, value)| Some((claim, value?)))
        .for_each(|(claim, value)| claims[claim] = json!(value));
    identity.claims.subject.iter().for_each(|claim| claims[claim] = json!(subject));
    identity.claims.permissions.iter().for_each(|claim| claims[claim] = json!(permissions));
    let algorithm =
        identity.algorithms.first().map_or(Ok(Algorithm::HS256), |name| name.to_ascii_uppercase().parse())?;
    jsonwebtoken::encode(&Header::new(algorithm), &claims, &EncodingKey::from_secret(secret.as_bytes())?)
}
