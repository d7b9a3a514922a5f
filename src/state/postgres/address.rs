//! Reads a PostgreSQL URL.
//!
//! The driver parses most of it. `sslmode` and `sslrootcert` are read here, since the driver knows only three values
//! of the first and nothing of the second.

use std::path::Path;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::tls::{Roots, Trust};

/// Replaces the driver's own message, which can quote a part of the password.
const MALFORMED: &str = "this is not a PostgreSQL URL, or it has an unknown parameter; \
    write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, and percent-encode the password";

/// Parameters that tell other clients about a pooler. The URL is often shared with them, so these are dropped.
const POOL_SETTINGS: [&str; 5] =
    ["pgbouncer", "connection_limit", "pool_timeout", "statement_cache_size", "prepared_statement_cache_size"];

/// Reads a URL, giving `sslmode` and `sslrootcert` the meaning that libpq does. No error quotes it.
pub(super) fn parse(url: &str, base_dir: &Path) -> Result<(Config, Trust), String> {
    let (scheme, rest) = url.split_once("://").ok_or(MALFORMED)?;
    // SQLAlchemy names its driver in the scheme, and `DATABASE_URL` is often shared with it.
    let scheme = scheme.split('+').next().unwrap_or(scheme);
    let (credentials, rest) = rest.split_at(rest.find('@').unwrap_or(0));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));

    let mut mode = None;
    let mut root_file = None;
    let mut others = Vec::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => root_file = Some(percent_decode_str(value).decode_utf8_lossy()),
            Some((name, _)) if POOL_SETTINGS.contains(&name) => {}
            _ => others.push(parameter),
        }
    }
    let url = format!("{scheme}://{credentials}{place}?{}", others.join("&"));
    let mut config: Config = url.parse().map_err(|_| MALFORMED)?;
    if config.get_application_name().is_none() {
        config.application_name("seamline");
    }

    let roots = root_file.map(|file| if file == "system" { Roots::System } else { Roots::File(base_dir.join(&*file)) });
    let (mode, trust) = match (mode, roots) {
        (Some("disable"), _) => (SslMode::Disable, Trust::Anyone),
        (Some("verify-full"), roots) | (None | Some("require" | "verify-ca"), roots @ Some(Roots::System)) => {
            (SslMode::Require, Trust::Host(roots.unwrap_or(Roots::System)))
        }
        (Some("require" | "verify-ca"), Some(roots)) => (SslMode::Require, Trust::Issuer(roots)),
        (Some("verify-ca"), None) => return Err("`sslmode=verify-ca` needs `sslrootcert=FILE`".into()),
        (Some("require"), None) => (SslMode::Require, Trust::Anyone),
        (None | Some("prefer" | "allow"), roots) => (SslMode::Prefer, roots.map_or(Trust::Anyone, Trust::Issuer)),
        (Some(_), _) => {
            return Err("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full".into());
        }
    };
    config.ssl_mode(mode);
    Ok((config, trust))
}
