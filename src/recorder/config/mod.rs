//! `seamline.yaml`, as people write it. Nothing here has `Debug`: values can be secrets once `${NAME}` is filled in.

mod agent;
mod identity;
mod relay;
mod ship;
mod variables;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;

use schemars::JsonSchema;
use seamline_catalog::FaultRule;
use seamline_catalog::document::Duration;
use seamline_evidence::log::{Durability, Log, Retention, SourceName};
use serde::{Deserialize, Serialize};

pub use seamline_state::Spec as State;

pub use self::agent::{Agent, Command, Endpoint, Extract, Grader};
pub use self::identity::{Claims, Identity};
pub use self::relay::{Guard, Listen, Protocol, Relay, Tls};
pub use self::ship::Ship;
pub(super) use self::variables::expand;

/// The relays and observers of one process. Paths start from this file's folder.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Mesh")]
pub struct Config {
    /// The format of this file: 1.
    pub version: u32,
    /// The folder to write evidence to.
    pub evidence: PathBuf,
    /// What a call waits for before it is forwarded.
    pub durability: Durability,
    /// The size at which a segment of the log is full, and is compressed.
    pub segment_bytes: u64,
    /// Where to copy the evidence to, as it is written.
    pub ship: Option<Ship>,
    /// How much of the evidence `seamline up` keeps. Without it, all is kept.
    pub retain: Retention,
    /// Lets listeners bind addresses that other hosts can reach.
    pub allow_remote: bool,
    /// The control API. It needs `SEAMLINE_CONTROL_TOKEN`.
    pub control: Option<Control>,
    /// The catalog that the control API takes scenarios from and judges by.
    pub catalog: Option<PathBuf>,
    /// The relays, by name.
    pub relays: BTreeMap<SourceName, Relay>,
    /// The systems of record, by name.
    pub state: BTreeMap<SourceName, seamline_state::Spec>,
    /// The control URLs of sidecars in other processes. Episodes and faults reach them too.
    pub peers: Vec<String>,
    /// How tokens are read, checked and issued.
    pub identity: Identity,
    /// What is masked besides the defaults, and what is not.
    pub mask: Mask,
    /// Faults for all traffic through this process, counted for each episode.
    pub faults: Vec<FaultRule>,
    /// What the relays refuse.
    pub enforce: Enforce,
    /// How long the end of a turn waits.
    pub wait: Wait,
    /// The agent that `seamline run` drives.
    pub agent: Option<Agent>,
    /// The model that answers a catalog's `rubrics`.
    pub grader: Option<Grader>,
}

/// The control API's listener.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Control {
    /// The address to listen on.
    pub listen: Listen,
    /// Names that clients may use in `Host`, besides loopback names and addresses.
    #[serde(default)]
    pub allowed_hosts: Vec<String>,
    /// Serve HTTPS.
    #[serde(default)]
    pub tls: Option<Tls>,
}

/// What is masked besides the defaults, and what is not.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mask {
    /// Patterns, by the label of their pseudonyms.
    pub rules: BTreeMap<String, String>,
    /// Fields to leave as they are, such as `$.args.invoice_phone`.
    pub keep: Vec<String>,
}

/// What the relays of one process refuse, counted together for each episode.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Enforce {
    /// Refuse an episode's calls and handoffs beyond this many.
    pub max_calls: Option<usize>,
    /// Refuse those that come longer than this after its first, such as 10m.
    pub max_time: Option<Duration>,
    /// Refuse those that break this contract's tool-call rules.
    pub contract: Option<PathBuf>,
}

/// How long the end of a turn waits.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Wait {
    /// At most this long for calls in flight.
    pub calls: Duration,
    /// At most this long for spans. SDKs send a batch every five seconds.
    pub spans: Duration,
    /// Until the state has been the same for this long. Set it if tools write after they have answered.
    pub settle: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: 1,
            evidence: "evidence".into(),
            durability: Durability::default(),
            segment_bytes: Log::SEGMENT_BYTES,
            ship: None,
            retain: Retention::default(),
            allow_remote: false,
            control: None,
            catalog: None,
            relays: BTreeMap::new(),
            state: BTreeMap::new(),
            peers: Vec::new(),
            identity: Identity::default(),
            mask: Mask::default(),
            faults: Vec::new(),
            enforce: Enforce::default(),
            wait: Wait::default(),
            agent: None,
            grader: None,
        }
    }
}

impl Default for Wait {
    fn default() -> Self {
        let [calls, spans, settle] = [5000, 7000, 0].map(Duration::from_millis);
        Self { calls, spans, settle }
    }
}

impl Config {
    /// Whether any relay has a guard.
    pub fn has_guard(&self) -> bool {
        self.relays.values().any(|relay| relay.guard.is_on())
    }

    /// Each address that is listened on, with its place in the file.
    pub fn addresses(&self) -> impl Iterator<Item = (String, SocketAddr)> {
        let relays = self.relays.iter().map(|(name, relay)| (format!("relays/{name}/listen"), relay.listen.0));
        self.control.iter().map(|control| ("control/listen".to_owned(), control.listen.0)).chain(relays)
    }
}
