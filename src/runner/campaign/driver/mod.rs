//! The ways to give an agent an input and get its reply.

mod a2a;
mod command;

mod http;
mod turn_input;
mod websocket;

use std::path::PathBuf;
use std::sync::Arc;

use seamline_core::json::{Json, Path};
use seamline_platform::client::Client;
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::{Agent, Command, Endpoint, Extract};

pub(crate) use self::command::{read_printed, url_variable};
pub(crate) use self::turn_input::TurnInput;
use super::Error;
use crate::Reply;
use crate::redirect::Redirects;

/// Reaches the agent in the ways that the mesh file's `agent:` section gives.
pub(super) struct Driver {
    /// A task or an event uses the first. There is none only if a command is watched.
    transports: Vec<Transport>,
    redirects: Redirects,
    client: Client,
    base: PathBuf,
}

/// One way to reach the agent.
enum Transport {
    Http(Endpoint),
    A2a(Endpoint),
    Command(Command),
    WebSocket(Endpoint),
}

/// One episode's connection to the agent, made when it is first needed.
pub(super) struct Connection {
    driver: Arc<Driver>,
    /// An index into the driver's transports.
    transport: usize,
    /// Set by the first input over a WebSocket.
    socket: Option<websocket::Socket>,
    /// Set by the first input over A2A.
    conversation: Option<a2a::Conversation>,
}

/// Why an input got no reply. The text is not yet masked.
#[derive(Debug)]
pub(super) enum Failure {
    /// The agent crashed, or answered with an error. That is the episode's result.
    Agent(String),
    /// The mesh file is at fault, so every episode would fail alike.
    Setup(String),
}

impl Failure {
    /// A reply that is too long fails the episode, because the part that was cut off could hold a false claim.
    fn too_long() -> Self {
        Self::Agent("its reply is longer than 16 MiB".into())
    }
}

impl Driver {
    pub(super) fn new(
        agent: &Agent,
        validated: &ValidatedConfig,
        redirects: Redirects,
        client: Client,
    ) -> Result<Self, Error> {
        let Agent { http, a2a, command, websocket, .. } = agent.clone();
        let transports = [
            http.map(Transport::Http),
            a2a.map(Transport::A2a),
            command.map(Transport::Command),
            websocket.map(Transport::WebSocket),
        ];
        let transports: Vec<_> = transports.into_iter().flatten().collect();
        Ok(Self { transports, redirects, client, base: validated.base.clone() })
    }

    /// Whether the mesh file gives any way to reach the agent.
    pub(super) fn reaches_an_agent(&self) -> bool {
        !self.transports.is_empty()
    }

    /// Where the agent listens.
    pub(super) fn urls(&self) -> impl Iterator<Item = &String> {
        self.transports.iter().filter_map(|transport| match transport {
            Transport::Http(endpoint) | Transport::A2a(endpoint) | Transport::WebSocket(endpoint) => {
                Some(&endpoint.url)
            }
            Transport::Command(_) => None,
        })
    }

    /// A connection for one episode. A conversation prefers a WebSocket.
    pub(super) fn connection(self: &Arc<Self>, is_conversation: bool) -> Connection {
        let websocket = self.transports.iter().position(|transport| matches!(transport, Transport::WebSocket(_)));
        let transport = if is_conversation { websocket.unwrap_or(0) } else { 0 };
        Connection { driver: self.clone(), transport, socket: None, conversation: None }
    }
}

impl Connection {
    /// Whether the agent may go on working once the connection is dropped. A command does not, as it is killed.
    pub(crate) fn outlasts_a_hang_up(&self) -> bool {
        !matches!(self.driver.transports[self.transport], Transport::Command(_))
    }

    /// Gives the agent one input, and waits for its reply with no time limit.
    pub(super) async fn send(&mut self, input: &TurnInput<'_>) -> Result<Reply, Failure> {
        let Driver { transports, redirects, client, base } = &*self.driver;
        match &transports[self.transport] {
            Transport::Http(endpoint) => extract(&endpoint.extract, http::post(client, endpoint, input).await?),
            Transport::A2a(endpoint) => a2a::send(client, &mut self.conversation, endpoint, input).await,
            Transport::Command(command) => {
                extract(&command.extract, command::run(&command.run, base, redirects, input).await?)
            }
            Transport::WebSocket(endpoint) => websocket::send(&mut self.socket, endpoint, input).await,
        }
    }
}

/// Reads what the agent sent as JSON if it can, and otherwise as text. A bare number counts as text.
pub(crate) fn read_reply(text: &str) -> Json {
    Json::parse(text).filter(|json| !matches!(json, Json::Number(_))).unwrap_or_else(|| text.trim().into())
}

/// Takes the parts of a reply from where the mesh file's `extract` says that they are.
fn extract(paths: &Extract, reply: Json) -> Result<Reply, Failure> {
    let pick = |path: &Option<Path>| path.as_ref()?.pick(&reply).filter(|value| *value != Json::Null);
    let intent = pick(&paths.intent);
    let route = pick(&paths.route).map(|route| route.to_text());
    let trace = paths.trace.as_ref().and_then(|path| path.pick(&reply));
    let content = match &paths.output {
        Some(path) => path
            .pick(&reply)
            .ok_or_else(|| Failure::Agent(format!("its reply has nothing at `{path}`: {}", quoted(&reply))))?,
        None => reply,
    };
    Ok(Reply { content, intent, route, trace })
}

/// A reply for an error message. It is quoted whole or not at all, as half of an address would get past masking.
fn quoted(reply: &Json) -> String {
    let text = reply.to_text();
    if text.len() <= 1000 { text } else { "(too long to quote)".into() }
}
