//! An entry of `relays:`.

use std::borrow::Cow;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use seamline_proxies::a2a::SignedCards;
use serde::Deserialize;

/// A listener in front of one upstream.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Relay {
    /// What it reads.
    pub protocol: Protocol,
    /// The address to listen on. By default, any free port on loopback.
    #[serde(default)]
    pub listen: Listen,
    /// The URL to forward to. For `otlp` it is optional: a collector that gets every export too.
    #[serde(default)]
    pub upstream: Option<String>,
    /// The URL that clients reach the relay at, if that is not the address that it listens on.
    #[serde(default)]
    pub advertise: Option<String>,
    /// Names that clients may use in `Host` and `Origin`, besides loopback names and addresses.
    #[serde(default)]
    pub allowed_hosts: Vec<String>,
    /// Serve HTTPS.
    #[serde(default)]
    pub tls: Option<Tls>,
    /// A PEM file of certificates to trust for the upstream, besides the system's.
    #[serde(default)]
    pub upstream_ca: Option<PathBuf>,
    /// Speak HTTP/2 to an `http` upstream.
    #[serde(default)]
    pub upstream_h2c: bool,
    /// The most bytes of one message that are recorded. 8 MiB unless given, and 64 MiB for `otlp` and `model`.
    #[serde(default)]
    pub max_record_bytes: Option<usize>,
    /// The agent may never need it, so it is no sign of a bypass if it sees no traffic.
    #[serde(default)]
    pub optional: bool,
    /// For `rest`, an OpenAPI description, whose `operationId`s name the calls.
    #[serde(default)]
    pub openapi: Option<PathBuf>,
    /// For `a2a`, the agent that sends through this relay, where tokens do not say.
    #[serde(default)]
    pub from: Option<String>,
    /// For `a2a`, what to do with a signed card: `strip` its signature and rewrite it, or `pass` it as it is.
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = ["strip", "pass"]))]
    pub signed_cards: SignedCards,
    /// For `model`, hold each final reply and have a false one put right: `true`, or `{ contract: FILE }`.
    #[serde(default)]
    pub guard: Guard,
}

/// Whether a model relay checks each final reply before the agent gets it.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "write `guard: true`, or `guard: { contract: FILE }`")]
pub enum Guard {
    /// If it is on, it checks for false claims.
    Switch(bool),
    /// It checks for false claims, and upholds a contract.
    With {
        /// A ContractSpec file, whose recovery strategies are carried out.
        contract: PathBuf,
    },
}

/// What a relay reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// Model Context Protocol
    Mcp,
    /// Any HTTP API
    Rest,
    /// Agent2Agent
    A2a,
    /// OpenTelemetry spans, logs and metrics
    Otlp,
    /// A model's API: OpenAI, Anthropic, Gemini, Ollama, or one that is compatible
    Model,
}

/// A listener's certificate.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Tls {
    /// A PEM file with the chain, the listener's own certificate first.
    pub cert: PathBuf,
    /// A PEM file with the private key.
    pub key: PathBuf,
}

/// An address to listen on. A port alone is on loopback.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl Relay {
    /// A relay on any free port, with nothing else set.
    pub fn new(protocol: Protocol, upstream: Option<String>) -> Self {
        let only_protocol = serde_json::json!({ "protocol": protocol.name() });
        Self { upstream, ..serde_json::from_value(only_protocol).expect("every other field has a default") }
    }
}

impl Protocol {
    /// Its word in files and records.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Rest => "rest",
            Self::A2a => "a2a",
            Self::Otlp => "otlp",
            Self::Model => "model",
        }
    }
}

impl Guard {
    /// The guard that the flags `--guard` and `--contract` ask for.
    pub fn new(is_on: bool, contract: Option<PathBuf>) -> Self {
        contract.filter(|_| is_on).map_or(Self::Switch(is_on), |contract| Self::With { contract })
    }

    /// Whether replies are checked.
    pub fn is_on(&self) -> bool {
        *self != Self::Switch(false)
    }
}

impl Default for Guard {
    fn default() -> Self {
        Self::Switch(false)
    }
}

impl Default for Listen {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, 0).into())
    }
}

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port =
            text.strip_prefix("localhost:").unwrap_or(text).parse().map(|port| (Ipv4Addr::LOCALHOST, port).into());
        port.or_else(|_| text.parse()).map(Self).map_err(|_| "write an IP address and a port, such as 127.0.0.1:7401")
    }
}

impl TryFrom<String> for Listen {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl JsonSchema for Listen {
    fn schema_name() -> Cow<'static, str> {
        "Listen".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer"], "examples": ["127.0.0.1:7401"] })
    }
}
