//! What the model relay costs beside nginx and the LiteLLM proxy, on conversations that grow from 50 to 200 KB.
//!
//! A model that is `paced` sends one event at a time, as real ones do. One in a `burst` sends its whole reply at once,
//! which leaves nginx next to nothing to do.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use seamline_core::record::Body;
use serde_json::{Value, json};

use crate::load::PROSE;
use crate::proxy::{self, Kind, Proxy};

const ROUNDS: usize = 5;
/// A round is so many conversations at once, each of so many requests.
const CONVERSATIONS: usize = 4;
const TURNS: usize = 50;
/// The words of a reply, each of which is an event. A call follows them.
const WORDS: usize = 60;
const PAUSE: Duration = Duration::from_micros(500);

/// No conversation is used twice, so nothing that is new to a real relay can be remembered.
static BEGUN: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn paced(folder: &Path, _: u16) -> anyhow::Result<String> {
    compare(folder, PAUSE)
}

pub(crate) fn burst(folder: &Path, _: u16) -> anyhow::Result<String> {
    compare(folder, Duration::ZERO)
}

fn compare(folder: &Path, pause: Duration) -> anyhow::Result<String> {
    let model = serve(pause)?;
    let nginx = Proxy::start(Kind::NginxStreaming, folder, model)?;
    let own = Proxy::start(Kind::Seamline("model"), folder, model)?;
    let litellm = proxy::is_installed("litellm").then(|| Proxy::start(Kind::LiteLlm, folder, model)).transpose()?;
    // The first round warms each of them up, and is not counted.
    let mut rounds = Vec::new();
    for _ in 0..=ROUNDS {
        rounds.push([micros_a_call(&nginx)?, micros_a_call(&own)?, litellm.as_ref().map_or(Ok(0.0), micros_a_call)?]);
    }
    let of_rounds = |figure: fn(&[f64; 3]) -> f64| median(rounds[1..].iter().map(figure).collect());
    let beside_litellm = match litellm {
        Some(_) => format!("1/{:.0} of LiteLLM's {:.0} µs", of_rounds(|r| r[2] / r[1]), of_rounds(|r| r[2])),
        None => "LiteLLM skipped, as it is not installed".to_owned(),
    };
    let added = (0..ROUNDS).map(|_| Ok(median(converse(own.port)?) - median(converse(model)?)));
    let added = median(added.collect::<anyhow::Result<_>>()?);

    let (peak, mut completions, mut results) = (own.mebibytes("VmHWM")?, 0, 0);
    own.stop(|line| match line.record.entry.body {
        Body::Completion(_) => completions += 1,
        Body::Result(_) => results += usize::from(line.text.contains("[email:") && !line.text.contains("@example")),
        _ => {}
    })?;
    let conversations = (ROUNDS + 1) * CONVERSATIONS + ROUNDS;
    let expected = (conversations * TURNS, conversations * (TURNS - 1));
    ensure!((completions, results) == expected, "{completions} replies and {results} masked results were recorded");
    Ok(format!(
        "{:.0} µs a call, {:.2} × nginx's {:.0} µs, {beside_litellm}; {added:.2} ms more to the first token; {peak:.1} MiB",
        of_rounds(|r| r[1]),
        of_rounds(|r| r[1] / r[0]),
        of_rounds(|r| r[0]),
    ))
}

pub(crate) fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn micros_a_call(proxy: &Proxy) -> anyhow::Result<f64> {
    let (before, port) = (proxy.cpu_time()?, proxy.port);
    for agent in [(); CONVERSATIONS].map(|()| thread::spawn(move || converse(port))) {
        agent.join().ok().context("an agent panicked")??;
    }
    Ok((proxy.cpu_time()? - before).as_secs_f64() * 1e6 / (CONVERSATIONS * TURNS) as f64)
}

