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
/// The last revision with a handshake, and the first without.
const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

/// How to reach a server.
pub enum Server {
    /// A URL, and headers.
    Http(String, BTreeMap<String, String>),
    /// A command, and variables.
    Stdio(Vec<String>, BTreeMap<String, String>),
}

enum Line {
    Http { client: Box<Client>, url: String, headers: BTreeMap<String, String> },
    Stdio { input: ChildStdin, output: Box<Lines<BufReader<Take<ChildStdout>>>>, _child: Box<Child> },
}

impl Server {
    /// The definitions on all pages. The error quotes no header or variable.
    pub fn tools(self) -> Result<Vec<Json>, String> {
        let ask = async { tokio::time::timeout(TIMEOUT, async { self.connect()?.tools().await }).await };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        let answer = runtime.block_on(ask).map_err(|_| format!("it did not answer within {TIMEOUT:?}"))?;
        answer.map_err(|error| format!("{error:#}"))
    }

    fn connect(self) -> anyhow::Result<Line> {
        let (words, variables) = match self {
            Self::Http(url, headers) => return Ok(Line::Http { client: Client::new(None)?.into(), url, headers }),
            Self::Stdio(words, variables) => (words, variables),
        };
        let (program, arguments) = words.split_first().context("there is no command")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        seamline_platform::withhold_secrets(command.as_std_mut());
        let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        Ok(Line::Stdio { input, output: BufReader::new(output.take(MAX_BYTES)).lines().into(), _child: child.into() })
    }
}

impl Line {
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
            // A server that writes an empty cursor for none starts again when it is given one.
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

    /// Gives the answer, which is null for a notification or if none came.
    async fn send(&mut self, id: Option<usize>, method: &str, params: Value) -> anyhow::Result<Json> {
        let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        id.into_iter().for_each(|id| message["id"] = id.into());
        let answer_in = |text: &str| {
            Json::parse(text).filter(|answer| {
                answer.get("method").is_none() && answer.get("id").map(Json::to_text) == id.map(|id| id.to_string())
            })
        };
        match self {
            Self::Stdio { input, output, .. } => {
                input.write_all(format!("{message}\n").as_bytes()).await.context("it has exited")?;
                while id.is_some() {
                    if let Some(answer) = answer_in(&output.next_line().await?.context("it exited without answering")?)
                    {
                        return Ok(answer);
                    }
                }
                Ok(Json::Null)
            }
            Self::Http { client, url, headers } => {
                let fixed = [
                    ("content-type", "application/json"),
                    ("accept", "application/json, text/event-stream"),
                    ("mcp-method", method),
                ];
                let all = fixed.into_iter().chain(headers.iter().map(|(name, value)| (&**name, &**value)));
                let request = all.fold(Request::post(&**url), |request, (name, value)| request.header(name, value));
                let reply = client.send(request.body(message.to_string().into())?, TIMEOUT).await?;
                ensure!(
                    ![401, 403].contains(&reply.status().as_u16()),
                    "it answered {}; give it a token",
                    reply.status()
                );
                if let Some(session) = reply.headers().get("mcp-session-id") {
                    headers.insert("mcp-session-id".into(), session.to_str()?.to_owned());
                }
                let body = String::from_utf8_lossy(reply.body()).replace("\r\n", "\n");
                let data =
                    |event: &str| event.lines().filter_map(|line| line.strip_prefix("data:")).collect::<String>();
                Ok(answer_in(&body)
                    .or_else(|| body.split("\n\n").find_map(|event| answer_in(&data(event))))
                    .unwrap_or(Json::Null))
            }
        }
    }
}
