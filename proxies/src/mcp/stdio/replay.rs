//! Stands between the relay and a stdio server: answers from recordings, and keeps the server's own answers.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio::sync::mpsc;

use super::lines::Lines;
use super::outlet::send;
use super::pipe::Peer;
use crate::caller::Caller;
use crate::content::Content;
use crate::jsonrpc::{self, Id, Message};
use crate::replay::rpc::{self, RpcAdapter, question_in};
use crate::replay::{self, Answer, Caveat, Keeper, Kind, Recordings, Reply, Request};

const PIPE_BYTES: usize = 64 * 1024;

/// The calls of one client that have no answer yet.
struct Session {
    recordings: Arc<dyn Recordings>,
    open: Mutex<Vec<OpenCall>>,
}

/// A call may take several rounds, as the server can ask the client something before it answers.
struct OpenCall {
    id: Id,
    /// The call, with the client's answers so far.
    request: Request<'static>,
    adapter: RpcAdapter,
    caller: Caller,
    awaits: Awaited,
    /// The lines in which the server has told of its progress, since it last asked something.
    progress: Vec<u8>,
    /// The server has asked something on the way.
    has_question: bool,
}

enum Awaited {
    /// The server's next message for the call, which goes to this keeper.
    Server(Option<Keeper>),
    /// The client's answer to this question.
    Client(Id),
}

/// Gives what the relay is to take for the server, and the future that serves it. A replay may have no `server`.
pub(super) fn stand_in(
    server: Option<Peer<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>>,
    recordings: Arc<dyn Recordings>,
    cap: usize,
) -> (Peer<DuplexStream, DuplexStream>, impl Future<Output = ()>) {
    let (to_stand_in, from_relay) = tokio::io::duplex(PIPE_BYTES);
    let (from_stand_in, mut to_relay) = tokio::io::duplex(PIPE_BYTES);
    let serving = async move {
        let session = Session { recordings, open: Mutex::default() };
        let (from_server, mut to_server) = server.map(|server| (server.from, server.to)).unzip();
        let (answer, mut answers) = mpsc::channel::<Vec<u8>>(1);
        let pass_on = answer.clone();
        let session = &session;
        let requests = async move {
            let mut lines = Lines::new(from_relay, cap);
            while let Some(line) = lines.whole().await {
                match (session.client_sent(&line, cap), &mut to_server) {
                    (Some(own), _) if own.is_empty() => {}
                    (Some(own), _) => answer.send(own).await.ok()?,
                    (None, Some(to_server)) => send(to_server, &line).await.ok()?,
                    (None, None) => {}
                }
            }
            Some(())
        };
        let replies = async move {
            let mut lines = Lines::new(from_server?, cap);
            while let Some(line) = lines.whole().await {
                session.server_sent(&line, cap);
                pass_on.send(line).await.ok()?;
            }
            // The relay must learn that the server has gone, though the client may still be there.
            pass_on.send(Vec::new()).await.ok()
        };
        let writing = async move {
            while let Some(line) = answers.recv().await.filter(|line| !line.is_empty()) {
                send(&mut to_relay, &line).await.ok()?;
            }
            Some(())
        };
        tokio::join!(requests, replies, writing);
    };
    (Peer { from: from_stand_in, to: to_stand_in }, serving)
}

impl Session {
    /// The line that answers the client's `line`, which may be empty. `None` if the server is to have it.
    fn client_sent(&self, line: &[u8], cap: usize) -> Option<Vec<u8>> {
        let mut caller = Caller::default();
        let Some((mut request, mut adapter)) = rpc::read(Content::whole(line), &mut caller) else {
            return self.refuse_unread(line);
        };
        if line.len() > cap {
            request.flaw = Some("it is larger than `max_record_bytes`");
        }
        let has_question = adapter.id.is_none();
        if let Some(Ok(Message::Response { id: Some(id), .. })) = jsonrpc::read(Content::whole(line)).next() {
            let mut open = self.open.lock();
            let asked = |call: &OpenCall| matches!(call.awaits, Awaited::Client(question) if question == Id::new(id));
            let place = open.iter().position(asked)?;
            let mut call = open.remove(place);
            for mut answer in request.parts {
                answer.name = format!("{} {}", answer.name, call.request.parts.len() - 1).into();
                call.request.parts.push(answer);
            }
            (request, adapter, caller) = (call.request, call.adapter, call.caller);
        }

        let id = Id::new(adapter.id.as_deref()?);
        let context = caller.context();
        let (own, awaits) = match replay::answer(&*self.recordings, &context, &request, Box::new(adapter.clone())) {
            Answer::Live { keeper, .. } => (None, Some(Awaited::Server(keeper))),
            Answer::Local(reply, record) => {
                if let Some(record) = record {
                    self.recordings.note(&context, record);
                }
                let lines = reply.body.trim_ascii();
                let question = lines.rsplit(|&byte| byte == b'\n').next().and_then(question_in);
                (Some([lines, b"\n"].concat()), question.map(Awaited::Client))
            }
        };
        self.open.lock().extend(awaits.map(|awaits| OpenCall {
            id,
            request,
            adapter,
            caller,
            awaits,
            progress: Vec::new(),
            has_question,
        }));
        own
    }

    /// Refuses a batch, or a line that is no message, unless there is a server to make sense of it.
    fn refuse_unread(&self, line: &[u8]) -> Option<Vec<u8>> {
        let flaw = Some("it is not a single JSON-RPC message");
        let request = Request { kind: Kind::Call, title: "a line".into(), parts: vec![], credentials: vec![], flaw };
        let context = Default::default();
        let adapter = Box::new(RpcAdapter::default());
        if line.trim_ascii().is_empty() {
            return None;
        }
        let Answer::Local(reply, Some(record)) = replay::answer(&*self.recordings, &context, &request, adapter) else {
            return None;
        };
        self.recordings.note(&context, record);
        Some([&reply.body[..], b"\n"].concat())
    }

    /// Keeps an answer, or a question that the server asks on the way to one, with the progress before it.
    fn server_sent(&self, line: &[u8], cap: usize) {
        let question = question_in(line);
        let answered = match jsonrpc::read(Content::whole(line)).next() {
            Some(Ok(Message::Response { id: Some(id), .. })) => Some(Id::new(id).text),
            _ => None,
        };
        let mut open = self.open.lock();
        if let Some(call) = open.iter_mut().find(|call| call.adapter.is_its_progress(line)) {
            if call.progress.len() + line.len() <= cap {
                call.progress.extend(line);
            }
            return;
        }
        // Nothing says which call a question belongs to, so it goes to the latest.
        let is_its_call = |call: &OpenCall| {
            matches!(call.awaits, Awaited::Server(_)) && (question.is_some() || answered == Some(call.id.text))
        };
        let Some(place) = open.iter().rposition(is_its_call) else { return };
        let mut reply = Reply::json(200, [&std::mem::take(&mut open[place].progress), line].concat());
        reply.set_content_type(rpc::LINES);
        // A live server cannot take the answer to a question that a recording has asked.
        reply.caveat = (question.is_some() || open[place].has_question).then_some(Caveat::KeptByProvider);
        let awaited = match question {
            Some(question) => std::mem::replace(&mut open[place].awaits, Awaited::Client(question)),
            None => open.remove(place).awaits,
        };
        if let Awaited::Server(Some(keeper)) = awaited {
            let too_large = Caveat::Unusable("its reply was larger than `max_record_bytes`".to_owned());
            keeper(match line.len() > cap {
                true => Reply { caveat: Some(too_large), ..Reply::default() },
                false => reply,
            });
        }
    }
}