/// Holds one conversation, and gives the milliseconds to the first event of each reply.
fn converse(port: u16) -> anyhow::Result<Vec<f64>> {
    let number = BEGUN.fetch_add(1, Ordering::Relaxed);
    let mut socket = BufReader::new(TcpStream::connect(("127.0.0.1", port))?);
    socket.get_ref().set_nodelay(true)?;
    let system = json!({ "role": "system", "content": PROSE.repeat(100) });
    let task = json!({ "role": "user", "content": format!("Case {number}. {} step-{number}-0;", PROSE.repeat(95)) });
    let (tools, mut messages, mut waits) = (tools(), format!("{system},{task}"), Vec::new());
    for turn in 0..TURNS {
        let body = format!(r#"{{"model":"bench","stream":true,"tools":{tools},"messages":[{messages}]}}"#);
        let head = "POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json";
        let key = proxy::MADE_UP_KEY;
        let request = format!("{head}\r\nauthorization: Bearer {key}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let started = Instant::now();
        socket.get_mut().write_all(request.as_bytes())?;
        waits.push((read_stream(&mut socket)? - started).as_secs_f64() * 1e3);

        let step = format!("{number}-{turn}");
        let said = json!({ "role": "assistant", "content": words(turn).concat(), "tool_calls": [call(&step)] });
        let found = json!({
            "email": format!("customer.{step}@example.com"),
            "notes": PROSE.repeat(13)[turn..][..2400],
            "next": format!("step-{number}-{};", turn + 1),
        });
        let result = json!({ "role": "tool", "tool_call_id": format!("call_{step}"), "content": found.to_string() });
        messages += &format!(",{said},{result}");
    }
    Ok(waits)
}

/// Reads a whole reply, and gives the time of its first event.
fn read_stream(socket: &mut impl BufRead) -> anyhow::Result<Instant> {
    let head = read_head(socket)?;
    ensure!(head.starts_with("http/1.1 200"), "a request failed: {head}");
    let (mut first, mut events) = (None, Vec::new());
    loop {
        let mut size = String::new();
        socket.read_line(&mut size)?;
        let size = u64::from_str_radix(size.trim_end(), 16)?;
        socket.take(size).read_to_end(&mut events)?;
        socket.read_exact(&mut [0; 2])?;
        let first = *first.get_or_insert_with(Instant::now);
        if size == 0 {
            ensure!(events.ends_with(b"data: [DONE]\n\n"), "a reply was cut short");
            return Ok(first);
        }
    }
}

fn read_head(socket: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if socket.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head.to_ascii_lowercase())
}

/// Starts the model, and gives its port.
fn serve(pause: Duration) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            thread::spawn(move || answer(socket, pause));
        }
    });
    Ok(port)
}

fn answer(socket: TcpStream, pause: Duration) -> anyhow::Result<()> {
    socket.set_nodelay(true)?;
    let mut socket = BufReader::new(socket);
    loop {
        let head = read_head(&mut socket)?;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("it has no length")?;
        let mut body = vec![0; length.parse()?];
        socket.read_exact(&mut body)?;
        let step = str::from_utf8(&body)?.rsplit_once("step-").and_then(|(_, rest)| rest.split(';').next());
        let mut unsent =
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n".to_owned();
        for event in events(step.context("it names no step")?)? {
            unsent += &format!("{:x}\r\ndata: {event}\n\n\r\n", event.len() + 8);
            if !pause.is_zero() {
                socket.get_mut().write_all(std::mem::take(&mut unsent).as_bytes())?;
                thread::sleep(pause);
            }
        }
        socket.get_mut().write_all((unsent + "0\r\n\r\n").as_bytes())?;
    }
}

/// The events of the reply at `step`, which is the conversation's number and the turn's.
fn events(step: &str) -> anyhow::Result<impl Iterator<Item = String>> {
    let turn = step.split_once('-').context("a step has two numbers")?.1.parse()?;
    let chunk = move |delta: Value, finish: &str| {
        let head = format!(r#""id":"chatcmpl-{step}","object":"chat.completion.chunk","created":1790000000"#);
        format!(r#"{{{head},"model":"bench","choices":[{{"index":0,"delta":{delta},"finish_reason":{finish}}}]}}"#)
    };
    let mut call = call(step);
    call["index"] = 0.into();
    let said = words(turn).into_iter().map(move |word| chunk(json!({ "content": word }), "null"));
    let ending = [chunk(json!({ "tool_calls": [call] }), "null"), chunk(json!({}), r#""tool_calls""#)];
    Ok(said.chain(ending).chain(["[DONE]".to_owned()]))
}

fn words(turn: usize) -> Vec<&'static str> {
    PROSE.split_inclusive(' ').cycle().skip(turn).take(WORDS).collect()
}

fn call(step: &str) -> Value {
    let function =
        json!({ "name": "get_order_3", "arguments": json!({ "order_id": format!("A-{step}") }).to_string() });
    json!({ "id": format!("call_{step}"), "type": "function", "function": function })
}

/// About 10 KB of definitions.
fn tools() -> Value {
    let parameters =
        json!({ "type": "object", "properties": { "order_id": { "type": "string", "description": PROSE } } });
    let function = |n| json!({ "name": format!("get_order_{n}"), "description": PROSE, "parameters": parameters });
    (0..18).map(|n| json!({ "type": "function", "function": function(n) })).collect()
}
