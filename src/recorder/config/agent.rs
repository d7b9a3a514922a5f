//! The `agent:` and `grader:` sections.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use seamline_catalog::document::Duration;
use seamline_catalog::matcher::Matcher;
use seamline_core::json::{Json, Path};
use serde::Deserialize;

/// How to reach the agent. Conversations prefer `websocket`, and tasks and events prefer any other way.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    /// Post each input to a URL.
    pub http: Option<Endpoint>,
    /// Hold a conversation over a WebSocket.
    pub websocket: Option<Endpoint>,
    /// Send each input as an A2A message.
    pub a2a: Option<Endpoint>,
    /// Run a shell command for each input, which it gets on its standard input.
    pub command: Option<Command>,
    /// A shell command that starts the agent and its tools once the relays listen. It is killed when the run ends.
    pub start: Option<String>,
    /// Before each episode: a shell command to run, or a URL to post to.
    pub reset: Option<String>,
    /// How long the agent may take over one input. 60s unless given.
    pub timeout: Option<Duration>,
}

/// An agent that listens. Its URL alone will do.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Endpoint {
    /// Where to send. Like `headers` and `body`, it can hold `{{input}}`, `{{episode}}`, `{{token}}` and the like.
    pub url: String,
    /// Headers to send besides the episode's own.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// What to send. By default an object is sent as it is, and text as `{"input": TEXT}`.
    #[serde(default)]
    pub body: Option<Json>,
    /// Where the reply has what.
    #[serde(default)]
    pub extract: Extract,
    /// For `websocket`, the message that ends a turn. By default, the first that has an output. If it has none,
    /// the outputs of the messages before it are joined.
    #[serde(default)]
    pub until: Option<Matcher>,
}

/// An agent that is a program. Its command alone will do.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Command {
    /// The shell command.
    pub run: String,
    /// Where its standard output has what, if that is JSON.
    #[serde(default)]
    pub extract: Extract,
}

/// Paths into an agent's reply.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Extract {
    /// What it said. By default, the whole reply.
    pub output: Option<Path>,
    /// What it took the request to be.
    pub intent: Option<Path>,
    /// The agent that it chose.
    pub route: Option<Path>,
    /// Its own list of the calls that it made.
    pub trace: Option<Path>,
}

/// A model behind an OpenAI-compatible API, for rubrics, `calibrate` and `annotate`. It is shown masked text only.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Grader {
    /// The API's base URL, such as `http://127.0.0.1:11434/v1`. It may end in `/chat/completions`, and have a query.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// A bearer token, such as `${OPENAI_API_KEY}`. An Azure URL also gets it as `api-key`.
    #[serde(default)]
    pub api_key: Option<String>,
    /// How long one try may take. 60s unless given.
    #[serde(default)]
    pub timeout: Option<Duration>,
}
