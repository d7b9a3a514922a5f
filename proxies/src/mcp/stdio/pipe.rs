//! Relaying lines in both directions, byte for byte.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::lines::{Lines, Piece};
use super::outlet::{Outlet, deliver, line, send};
use crate::content::{Capture, Content};
use crate::fault::InjectedError;
use crate::fault::delayed::{self, Outbox};
use crate::fault::reply::{InjectedReply, MAX_HELD_BYTES, Replacement};
use crate::mcp::pairing::{FaultEffect, InjectedReplies, Pairing, Remainder};
use crate::mcp::session::{Audience, Route, Submission};
use crate::observer::{Outcome, Party, Refused, Reply};
use crate::recorder::{Recorder, Reported};
use crate::relay::End;
use crate::{Observer, jsonrpc};

/// How long lines that a fault holds back may keep a pipe open once their source has ended.
const LATE_GRACE: Duration = Duration::from_secs(5);

/// One end of a stdio conversation.
#[derive(Debug)]
pub struct Peer<R, W> {
    /// What it says.
    pub from: R,
    /// What it hears.
    pub to: W,
}

/// Why no more of the client's lines are read.
#[derive(PartialEq, Eq)]
enum Input {
    Ended,
    /// A fault closes the pipes.
    Cut,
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
    let (caller, session, ledger) = Default::default();
    let pairing = Pairing { recorder: Recorder { observer, cap }, caller, session, ledger, can_answer: true };
    let (late, mut outbox) = Outbox::new();
    let to_client = Outlet { to: &Mutex::new(client.to), late };
    let _closed = closing.drop_guard_ref();
    let requests = closing.run_until_cancelled(requests(&pairing, Lines::new(client.from, cap), server.to, &to_client));
    let mut replies = pin!(async {
        tokio::select! {
            ended = replies(&pairing, Lines::new(server.from, cap), &to_client) => ended?,
            failed = deliver(&mut outbox, to_client.to) => failed?,
        }
        outbox.hurry();
        deliver(&mut outbox, to_client.to).await
    });
    let (ended, input_ended) = tokio::select! {
        ended = &mut replies => (ended, false),
        sent = requests => {
            closing.cancel();
            if let Some(Ok(Input::Cut)) = sent {
                return pairing.session.lock().abandon(|_| true, End::Cut.reply());
            }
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

/// Passes on the client's lines, and then those that are still held back.
async fn requests(
    pairing: &Pairing,
    lines: Lines<impl AsyncRead + Unpin>,
    to_server: impl AsyncWrite + Unpin,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<Input> {
    let (to, (late, mut outbox)) = (&Mutex::new(to_server), Outbox::new());
    let reading = async {
        let input = read_requests(pairing, lines, Outlet { to, late }, to_client).await?;
        if input == Input::Ended {
            sleep(LATE_GRACE).await;
        }
        Ok(input)
    };
    tokio::select! {
        biased;
        input = reading => input,
        delivered = deliver(&mut outbox, to) => delivered.map(|()| Input::Ended),
    }
}

async fn read_requests(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    to_server: Outlet<'_, impl AsyncWrite + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<Input> {
    while let Some(mut piece) = lines.next().await {
        let submission = pairing.session.lock().next_submission();
        let mut start = Capture::new(pairing.recorder.cap);
        let content = if piece.ends_line {
            Content::whole(&piece.bytes)
        } else {
            start.push(&piece.bytes);
            start.cut(None)
        };
        match record(pairing, content, submission).await {
            Ok(Reported::Intervention) if piece.ends_line => {
                if pairing.reject_all(content, submission, InjectedError::closes_connection).is_some() {
                    return Ok(Input::Cut);
                }
                inject(pairing, content, submission, &to_server, to_client).await?;
            }
            Ok(_) => {
                let mut to_server = to_server.to.lock().await;
                send(&mut *to_server, &piece.bytes).await?;
                while let Some(next) = lines.rest_of(&piece).await {
                    piece = next;
                    send(&mut *to_server, &piece.bytes).await?;
                }
            }
            Err(Refused) => {
                pairing.session.lock().abandon(|pending| pending.submission == submission, Reply::REFUSED);
                if let Some(refusal) = jsonrpc::errors(content, &jsonrpc::refused()) {
                    to_client.inject(InjectedReply::text(refusal), Vec::new()).await?;
                }
                while let Some(next) = lines.rest_of(&piece).await {
                    piece = next;
                }
            }
        }
        let no_id = Reply::failed(Outcome::Unanswered, Party::Agent, "the call had no id to answer to");
        pairing.session.lock().abandon(|pending| pending.id.is_none(), no_id);
    }
    Ok(Input::Ended)
}

async fn record(pairing: &Pairing, line: Content<'_>, submission: Submission) -> Result<Reported, Refused> {
    let mut reported = pairing.client_sent(line, submission, Route::Shared)?;
    // White space to JSON, but the end of a line to Python, which may find other messages here than we did.
    if line.bytes.trim_ascii().contains(&b'\r') {
        pairing.recorder.opaque_request("a carriage return splits the line", line, pairing.caller.context())?;
        reported = reported.max(Reported::Something);
    }
    if reported != Reported::Nothing {
        pairing.recorder.observer.committed().await?;
    }
    Ok(reported)
}

async fn inject(
    pairing: &Pairing,
    content: Content<'_>,
    submission: Submission,
    to_server: &Outlet<'_, impl AsyncWrite + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    let FaultEffect { remainder, delay, answers, hold } = pairing.apply_faults(content, submission, |duplicate| {
        let late = to_server.late.clone();
        Box::pin(async move { late.send(InjectedReply::text(duplicate).framed(Vec::new(), line)) })
    });
    if let Some(answers) = answers {
        to_client
            .inject(InjectedReply { delay: delayed::after(hold), content: Replacement::Text(answers) }, Vec::new())
            .await?;
    }
    let remainder = match remainder {
        Remainder::All => Replacement::Unchanged,
        Remainder::Part(part) => Replacement::Text(part),
        Remainder::Nothing => return Ok(()),
    };
    to_server.inject(InjectedReply { delay: delayed::after(delay), content: remainder }, content.bytes.to_vec()).await
}

/// Fails only if the client cannot be written to.
async fn replies(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    while let Some(mut piece) = lines.next().await {
        let mut to = to_client.to.lock().await;
        let mut line = Capture::new(pairing.recorder.cap);
        line.push(piece.text());
        let mut injected = pairing.session.lock().may_inject().then(InjectedReplies::default);
        // Each piece waits for the next, so that the result is reported before the client has all of it.
        while let Some(next) = lines.rest_of(&piece).await {
            line.push(next.text());
            injected.take_if(|_| piece.bytes.len() > MAX_HELD_BYTES);
            if injected.is_some() {
                piece.bytes.extend(next.bytes);
                piece = Piece { ends_line: next.ends_line, ..piece };
            } else {
                send(&mut *to, &std::mem::replace(&mut piece, next).bytes).await?;
            }
        }
        let content = line.finish();
        pairing.server_sent(content, Audience { submission: None, route: Route::Shared }, None, injected.as_mut());
        match injected.and_then(|injected| injected.compose(content)) {
            None => send(&mut *to, &piece.bytes).await?,
            Some(reply) => {
                drop(to);
                to_client.inject(reply, piece.bytes).await?;
            }
        }
    }
    Ok(())
}
