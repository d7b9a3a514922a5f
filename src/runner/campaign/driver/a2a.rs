//! An agent that speaks A2A over JSON-RPC, in the version that its card gives.

use std::time::Duration;

use http::{HeaderValue, Method, Uri};
use seamline_core::json::Json;
use seamline_evidence::keys;
use seamline_platform::client::Client;
use seamline_recorder::config::Endpoint;
use serde_json::{Value, json};

use super::http::exchange;
use super::{Failure, TurnInput, extract, quoted};
use crate::Reply;

/// How often a task that is still working is asked for.
const POLL: Duration = Duration::from_millis(100);
const SEND_MESSAGE: MethodName = MethodName { current: "SendMessage", legacy: "message/send" };
const GET_TASK: MethodName = MethodName { current: "GetTask", legacy: "tasks/get" };

/// A JSON-RPC method's name in A2A 1.0 and in 0.3.
struct MethodName {
    current: &'static str,
    legacy: &'static str,
}

/// A conversation with an agent.
pub(super) struct Conversation {
    url: String,
    /// The agent speaks 0.3 rather than 1.0.
    is_legacy: bool,
    /// The tenant that the card says every request must name.
    tenant: Option<String>,
    /// The `contextId` of the last answer, which ties the next message to it.
    context: Option<Json>,
    /// The id of a task that has asked a question, and that the next message continues.
    waiting_task: Option<Json>,
}

/// Sends one input as a message, and waits until its task has ended or asks a question.
pub(super) async fn send(
    client: &Client,
    conversation: &mut Option<Conversation>,
    endpoint: &Endpoint,
    input: &TurnInput<'_>,
) -> Result<Reply, Failure> {
    let conversation = match conversation {
        Some(conversation) => conversation,
        None => conversation.insert(Conversation::discover(client, endpoint, input).await?),
    };
    let content = if endpoint.body.is_some() { input.body(endpoint)? } else { input.content.clone() };
    let mut answer = conversation
        .call(client, endpoint, input, SEND_MESSAGE, json!({ "message": conversation.message(&content) }))
        .await?;
    while matches!(&*state(&answer), "submitted" | "working") {
        tokio::time::sleep(POLL).await;
        answer = conversation.call(client, endpoint, input, GET_TASK, json!({ "id": answer.get("id") })).await?;
    }
    conversation.context = answer.get("contextId").cloned();
    let is_waiting = state(&answer).ends_with("required");
    conversation.waiting_task = if is_waiting { answer.get("id").cloned() } else { None };

    // A task that failed has still ended, and what the agent says of it is its reply.
    let text = text_of(&answer);
    let data = data_of(&answer);
    match (&endpoint.extract.output, data) {
        (Some(_), data) => extract(&endpoint.extract, data.unwrap_or(answer)),
        (None, Some(data)) if text.is_empty() => extract(&endpoint.extract, data),
        (None, data) => {
            Ok(Reply { content: Json::String(text), ..extract(&endpoint.extract, data.unwrap_or(answer))? })
        }
    }
}

impl Conversation {
    /// Reads the agent's card, to learn where it takes JSON-RPC and in which version.
    async fn discover(client: &Client, endpoint: &Endpoint, input: &TurnInput<'_>) -> Result<Self, Failure> {
        let base = input.url(endpoint)?;
        let url = format!("{}/.well-known/agent-card.json", base.trim_end_matches('/'));
        let request = input.request(Method::GET, &url, endpoint, Default::default())?;
        let origin = request.uri().clone();
        let card = exchange(client, request).await?;
        let current = current_interface(&card);
        let tenant =
            current.and_then(|interface| interface.get("tenant")?.as_str()).filter(|tenant| !tenant.is_empty());
        let advertised: Uri = member_text(current.unwrap_or_else(|| legacy_interface(&card)), "url")
            .parse()
            .map_err(|_| Failure::Setup("the agent's card offers no JSON-RPC interface".into()))?;
        // Only the path is the card's to choose. The host is the one that the user named.
        let scheme = origin.scheme_str().unwrap_or_default();
        let authority = origin.authority().map_or("", |authority| authority.as_str());
        let url = format!("{scheme}://{authority}{}", advertised.path_and_query().map_or("/", |path| path.as_str()));
        Ok(Self {
            url,
            is_legacy: current.is_none(),
            tenant: tenant.map(str::to_owned),
            context: None,
            waiting_task: None,
        })
    }

