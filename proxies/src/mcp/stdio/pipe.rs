//! Relays lines between a client and a server, byte for byte, and reads a copy of each.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::lines::Lines;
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
const DELAYED_GRACE: Duration = Duration::from_secs(5);

/// One end of a stdio conversation.
#[derive(Debug)]
pub struct Peer<R, W> {
    /// The peer's output.
    pub from: R,
    /// The peer's input.
    pub to: W,
}

/// Why no more of the client's lines are read.
#[derive(Debug, PartialEq, Eq)]
pub enum InputEnd {
    /// The client or the server closed its end.
    Closed,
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
) -> InputEnd {
    let pairing = Pairing {
        recorder: Recorder { observer, cap },
        caller: Default::default(),
        session: Arc::default(),
        ledger: Arc::default(),
        can_answer: true,
    };
    let (delayed, mut outbox) = Outbox::new();
    let to_client = Outlet { to: &Mutex::new(client.to), delayed };
    let _cancel_on_return = closing.drop_guard_ref();
    let requests = relay_requests(&pairing, Lines::new(client.from, cap), server.to, &to_client);
    let requests = closing.run_until_cancelled(requests);
    let mut replies = pin!(async {
        tokio::select! {
            ended = relay_replies(&pairing, Lines::new(server.from, cap), &to_client) => ended?,
            failed = deliver(&mut outbox, to_client.to) => failed?,
        }
        // The server's output has ended, so the lines that are still held back go out at once.
        outbox.hurry();
        deliver(&mut outbox, to_client.to).await
    });

    let mut client_ended_session = false;
    let replied = tokio::select! {
        replied = &mut replies => replied,
        sent = requests => {
            closing.cancel();
            match sent {
                Some(Ok(InputEnd::Cut)) => {
                    pairing.session.lock().abandon(|_| true, End::Cut.reply());
                    return InputEnd::Cut;
                }
                Some(Ok(InputEnd::Closed)) | None => client_ended_session = true,
                Some(Err(_)) => {}
            }
            replies.await
        }
    };
    let reply = if replied.is_err() {
        Reply::failed(Outcome::Unanswered, Party::Agent, "the client stopped listening")
    } else if client_ended_session {
        Reply::failed(Outcome::Unanswered, Party::Agent, "the session ended before an answer came")
    } else {
        Reply::failed(Outcome::TransportError, Party::Upstream, "the server closed its output")
    };
    pairing.session.lock().abandon(|_| true, reply);
    InputEnd::Closed
}

/// Passes on the client's lines, and then those that are still held back.
async fn relay_requests(
    pairing: &Pairing,
    lines: Lines<impl AsyncRead + Unpin>,
    to_server: impl AsyncWrite + Unpin,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<InputEnd> {
    let to = &Mutex::new(to_server);
    let (delayed, mut outbox) = Outbox::new();
    let reading = async {
        let input = read_requests(pairing, lines, Outlet { to, delayed }, to_client).await?;
        if input == InputEnd::Closed {
            // The branch below ends this wait as soon as the last delayed line has gone out.
            sleep(DELAYED_GRACE).await;
        }
        Ok(input)
    };
    tokio::select! {
        biased;
        input = reading => input,
        delivered = deliver(&mut outbox, to) => delivered.map(|()| InputEnd::Closed),
    }
}

/// Records each of the client's lines, and then forwards it, applies its faults or refuses it.
async fn read_requests(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    to_server: Outlet<'_, impl AsyncWrite + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<InputEnd> {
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
                    return Ok(InputEnd::Cut);
                }
                apply_faults(pairing, content, submission, &to_server, to_client).await?;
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
    Ok(InputEnd::Closed)
}

/// Reports the calls in a line, and waits until they are on record.
async fn record(pairing: &Pairing, line: Content<'_>, submission: Submission) -> Result<Reported, Refused> {
    let mut reported = pairing.client_sent(line, submission, Route::Shared)?;
    // A carriage return is white space to JSON, but ends a line for Python. Such a server may read other messages here.
    if line.bytes.trim_ascii().contains(&b'\r') {
        pairing.recorder.opaque_request("a carriage return splits the line", line, pairing.caller.context())?;
        reported = reported.max(Reported::Something);
    }
    if reported != Reported::Nothing {
        pairing.recorder.observer.committed().await?;
    }
    Ok(reported)
}

/// Answers the calls of a line that faults intercept, and forwards the rest.
async fn apply_faults(
    pairing: &Pairing,
    content: Content<'_>,
    submission: Submission,
    to_server: &Outlet<'_, impl AsyncWrite + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    let FaultEffect { remainder, delay, answers, hold } = pairing.apply_faults(content, submission, |copy| {
        let sender = to_server.delayed.clone();
        Box::pin(async move { sender.send(InjectedReply::text(copy).framed(Vec::new(), line)) })
    });
    if let Some(answers) = answers {
        let answers = InjectedReply { delay: delayed::after(hold), content: Replacement::Text(answers) };
        to_client.inject(answers, Vec::new()).await?;
    }
    let remainder = match remainder {
        Remainder::All => Replacement::Unchanged,
        Remainder::Part(part) => Replacement::Text(part),
        Remainder::Nothing => return Ok(()),
    };
    to_server.inject(InjectedReply { delay: delayed::after(delay), content: remainder }, content.bytes.to_vec()).await
}

/// Passes on the server's lines until its output ends. Fails only if the client cannot be written to.
async fn relay_replies(
    pairing: &Pairing,
    mut lines: Lines<impl AsyncRead + Unpin>,
    to_client: &Outlet<'_, impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    while let Some(mut piece) = lines.next().await {
        let mut to = to_client.to.lock().await;
        let mut line = Capture::new(pairing.recorder.cap);
        line.push(piece.text());
        // A line that a fault may replace is held back whole, unless it grows too large.
        let mut injected = pairing.session.lock().may_inject().then(InjectedReplies::default);
        // Each piece waits for the next, so that the result is reported before the client has all of it.
        while let Some(next) = lines.rest_of(&piece).await {
            line.push(next.text());
            if piece.bytes.len() > MAX_HELD_BYTES {
                injected = None;
            }
            if injected.is_some() {
                piece.bytes.extend(next.bytes);
                piece.ends_line = next.ends_line;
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
