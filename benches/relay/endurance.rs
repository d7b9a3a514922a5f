//! The relay's memory: over time, under many idle streams, under many large requests, and under one huge reply.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Instant;

use anyhow::ensure;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use seamline_core::record::{Body, Outcome};

use crate::load::{self, PROSE, Traffic};
use crate::proxy::{Kind, Proxy};

const MINUTES: usize = 10;
const STREAMS: usize = 5000;
const LARGE_BODIES: usize = 40;
const LARGE_BYTES: usize = 7_000_000;
const GIBIBYTE: u64 = 1 << 30;
const CALL: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"export"}}"#;
const PROGRESS: &str = "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\"}\n\n";

pub(crate) fn soak(folder: &Path, upstream: u16) -> anyhow::Result<String> {
    let proxy = Proxy::start(Kind::Seamline("mcp"), folder, upstream)?;
    let (mut sent, mut held) = (0, Vec::new());
    for _ in 0..MINUTES {
        sent += load::run(Traffic::Mcp, proxy.port, 32, 60)?.requests;
        held.push(proxy.mebibytes("VmRSS")?);
    }
    let (peak, recorded) = (proxy.mebibytes("VmHWM")?, proxy.stop_and_count_calls()?);
    ensure!(recorded >= sent, "{sent} calls were answered, and {recorded} recorded");
    Ok(format!("MiB after each minute {held:.1?}, {peak:.1} at peak; {recorded} calls recorded"))
}

/// Each stream is the reply to a call that is still at work, and has had one event.
pub(crate) fn idle_streams(folder: &Path, _: u16) -> anyhow::Result<String> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let (upstream, proxy) = relay(folder)?;
    let open = |_| {
        let (mut client, mut server) = call(&upstream, &proxy)?;
        write!(server, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{PROGRESS}")?;
        read_through(&mut client, "progress").map(|()| (client, server))
    };
    let streams = (0..STREAMS).map(open).collect::<io::Result<Vec<_>>>()?;
    let (peak, mut calls) = (proxy.mebibytes("VmHWM")?, 0);
    drop(streams);
    proxy.stop(|line| calls += usize::from(matches!(line.record.entry.body, Body::Call(_))))?;
    ensure!(calls == STREAMS, "{calls} calls were recorded");
    Ok(format!("{STREAMS} streams in {peak:.1} MiB"))
}

/// All the calls are sent at once, to an upstream that reads each and answers when it has them all.
pub(crate) fn large_bodies(folder: &Path, _: u16) -> anyhow::Result<String> {
    let (upstream, proxy) = relay(folder)?;
    let text = PROSE.repeat(LARGE_BYTES / PROSE.len());
    let call = CALL.replace(r#""export""#, &format!(r#""export","arguments":{{"text":"{text}"}}"#));
    let request = format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{call}", call.len());
    let send = || {
        let mut client = TcpStream::connect(("127.0.0.1", proxy.port))?;
        client.write_all(request.as_bytes())?;
        read_through(&mut BufReader::new(client), "result")
    };
    let receive = |_| {
        let mut server = BufReader::new(upstream.accept()?.0);
        read_through(&mut server, "\r\n\r\n")?;
        io::copy(&mut server.by_ref().take(call.len() as u64), &mut io::sink()).map(|_| server.into_inner())
    };
    std::thread::scope(|scope| {
        let clients = [(); LARGE_BODIES].map(|()| scope.spawn(send));
        for mut server in (0..LARGE_BODIES).map(receive).collect::<io::Result<Vec<_>>>()? {
            let answer = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
            write!(server, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{answer}", answer.len())?;
        }
        ensure!(clients.into_iter().all(|client| client.join().is_ok_and(|sent| sent.is_ok())), "a call failed");
        Ok(())
    })?;
    let (peak, mut calls) = (proxy.mebibytes("VmHWM")?, 0);
    proxy.stop(|line| calls += usize::from(matches!(line.record.entry.body, Body::Call(call) if !call.truncated)))?;
    ensure!(calls == LARGE_BODIES, "{calls} calls were recorded whole");
    Ok(format!("{LARGE_BODIES} requests of {} MB at once in {peak:.1} MiB", LARGE_BYTES / 1_000_000))
}

pub(crate) fn gibibyte(folder: &Path, _: u16) -> anyhow::Result<String> {
    let (start, end) = (r#"{"result":{"content":[{"text":""#, r#""}]},"jsonrpc":"2.0","id":1}"#);
    let length = GIBIBYTE + (start.len() + end.len()) as u64;
    let ((upstream, proxy), started) = (relay(folder)?, Instant::now());
    let (mut client, mut server) = call(&upstream, &proxy)?;
    let answering = std::thread::spawn(move || {
        write!(server, "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n")?;
        io::copy(&mut start.as_bytes().chain(io::repeat(b'x').take(GIBIBYTE)).chain(end.as_bytes()), &mut server)
    });
    read_through(&mut client, "\r\n\r\n")?;
    let received = io::copy(&mut client.take(length), &mut io::sink())?;
    ensure!(received == length && answering.join().is_ok_and(|sent| sent.is_ok()), "{received} bytes came through");
    let (seconds, peak, mut is_recorded) = (started.elapsed().as_secs_f64(), proxy.mebibytes("VmHWM")?, false);
    proxy.stop(|line| {
        is_recorded |= matches!(line.record.entry.body, Body::Result(r) if r.truncated && r.outcome == Outcome::Ok);
    })?;
    ensure!(is_recorded, "the result was not recorded");
    Ok(format!("a reply of 1 GiB in {seconds:.1} s and {peak:.1} MiB"))
}

fn relay(folder: &Path) -> anyhow::Result<(TcpListener, Proxy)> {
    let upstream = TcpListener::bind("127.0.0.1:0")?;
    let proxy = Proxy::start(Kind::Seamline("mcp"), folder, upstream.local_addr()?.port())?;
    Ok((upstream, proxy))
}

/// Both ends of a call that has reached the upstream.
fn call(upstream: &TcpListener, proxy: &Proxy) -> io::Result<(BufReader<TcpStream>, TcpStream)> {
    let mut client = TcpStream::connect(("127.0.0.1", proxy.port))?;
    let request = format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{CALL}", CALL.len());
    client.write_all(request.as_bytes())?;
    let mut server = BufReader::new(upstream.accept()?.0);
    read_through(&mut server, CALL)?;
    Ok((BufReader::new(client), server.into_inner()))
}

pub(crate) fn read_through(from: &mut impl BufRead, words: &str) -> io::Result<()> {
    let (mut read, mut byte) = (Vec::new(), [0]);
    while !read.ends_with(words.as_bytes()) {
        from.read_exact(&mut byte)?;
        read.extend(byte);
    }
    Ok(())
}
