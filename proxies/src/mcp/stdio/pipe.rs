//! Relaying lines in both directions, byte for byte.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Observer;
use crate::caller::Caller;
use crate::content::{Capture, Content};
use crate::jsonrpc;
use crate::mcp::pairing::Pairing;
use crate::mcp::session::{Audience, Route, Turn};
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::recorder::{Recorder, Reported};

/// One end of a stdio conversation.
#[derive(Debug)]
pub struct Peer<R, W> {
    /// What it says.
    pub from: R,
    /// What it hears.
    pub to: W,
}

/// Relays between `client` and `server` until the server's output ends or the client stops listening.
///
/// `closing` stands for the server's input: cancelling it closes that, and it is cancelled when that is closed.
pub async fn relay(
    client: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    server: Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    observer: Arc<dyn Observer>,
    cap: usize,
    closing: &CancellationToken,
) {
    let recorder = Recorder { observer, cap };
    let pairing = Pairing { recorder, caller: Caller::default(), session: Arc::default(), ledger: Arc::default() };
    // Held for a whole line, so that a refusal cannot land inside one of the server's.
    let to_client = Mutex::new(client.to);
    let _closed = closing.drop_guard_ref();
    let requests = closing.run_until_cancelled(requests(&pairing, Lines::new(client.from, cap), server.to, &to_client));
    let mut replies = pin!(replies(&pairing, Lines::new(server.from, cap), &to_client));
    let (ended, input_ended) = tokio::select! {
        ended = &mut replies => (ended, false),
        sent = requests => {
            closing.cancel();
            (replies.await, !matches!(sent, Some(Err(_))))
        }
    };
    let reply = match (ended, input_ended) {
        (Err(_), _) => Reply::failed(Outcome::Unanswered, Party::Agent, "the client stopped listening"),
        (Ok(()), true) => Reply::failed(Outcome::Unanswered, Party::Agent, "the session ended before an answer came"),
        (Ok(()), false) => Reply::failed(Outcome::TransportError, Party::Upstream, "the server closed its output"),
    };
    pairing.session.lock().abandon(|_| true, reply);
}

async fn requests(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    mut to_server: impl AsyncWrite + Unpin,
    to_client: &Mutex<impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    while let Some(mut piece) = lines.next().await {
        let turn = pairing.session.lock().next_turn();
        let mut start = Capture::new(pairing.recorder.cap);
        let content = if piece.ends_line {
            Content::whole(&piece.bytes)
        } else {
            start.push(&piece.bytes);
            start.cut(None)
        };
        let recorded = record(pairing, content, turn).await.is_ok();
        if !recorded {
            pairing.session.lock().abandon(|pending| pending.turn == turn, Reply::REFUSED);
            if let Some(refusal) = jsonrpc::refusal(content) {
                send(&mut *to_client.lock().await, (refusal + "\n").as_bytes()).await?;
            }
        }
        loop {
            if recorded {
                send(&mut to_server, &piece.bytes).await?;
            }
            let Some(next) = lines.rest_of(&piece).await else { break };
            piece = next;
        }
        let no_id = Reply::failed(Outcome::Unanswered, Party::Agent, "the call had no id to answer to");
        pairing.session.lock().abandon(|pending| pending.id.is_none(), no_id);
    }
    Ok(())
}

async fn record(pairing: &Pairing, line: Content<'_>, turn: Turn) -> Result<(), Refused> {
    let mut reported = pairing.client_sent(line, turn, Route::Shared)?;
    // White space to JSON, but the end of a line to Python, which may find other messages here than we did.
    if line.bytes.trim_ascii().contains(&b'\r') {
        pairing.recorder.opaque_request("a carriage return splits the line", line, pairing.caller.context())?;
        reported = Reported::Something;
    }
    match reported {
        Reported::Something | Reported::Intervention => pairing.recorder.observer.committed().await,
        Reported::Nothing => Ok(()),
    }
}

/// Fails only if the client cannot be written to.
async fn replies(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    to_client: &Mutex<impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    while let Some(mut piece) = lines.next().await {
        let mut to_client = to_client.lock().await;
        let mut line = Capture::new(pairing.recorder.cap);
        line.push(piece.text());
        // Each piece waits for the next, so that the result is reported before the client has all of it.
        while let Some(next) = lines.rest_of(&piece).await {
            send(&mut *to_client, &piece.bytes).await?;
            piece = next;
            line.push(piece.text());
        }
        pairing.server_sent(line.finish(), Audience { turn: None, route: Route::Shared }, None);
        send(&mut *to_client, &piece.bytes).await?;
    }
    Ok(())
}

async fn send(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

/// Cuts input into lines, and lines longer than the cap into pieces.
struct Lines<R> {
    reader: BufReader<R>,
    /// The cap, and room for a newline.
    limit: usize,
}

struct Piece {
    bytes: Vec<u8>,
    ends_line: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    fn new(reader: R, cap: usize) -> Self {
        Self { reader: BufReader::new(reader), limit: cap.saturating_add(1) }
    }

    /// `None` once the input has ended or failed.
    async fn next(&mut self) -> Option<Piece> {
        let mut bytes = Vec::new();
        let length = (&mut self.reader).take(self.limit as u64).read_until(b'\n', &mut bytes).await.ok()?;
        (length > 0).then(|| Piece { ends_line: length < self.limit || bytes.ends_with(b"\n"), bytes })
    }

    async fn rest_of(&mut self, piece: &Piece) -> Option<Piece> {
        if piece.ends_line { None } else { self.next().await }
    }
}

impl Piece {
    fn text(&self) -> &[u8] {
        self.bytes.strip_suffix(b"\n").unwrap_or(&self.bytes)
    }
}
