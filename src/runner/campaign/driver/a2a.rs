//! An agent that speaks A2A over JSON-RPC, in the version that its card gives.

use std::time::Duration;

use http::{HeaderValue, Method, Uri};
use seamline_core::json::Json;
use seamline_evidence::keys;
use seamline_platform::client::Client;
use seamline_recorder::config::Endpoint;
use serde_json::{Value, json};

use super::http::exchange;
use super::{Cue, Failure, extract, quoted};
use crate::Reply;

const POLL: Duration = Duration::from_millis(100);

/// A conversation with an agent.
pub struct Thread {
    url: String,
    /// It speaks 0.3 rather than 1.0.
    is_legacy: bool,
    /// What the card's interface wants named in every request.
    tenant: Option<String>,
    context: Option<Json>,
    /// A task that has asked a question.
    waiting: Option<Json>,
}

pub async fn send(
    client: &Client,
    thread: &mut Option<Thread>,
    endpoint: &Endpoint,
    cue: &Cue<'_>,
) -> Result<Reply, Failure> {
    let thread = match thread {
        Some(thread) => thread,
        None => thread.insert(Thread::discover(client, endpoint, cue).await?),
    };
    let content = if endpoint.body.is_some() { cue.body(endpoint)? } else { cue.input.clone() };
    let mut answer = thread
        .call(client, endpoint, cue, ["SendMessage", "message/send"], json!({ "message": thread.message(&content) }))
        .await?;
    while matches!(&*state(&answer), "submitted" | "working") {
        tokio::time::sleep(POLL).await;
        answer =
            thread.call(client, endpoint, cue, ["GetTask", "tasks/get"], json!({ "id": answer.get("id") })).await?;
    }
    thread.context = answer.get("contextId").cloned();
    thread.waiting = answer.get("id").filter(|_| state(&answer).ends_with("required")).cloned();

    // A task that failed has still ended, and what the agent says of it is its reply.
    let (text, data) = said(&answer);
    match (&endpoint.extract.output, data) {
        (Some(_), data) => extract(&endpoint.extract, data.unwrap_or(answer)),
        (None, Some(data)) if text.is_empty() => extract(&endpoint.extract, data),
        (None, data) => {
            Ok(Reply { content: Json::String(text), ..extract(&endpoint.extract, data.unwrap_or(answer))? })
        }
    }
}

impl Thread {
    async fn discover(client: &Client, endpoint: &Endpoint, cue: &Cue<'_>) -> Result<Self, Failure> {
        let base = cue.url(endpoint)?;
        let url = format!("{}/.well-known/agent-card.json", base.trim_end_matches('/'));
        let request = cue.request(Method::GET, &url, endpoint, Default::default())?;
        let origin = request.uri().clone();
        let card = exchange(client, request).await?;
        let text = |object: &Json, key: &str| object.get(key).map(Json::to_text).unwrap_or_default();
        let interfaces = card.get("supportedInterfaces").map_or(&[][..], Json::items);
        let current = interfaces
            .iter()
            .find(|one| text(one, "protocolBinding") == "JSONRPC" && !text(one, "protocolVersion").starts_with("0."));
        // A card of 0.3 gives the URL of the transport that it prefers, and lists the others apart.
        let additional = card.get("additionalInterfaces").map_or(&[][..], Json::items);
        let legacy = (matches!(&*text(&card, "preferredTransport"), "" | "JSONRPC") && card.get("url").is_some())
            .then_some(&card)
            .or(additional.iter().find(|one| text(one, "transport") == "JSONRPC"))
            .or(interfaces.iter().find(|one| text(one, "protocolBinding") == "JSONRPC"));
        let tenant = current.and_then(|one| one.get("tenant")?.as_str()).filter(|tenant| !tenant.is_empty());
        let advertised: Uri = text(current.or(legacy).unwrap_or(&card), "url")
            .parse()
            .map_err(|_| Failure::Setup("the agent's card offers no JSON-RPC interface".into()))?;
        // Only the path is the card's to choose. The host is the one that the user named.
        let (scheme, authority) =
            (origin.scheme_str().unwrap_or_default(), origin.authority().map_or("", |authority| authority.as_str()));
        let url = format!("{scheme}://{authority}{}", advertised.path_and_query().map_or("/", |path| path.as_str()));
        Ok(Self { url, is_legacy: current.is_none(), tenant: tenant.map(str::to_owned), context: None, waiting: None })
    }

