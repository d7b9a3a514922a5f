//! An agent that chats over a WebSocket, with one connection for each episode.

use futures_util::{SinkExt, StreamExt};
use http::Method;
use seamline_catalog::matcher::Truth;
use seamline_core::json::Json;
use seamline_evidence::mask::MaskView;
use seamline_recorder::config::{Endpoint, Extract};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use super::{Failure, TurnInput, extract, read_reply};
use crate::Reply;

/// The most text that one turn may be streamed as.
const MAX_REPLY: usize = 16 << 20;

pub(super) type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// Sends one input, connecting first if need be, and reads messages until one ends the turn.
pub(super) async fn send(
    socket: &mut Option<Socket>,
    endpoint: &Endpoint,
    input: &TurnInput<'_>,
) -> Result<Reply, Failure> {
    let socket = match socket {
        Some(socket) => socket,
        None => socket.insert(connect(endpoint, input).await?),
    };
    socket.send(Message::text(input.body(endpoint)?.to_text())).await.map_err(broken)?;
    let paths = &endpoint.extract;
    // The outputs of the messages that did not end the turn.
    let mut streamed = String::new();
    loop {
        let frame = match socket.next().await.transpose().map_err(broken)? {
            Some(Message::Text(frame)) => frame,
            None | Some(Message::Close(_)) => return Err(Failure::Agent("it closed the connection".into())),
            Some(_) => continue,
        };
        let message = read_reply(&frame);
        let output = match &paths.output {
            Some(path) => path.pick(&message),
            None => Some(frame.as_str().into()),
        };
        let ends_turn = match &endpoint.until {
            Some(until) => until.matches("content", &message, &MaskView::default()) == Truth::Yes,
            None => output.is_some(),
        };
        if !ends_turn {
            if let Some(piece) = output {
                streamed += &piece.to_text();
            }
            if streamed.len() >= MAX_REPLY {
                return Err(Failure::too_long());
            }
            continue;
        }
        // With no `extract.output`, a last message that follows streamed text only marks the end.
        let holds_the_reply = output.is_some() && (paths.output.is_some() || streamed.is_empty());
        if holds_the_reply {
            return extract(paths, message);
        }
        let rest = extract(&Extract { output: None, ..paths.clone() }, message)?;
        return Ok(Reply { content: Json::String(streamed), ..rest });
    }
}

async fn connect(endpoint: &Endpoint, input: &TurnInput<'_>) -> Result<Socket, Failure> {
    let url = input.url(endpoint)?;
    let url = url.strip_prefix("http").map_or(url.clone(), |rest| format!("ws{rest}"));
    let (wanted, _) = input.request(Method::GET, &url, endpoint, Default::default())?.into_parts();
    let mut request =
        wanted.uri.into_client_request().map_err(|error| Failure::Setup(format!("the agent's `url`: {error}")))?;
    request.headers_mut().extend(wanted.headers);
    Ok(connect_async_with_config(request, None, true).await.map_err(broken)?.0)
}

fn broken(error: Error) -> Failure {
    Failure::Agent(format!("the connection failed: {error}"))
}
