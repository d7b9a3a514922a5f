//! How a stdio wrapper hands its traffic over to the run that it was started under.
//!
//! An agent may start `seamline proxy mcp -- SERVER` itself. That wrapper starts its server as ever, and opens two
//! connections to the run: one stands for the client, and one for the server. The run relays between the two. So the
//! calls meet the run's episodes, faults and masking as those of any relay do, and no key leaves the run.
//!
//! `wrapper.rs` is the wrapper's side, and `sidecar/wrapper_server.rs` the run's.

mod wrapper;

use std::{fmt, io};

use seamline_catalog::FaultRule;
use seamline_platform::local_socket::LocalStream;
use seamline_platform::process::Process;
use seamline_proxies::mcp::stdio::Peer;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

pub use self::wrapper::FoundRun;
use crate::config::{Enforce, Mask};

/// The longest greeting or answer. Fault rules with made-up results are most of it.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// The value of `SEAMLINE_HANDOVER`, which tells a wrapper of its run. It holds no secret.
pub struct Handover {
    /// The name of the run's process, which is that of its socket too.
    run: String,
    /// The episode that the agent was started for, unless it serves them all.
    episode: Option<String>,
}

/// The first line on each of a wrapper's connections. The answer is a `Result<Server, String>`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Greeting {
    /// This connection stands for the server. It is made first.
    Server { wrapper: u64 },
    /// This one stands for the client of the same wrapper.
    Client { wrapper: u64, episode: Option<String>, max_record_bytes: usize, flags: Box<WrapperFlags> },
}

/// Who is to answer a wrapper's client.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Server {
    /// The wrapper starts its server.
    Real,
    /// The run answers from its cassette, and no server is started.
    Replayed,
}

/// What a wrapper's own flags ask for, besides what the run does.
#[derive(Serialize, Deserialize)]
pub(crate) struct WrapperFlags {
    pub name: String,
    pub mask: Mask,
    pub faults: Vec<FaultRule>,
    pub enforce: Enforce,
}

/// One connection between a wrapper and a run. After the greeting and its answer, it carries the traffic as it is.
pub(crate) struct Link(pub Peer<BufReader<OwnedReadHalf>, OwnedWriteHalf>);

impl Handover {
    /// The variable's name.
    pub const VARIABLE: &str = "SEAMLINE_HANDOVER";
    /// The value that keeps a wrapper out of any run.
    pub const NONE: &str = "none";

    /// For an agent that this process starts, for one `episode` or for all.
    pub fn to_this_run(episode: Option<&str>) -> Self {
        let run = Process::own().map_or_else(|| Self::NONE.to_owned(), |process| process.name());
        Self { run, episode: episode.map(str::to_owned) }
    }

    fn parse(value: &str) -> Self {
        match value.split_once('/') {
            Some((run, episode)) => Self { run: run.to_owned(), episode: Some(episode.to_owned()) },
            None => Self { run: value.to_owned(), episode: None },
        }
    }
}

impl fmt::Display for Handover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.episode {
            Some(episode) => write!(f, "{}/{episode}", self.run),
            None => f.write_str(&self.run),
        }
    }
}

impl Link {
    pub(crate) fn new(stream: LocalStream) -> Self {
        let (from, to) = stream.into_split();
        Self(Peer { from: BufReader::new(from), to })
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.0.to.write_all(line.as_bytes()).await
    }

    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        (&mut self.0.from).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await?;
        Ok(serde_json::from_slice(&line)?)
    }
}