    fn message(&self, content: &Json) -> Value {
        let kind = if content.as_str().is_some() { "text" } else { "data" };
        let mut message = json!({ "messageId": hex::encode(keys::random::<16>()), "role": "ROLE_USER", "parts": [{ kind: content }] });
        if self.is_legacy {
            (message["kind"], message["role"], message["parts"][0]["kind"]) =
                (json!("message"), json!("user"), json!(kind));
        }
        for (key, id) in [("contextId", &self.context), ("taskId", &self.waiting)] {
            id.iter().for_each(|id| message[key] = json!(id));
        }
        message
    }

    /// Gives the task or message in the result. `methods` are the method's names in 1.0 and 0.3.
    async fn call(
        &self,
        client: &Client,
        endpoint: &Endpoint,
        cue: &Cue<'_>,
        methods: [&str; 2],
        mut params: Value,
    ) -> Result<Json, Failure> {
        if let Some(tenant) = &self.tenant {
            params["tenant"] = json!(tenant);
        }
        let body =
            json!({ "jsonrpc": "2.0", "id": 1, "method": methods[usize::from(self.is_legacy)], "params": params });
        let mut request = cue.request(Method::POST, &self.url, endpoint, body.to_string().into())?;
        if !self.is_legacy {
            request.headers_mut().insert("a2a-version", HeaderValue::from_static("1.0"));
        }
        let reply = exchange(client, request).await?;
        let result = reply
            .get("result")
            .ok_or_else(|| Failure::Agent(format!("it answered {}", quoted(reply.get("error").unwrap_or(&reply)))))?;
        Ok(result.get("task").or(result.get("message")).unwrap_or(result).clone())
    }
}

/// Such as `input_required`, in either version.
fn state(task: &Json) -> String {
    let state = task.get("status").and_then(|status| status.get("state")).map(Json::to_text).unwrap_or_default();
    state.to_lowercase().trim_start_matches("task_state_").replace('-', "_")
}

/// The text and the data of a message, or of a task's artifacts and status.
fn said(answer: &Json) -> (String, Option<Json>) {
    let artifacts = answer.get("artifacts").map_or(&[][..], Json::items);
    let messages = [answer.get("status").and_then(|status| status.get("message")), Some(answer)];
    // A server stores each streamed chunk of an artifact as a part, and a chunk may end in mid-word.
    let is_one_artifact =
        |one: &Json, next: &Json| one.get("artifactId").is_some_and(|id| Some(id) == next.get("artifactId"));
    let joined = artifacts.chunk_by(is_one_artifact).map(|chunks| chunks.iter().flat_map(texts).collect::<String>());
    let lines = joined.chain(messages.into_iter().flatten().flat_map(texts).map(str::to_owned));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();

    let parts = artifacts.iter().chain(messages.into_iter().flatten()).flat_map(parts);
    (lines.join("\n"), parts.filter_map(|part| part.get("data")).cloned().reduce(merged))
}

fn parts(holder: &Json) -> &[Json] {
    holder.get("parts").map_or(&[], Json::items)
}

fn texts(holder: &Json) -> impl Iterator<Item = &str> {
    parts(holder).iter().filter_map(|part| part.get("text")?.as_str())
}

/// Data parts add to each other. Where two give the same member, or are no objects, the later is the answer.
fn merged(earlier: Json, later: Json) -> Json {
    match (earlier, later) {
        (Json::Object(earlier), Json::Object(later)) => Json::Object(earlier.into_iter().chain(later).collect()),
        (_, later) => later,
    }
}
