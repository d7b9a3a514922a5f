//! Issues the token with which an agent acts for a scenario's principal.

use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use seamline_catalog::Principal;
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::Identity;
use serde_json::json;

use crate::shell::user_command;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// Gets a token from `identity.token_command`, or else signs one with `identity.secret`.
///
/// Returns `None` if there is no principal, or the mesh has neither. The caller must mask an error.
pub(super) async fn issue(
    validated: &ValidatedConfig,
    principal: Option<&Principal>,
    episode: &str,
    lifetime: Duration,
) -> Result<Option<String>, String> {
    let Some(Principal { subject: Some(subject), permissions }) = principal else { return Ok(None) };
    let identity = &validated.config.identity;
    let permissions = permissions.clone().unwrap_or_default();
    let token = match (&identity.token_command, &identity.secret) {
        (Some(command), _) => {
            let shell = user_command(command, &validated.base, COMMAND_TIMEOUT);
            let shell = shell.env("SEAMLINE_SUBJECT", subject).env("SEAMLINE_PERMISSIONS", permissions.join(" "));
            shell.run().await.map(|output| output.trim().to_owned()).map_err(|error| error.to_string())
        }
        (None, Some(secret)) => {
            sign(identity, secret, subject, &permissions, episode, lifetime).map_err(|error| error.to_string())
        }
        (None, None) => return Ok(None),
    };
    let token = token?;
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("`token_command` must print the token and nothing else".into());
    }
    Ok(Some(token))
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
    let mut claims = json!({
        "sub": subject,
        "scope": permissions.join(" "),
        "jti": episode,
        "iat": now,
        "exp": now + lifetime.as_secs() + 1,
    });
    if let Some(issuer) = &identity.issuer {
        claims["iss"] = json!(issuer);
    }
    if let Some(audience) = identity.audience.first() {
        claims["aud"] = json!(audience);
    }
    if let Some(claim) = &identity.claims.subject {
        claims[claim] = json!(subject);
    }
    if let Some(claim) = &identity.claims.permissions {
        claims[claim] = json!(permissions);
    }
    let algorithm = match identity.algorithms.first() {
        Some(name) => name.to_ascii_uppercase().parse()?,
        None => Algorithm::HS256,
    };
    jsonwebtoken::encode(&Header::new(algorithm), &claims, &EncodingKey::from_secret(secret.as_bytes())?)
}
