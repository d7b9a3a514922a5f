//! The requests and replies, and `wrk` to send them.

use std::io::Write;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::proxy::pinned;

/// So many different requests are sent in turn, with the tokens of so many users.
const REQUESTS: usize = 4096;
const USERS: usize = 16;
pub(crate) const PROSE: &str = "The parcel was collected from the depot on 2026-03-14 and the customer confirmed that the second item \
    arrived damaged. A refund of 42.50 was approved under the returns policy, and no replacement is needed. ";

#[derive(Clone, Copy)]
pub(crate) enum Traffic {
    Mcp,
    Rest,
    A2a,
}

pub(crate) struct Load {
    pub requests: u64,
    pub p50: f64,
    pub p99: f64,
}

impl Traffic {
    pub(crate) const ALL: [Self; 3] = [Self::Mcp, Self::Rest, Self::A2a];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Mcp => "/mcp",
            Self::Rest => "/refunds",
            Self::A2a => "/a2a",
        }
    }

    /// About 1 KiB, with one phone number.
    pub(crate) fn reply(self) -> Value {
        let text = format!("{}Call +1 415 555 0100.", &PROSE.repeat(5)[..900]);
        let rpc = |result| json!({ "jsonrpc": "2.0", "id": 1, "result": result });
        match self {
            Self::Mcp => rpc(json!({ "content": [{ "type": "text", "text": text }], "isError": false })),
            Self::Rest => json!({ "id": 7031, "status": "refunded", "amount": 42.5, "currency": "USD", "note": text }),
            Self::A2a => {
                rpc(json!({ "message": { "messageId": "m-1", "role": "ROLE_AGENT", "parts": [{ "text": text }] } }))
            }
        }
    }

    /// About 400 bytes, with one e-mail address.
    fn request(self, n: usize) -> Value {
        let args = json!({
            "order_id": format!("A-{}", 1000 + n),
            "amount": n as f64 / 4.0,
            "email": format!("customer.{n}@example.com"),
            "reason": PROSE.repeat(2)[n % 40..][..190 + n % 50],
        });
        let rpc = |method, params| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        match self {
            Self::Mcp => rpc("tools/call", json!({ "name": "refund", "arguments": args })),
            Self::Rest => args,
            Self::A2a => rpc(
                "SendMessage",
                json!({ "message": { "messageId": format!("m-{n}"), "role": "ROLE_USER", "parts": [{ "data": args }] } }),
            ),
        }
    }
}

/// About 600 bytes, as an RS256 token is.
fn token(user: usize) -> String {
    let claims = json!({
        "iss": "https://id.example", "sub": format!("customer-{user}"), "aud": "tools", "azp": "support-agent",
        "scope": "orders:read orders:refund", "iat": 1_790_000_000, "exp": 4_000_000_000_u64,
    });
    let parts = [r#"{"alg":"RS256","kid":"k1"}"#.into(), claims.to_string().into_bytes(), vec![user as u8; 256]];
    parts.map(|part: Vec<u8>| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

pub(crate) fn run(traffic: Traffic, port: u16, connections: u32, seconds: u32) -> anyhow::Result<Load> {
    let mut script = NamedTempFile::new()?;
    let requests: String =
        (0..REQUESTS).map(|n| format!("{{'{}', [==[{}]==]}},\n", token(n % USERS), traffic.request(n))).collect();
    write!(script, "local given = {{{requests}}}\n{}", include_str!("load.lua"))?;

    let mut wrk = pinned("wrk", "0");
    wrk.args(["-t1", &format!("-c{connections}"), &format!("-d{seconds}s"), "--timeout", "10s", "-s"])
        .arg(script.path());
    let output = wrk.arg(format!("http://127.0.0.1:{port}{}", traffic.path())).output()?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    let figures =
        said.lines().find_map(|line| line.strip_prefix("figures ")).with_context(|| format!("wrk failed: {said}"))?;
    let [requests, errors, p50, p99]: [f64; 4] = serde_json::from_str(figures)?;
    ensure!(errors == 0.0 && requests > 0.0, "some requests failed: {said}");
    Ok(Load { requests: requests as u64, p50, p99 })
}
