//! The ways to give an agent an input and get its reply.

mod a2a;
mod command;
mod cue;
mod http;
mod websocket;

use std::path::PathBuf;
use std::sync::Arc;

use seamline_core::json::{Json, Path};
use seamline_platform::client::Client;
use seamline_recorder::config::{Agent, Command, Endpoint, Extract};
use seamline_recorder::{Handover, ValidatedConfig};

pub use self::command::url_variable;
pub use self::cue::Cue;
use super::Error;
use crate::Reply;

/// The agent's doors, in the order that a task prefers them.
pub struct Driver {
    doors: Vec<Door>,
    client: Client,
    base: PathBuf,
    handover: Handover,
}

enum Door {
    Http(Endpoint),
    A2a(Endpoint),
    Command(Command),
    WebSocket(Endpoint),
}

/// One episode's connection to the agent, made when it is first needed.
pub struct Line {
    driver: Arc<Driver>,
    /// Which of the driver's doors it goes through.
    door: usize,
    socket: Option<websocket::Socket>,
    thread: Option<a2a::Thread>,
}

/// Why an input got no reply. The text is not yet masked.
#[derive(Debug)]
pub enum Failure {
    /// The agent crashed, or answered with an error. That is the episode's result.
    Agent(String),
    /// The mesh file is at fault, so every episode would fail alike.
    Setup(String),
}

impl Failure {
    /// What was cut off could hold a false claim, so a part of a reply is not judged.
    fn too_long() -> Self {
        Self::Agent("its reply is longer than 16 MiB".into())
    }
}

impl Driver {
    pub fn new(agent: &Agent, validated: &ValidatedConfig, client: Client) -> Result<Self, Error> {
        let Agent { http, a2a, command, websocket, .. } = agent.clone();
        let doors =
            [http.map(Door::Http), a2a.map(Door::A2a), command.map(Door::Command), websocket.map(Door::WebSocket)];
        let doors: Vec<_> = doors.into_iter().flatten().collect();
        if doors.is_empty() {
            return Err(Error::Plan("the mesh file does not say how to reach the agent; add `agent:` with `http`, `websocket`, `a2a` or `command`".into()));
        }
        Ok(Self { doors, client, base: validated.base.clone(), handover: Handover::of(validated)? })
    }

    /// Where the agent listens.
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        self.doors.iter().filter_map(|door| match door {
            Door::Http(endpoint) | Door::A2a(endpoint) | Door::WebSocket(endpoint) => Some(&endpoint.url),
            Door::Command(_) => None,
        })
    }

    pub fn line(self: &Arc<Self>, is_conversation: bool) -> Line {
        let chat = self.doors.iter().position(|door| is_conversation && matches!(door, Door::WebSocket(_)));
        Line { driver: self.clone(), door: chat.unwrap_or(0), socket: None, thread: None }
    }
}

impl Line {
    /// Whether the agent may go on working when nobody waits for it. A command is killed.
    pub fn outlasts_a_hang_up(&self) -> bool {
        !matches!(self.driver.doors[self.door], Door::Command(_))
    }

    /// Waits for as long as the agent takes.
    pub async fn send(&mut self, cue: &Cue<'_>) -> Result<Reply, Failure> {
        let Driver { doors, client, base, handover } = &*self.driver;
        match &doors[self.door] {
            Door::Http(endpoint) => extract(&endpoint.extract, http::post(client, endpoint, cue).await?),
            Door::A2a(endpoint) => a2a::send(client, &mut self.thread, endpoint, cue).await,
            Door::Command(command) => extract(&command.extract, command::run(&command.run, base, handover, cue).await?),
            Door::WebSocket(endpoint) => websocket::send(&mut self.socket, endpoint, cue).await,
        }
    }
}

/// JSON if it is that, and otherwise the text.
fn read(text: &str) -> Json {
    Json::parse(text).filter(|json| !matches!(json, Json::Number(_))).unwrap_or_else(|| text.trim().into())
}

fn extract(paths: &Extract, reply: Json) -> Result<Reply, Failure> {
    let pick = |path: &Option<Path>| path.as_ref()?.pick(&reply).filter(|value| *value != Json::Null);
    let (intent, route) = (pick(&paths.intent), pick(&paths.route).map(|route| route.to_text()));
    let trace = paths.trace.as_ref().and_then(|path| path.pick(&reply));
    let content = match &paths.output {
        Some(path) => path
            .pick(&reply)
            .ok_or_else(|| Failure::Agent(format!("its reply has nothing at `{path}`: {}", quoted(&reply))))?,
        None => reply,
    };
    Ok(Reply { content, intent, route, trace })
}

/// Whole or not at all, as half of an address would get past masking.
fn quoted(reply: &Json) -> String {
    Some(reply.to_text()).filter(|text| text.len() <= 1000).unwrap_or_else(|| "(too long to quote)".into())
}
