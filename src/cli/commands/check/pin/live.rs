//! Asks a running MCP server for all its tools. It calls none of them.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::Request;
use seamline_core::json::Json;
use seamline_platform::client::Client;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines, Take};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
/// The most that a stdio server may print.
const MAX_BYTES: u64 = 64 << 20;
/// The last revision of MCP that has the `initialize` handshake.
const LEGACY: &str = "2025-11-25";
/// The first revision without it, where each request names its revision in `_meta`.
const MODERN: &str = "2026-07-28";

/// How to reach a server.
pub(super) enum Server {
    Http { url: String, headers: BTreeMap<String, String> },
    Stdio { command: Vec<String>, variables: BTreeMap<String, String> },
}

enum Connection {
    Http { client: Box<Client>, url: String, headers: BTreeMap<String, String> },
    Stdio { input: ChildStdin, output: Box<Lines<BufReader<Take<ChildStdout>>>>, _child: Box<Child> },
}

impl Server {
    /// The tool definitions on all pages of its listing. The error quotes no header or variable.
    pub(super) fn tools(self) -> Result<Vec<Json>, String> {
        let ask = async { tokio::time::timeout(TIMEOUT, async { self.connect()?.tools().await }).await };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        let answer = runtime.block_on(ask).map_err(|_| format!("it did not answer within {TIMEOUT:?}"))?;
        answer.map_err(|error| format!("{error:#}"))
    }

    fn connect(self) -> anyhow::Result<Connection> {
        let (words, variables) = match self {
            Self::Http { url, headers } => {
                return Ok(Connection::Http { client: Client::new(None)?.into(), url, headers });
            }
            Self::Stdio { command, variables } => (command, variables),
        };
        let (program, arguments) = words.split_first().context("there is no command")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        seamline_platform::withhold_secrets(command.as_std_mut());
        let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        Ok(Connection::Stdio {
            input,
            output: BufReader::new(output.take(MAX_BYTES)).lines().into(),
            _child: child.into(),
        })
    }
}

impl Connection {
    async fn tools(mut self) -> anyhow::Result<Vec<Json>> {
        let client = json!({ "name": "seamline", "version": env!("CARGO_PKG_VERSION") });
        let greeting = json!({ "protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client });
        let greeted = self.send(Some(0), "initialize", greeting).await?;
        let agreed = greeted.get("result").and_then(|result| result.get("protocolVersion")).map(Json::to_text);
        if let Self::Http { headers, .. } = &mut self {
            headers.insert("mcp-protocol-version".into(), agreed.clone().unwrap_or(MODERN.into()));
        }
        let mut params = json!({});
        if agreed.is_some() {
            self.send(None, "notifications/initialized", json!({})).await?;
        } else {
            params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} });
        }

        let mut tools = Vec::new();
        for id in 1..=MAX_PAGES {
            let answer = self.send(Some(id), "tools/list", params.clone()).await?;
            let page = answer.get("result").context("it did not answer `tools/list` with a result")?;
            let listed = page.get("tools").context("its answer has no `tools`")?.items();
            // Some servers write an empty cursor for "no more pages", and repeat the first page when they are sent it.
            if params["cursor"] == "" && listed.first().is_none_or(|first| tools.contains(first)) {
                return Ok(tools);
            }
            tools.extend_from_slice(listed);
            match page.get("nextCursor").and_then(Json::as_str) {
                Some(cursor) => params["cursor"] = cursor.into(),
                None => return Ok(tools),
            }
        }
        bail!("its listing has more than {MAX_PAGES} pages")
    }

    /// Sends a request, or a notification if there is no `id`. Returns the response, or null if there is none.
    async fn send(&mut self, id: Option<usize>, method: &str, params: Value) -> anyhow::Result<Json> {
        let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        if let Some(id) = id {
            message["id"] = id.into();
        }
        match self {
            Self::Stdio { input, output, .. } => {
                input.write_all(format!("{message}\n").as_bytes()).await.context("it has exited")?;
                if id.is_none() {
                    return Ok(Json::Null);
                }
                loop {
                    let line = output.next_line().await?.context("it exited without answering")?;
                    if let Some(response) = response_in(&line, id) {
                        return Ok(response);
                    }
                }
            }
            Self::Http { client, url, headers } => {
                let mut request = Request::post(url.as_str())
                    .header("content-type", "application/json")
                    .header("accept", "application/json, text/event-stream")
                    .header("mcp-method", method);
                for (name, value) in headers.iter() {
                    request = request.header(name, value);
                }
                let reply = client.send(request.body(message.to_string().into())?, TIMEOUT).await?;
                ensure!(
                    ![401, 403].contains(&reply.status().as_u16()),
                    "it answered {}; give it a token",
                    reply.status()
                );
                if let Some(session) = reply.headers().get("mcp-session-id") {
                    headers.insert("mcp-session-id".into(), session.to_str()?.to_owned());
                }
                // The body is either the response itself or a stream of events, one of which is the response.
                let body = String::from_utf8_lossy(reply.body()).replace("\r\n", "\n");
                let in_events = || body.split("\n\n").find_map(|event| response_in(&event_data(event), id));
                Ok(response_in(&body, id).or_else(in_events).unwrap_or(Json::Null))
            }
        }
    }
}

/// `text` as JSON, if it is the response to the request `id`.
fn response_in(text: &str, id: Option<usize>) -> Option<Json> {
    let message = Json::parse(text)?;
    let has_id = message.get("id").map(Json::to_text) == id.map(|id| id.to_string());
    if has_id && message.get("method").is_none() { Some(message) } else { None }
}

/// The data of one server-sent event.
fn event_data(event: &str) -> String {
    event.lines().filter_map(|line| line.strip_prefix("data:")).collect()
}
