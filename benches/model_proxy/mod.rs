//! A `seamline proxy model` with a made-up model behind it, on plain sockets so that the client costs next to nothing.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};

/// The cassette key.
pub(crate) const KEY: &str = "a-made-up-key";

/// A running `seamline proxy model`, and a connection to it.
pub(crate) struct Proxy {
    child: Child,
    /// Kept open, so that the proxy can go on writing to it.
    _stderr: BufReader<ChildStderr>,
    connection: BufReader<TcpStream>,
}

/// Starts a model that gives `answer` each request's body, and gives its URL.
pub(crate) fn serve(
    content_type: &'static str,
    answer: impl Fn(&[u8]) -> String + Clone + Send + 'static,
) -> anyhow::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let converse = move |socket: TcpStream| -> anyhow::Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let reply = answer(&read_body(&mut socket)?);
            socket.get_mut().write_all(&with_head("HTTP/1.1 200 OK", content_type, &reply))?;
        }
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let converse = converse.clone();
            std::thread::spawn(move || converse(socket));
        }
    });
    Ok(url)
}

pub(crate) fn prose(random: &mut fastrand::Rng, length: usize) -> String {
    const WORDS: &str = "the order was sent to our customer and a refund of 42 is due when it comes back in good time.";
    let (words, mut text): (Vec<_>, _) = (WORDS.split(' ').collect(), String::new());
    while text.len() < length {
        text.extend([words[random.usize(..words.len())], " "]);
    }
    text
}

pub(crate) fn median_and_p99(mut times: Vec<Duration>) -> [Duration; 2] {
    times.sort();
    [50, 99].map(|percent| times[times.len() * percent / 100])
}

impl Proxy {
    pub(crate) fn start(folder: &Path, flags: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamline"));
        command.args(["proxy", "model"]).args(flags).current_dir(folder).stderr(Stdio::piped());
        let mut child =
            command.env("SEAMLINE_CONFIG_DIR", folder.join("keys")).env("SEAMLINE_CASSETTE_KEY", KEY).spawn()?;
        let mut stderr = BufReader::new(child.stderr.take().context("it has no pipe")?);
        let mut lines = stderr.by_ref().lines().map_while(Result::ok);
        let address = lines.find_map(|line| Some(line.split_once("listening on http://")?.1.to_owned()));
        let connection = TcpStream::connect(address.context("the proxy did not start")?)?;
        connection.set_nodelay(true)?;
        Ok(Self { child, _stderr: stderr, connection: BufReader::new(connection) })
    }

    /// The reply, and the time from the request's first byte to the reply's last.
    pub(crate) fn ask(&mut self, episode: u64, body: &str) -> anyhow::Result<(Vec<u8>, Range<Instant>)> {
        let host = self.connection.get_ref().peer_addr()?;
        let request = with_head(
            &format!("POST /v1/chat/completions HTTP/1.1\r\nhost: {host}\r\nseamline-episode: e{episode}"),
            "application/json",
            body,
        );
        let started = Instant::now();
        self.connection.get_mut().write_all(&request)?;
        let reply = read_body(&mut self.connection)?;
        Ok((reply, started..Instant::now()))
    }
}

/// The proxy saves its cassette when it is stopped.
impl Drop for Proxy {
    fn drop(&mut self) {
        if kill_process(Pid::from_child(&self.child), Signal::TERM).is_ok() {
            let _ = self.child.wait();
        }
    }
}

fn with_head(start: &str, kind: &str, body: &str) -> Vec<u8> {
    format!("{start}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).into()
}

fn read_body(from: &mut impl BufRead) -> anyhow::Result<Vec<u8>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(from.read_line(&mut head)? > 0, "the connection was closed");
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("it has no length")?;
    let mut body = vec![0; length.parse()?];
    from.read_exact(&mut body)?;
    Ok(body)
}