    fn message(&self, content: &Json) -> Value {
        let kind = if content.as_str().is_some() { "text" } else { "data" };
        let mut message = json!({
            "messageId": hex::encode(keys::random::<16>()),
            "role": "ROLE_USER",
            "parts": [{ kind: content }],
        });
        if self.is_legacy {
            message["kind"] = json!("message");
            message["role"] = json!("user");
            message["parts"][0]["kind"] = json!(kind);
        }
        for (key, id) in [("contextId", &self.context), ("taskId", &self.waiting_task)] {
            if let Some(id) = id {
                message[key] = json!(id);
            }
        }
        message
    }

    /// Makes one JSON-RPC call, and returns the task or message in its result.
    async fn call(
        &self,
        client: &Client,
        endpoint: &Endpoint,
        input: &TurnInput<'_>,
        method: MethodName,
        mut params: Value,
    ) -> Result<Json, Failure> {
        if let Some(tenant) = &self.tenant {
            params["tenant"] = json!(tenant);
        }
        let method = if self.is_legacy { method.legacy } else { method.current };
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let mut request = input.request(Method::POST, &self.url, endpoint, body.to_string().into())?;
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

/// The card's JSON-RPC interface of version 1.0 or later.
fn current_interface(card: &Json) -> Option<&Json> {
    member_items(card, "supportedInterfaces").iter().find(|interface| {
        member_text(interface, "protocolBinding") == "JSONRPC"
            && !member_text(interface, "protocolVersion").starts_with("0.")
    })
}

/// The object in a card that has the `url` for JSON-RPC of version 0.3.
fn legacy_interface(card: &Json) -> &Json {
    // A card of 0.3 gives the URL of the transport that it prefers, and lists the others apart.
    let prefers_json_rpc = matches!(&*member_text(card, "preferredTransport"), "" | "JSONRPC");
    if prefers_json_rpc && card.get("url").is_some() {
        return card;
    }
    for (list, key) in [("additionalInterfaces", "transport"), ("supportedInterfaces", "protocolBinding")] {
        if let Some(interface) =
            member_items(card, list).iter().find(|interface| member_text(interface, key) == "JSONRPC")
        {
            return interface;
        }
    }
    card
}

/// A task's state in one spelling for both versions, such as `input_required`.
fn state(task: &Json) -> String {
    let state = task.get("status").and_then(|status| status.get("state")).map(Json::to_text).unwrap_or_default();
    state.to_lowercase().trim_start_matches("task_state_").replace('-', "_")
}

/// The text in a message, or in a task's artifacts and status. Each artifact and each part of a message gets a line.
fn text_of(answer: &Json) -> String {
    let mut lines = Vec::new();
    // A server stores each streamed chunk of an artifact as a part, and a chunk may end in mid-word.
    for chunks in member_items(answer, "artifacts").chunk_by(is_same_artifact) {
        lines.push(chunks.iter().flat_map(texts).collect::<String>());
    }
    for message in messages_in(answer) {
        lines.extend(texts(message).map(str::to_owned));
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// All the data parts in a message, or in a task's artifacts and status, merged into one.
fn data_of(answer: &Json) -> Option<Json> {
    let holders = member_items(answer, "artifacts").iter().chain(messages_in(answer));
    let parts = holders.flat_map(|holder| member_items(holder, "parts"));
    parts.filter_map(|part| part.get("data")).cloned().reduce(merged)
}

/// The message in a task's status, and then the answer itself, which has parts if it is a message.
fn messages_in(answer: &Json) -> Vec<&Json> {
    match answer.get("status").and_then(|status| status.get("message")) {
        Some(message) => vec![message, answer],
        None => vec![answer],
    }
}

fn is_same_artifact(one: &Json, next: &Json) -> bool {
    one.get("artifactId").is_some_and(|id| Some(id) == next.get("artifactId"))
}

fn member_text(object: &Json, key: &str) -> String {
    object.get(key).map(Json::to_text).unwrap_or_default()
}

fn member_items<'a>(object: &'a Json, key: &str) -> &'a [Json] {
    object.get(key).map_or(&[], Json::items)
}

fn texts(holder: &Json) -> impl Iterator<Item = &str> {
    member_items(holder, "parts").iter().filter_map(|part| part.get("text")?.as_str())
}

/// Merges two data parts. The later one wins where both have the same member, or where either is not an object.
fn merged(earlier: Json, later: Json) -> Json {
    match (earlier, later) {
        (Json::Object(earlier), Json::Object(later)) => Json::Object(earlier.into_iter().chain(later).collect()),
        (_, later) => later,
    }
}
