//! Who gets into `seamline console`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use crate::cli::rig::Desk;
use crate::reports::runs::Deed::Refunds;

struct Console {
    child: Child,
    address: String,
    /// The path of the link that it printed.
    link: String,
}

impl Console {
    fn start(desk: &Desk) -> Self {
        let mut child = desk.seamline(&["console"]).stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stderr.take().unwrap()).lines().nth(1).unwrap().unwrap();
        let (address, path) = line.split(' ').nth(1).unwrap().strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { child, address: address.to_owned(), link: format!("/{path}") }
    }

    /// The status, and the whole answer.
    fn ask(&self, request: &str, headers: &str) -> (u16, String) {
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let mut socket = TcpStream::connect(&self.address).unwrap();
        write!(socket, "{request} HTTP/1.1\r\nConnection: close\r\n{host}{headers}\r\n").unwrap();
        let answer = io::read_to_string(socket).unwrap();
        (answer[9..12].parse().unwrap(), answer)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn the_link_works_once_and_its_cookie_only_reads_runs() {
    let desk = Desk::new();
    let run = desk.save(&[("refund", Refunds, 1)]);
    let (console, report) = (Console::start(&desk), format!("GET /report?run={run}"));
    for request in ["GET /", &report, "GET /?token=", "GET /?token=guess", &format!("POST {}", console.link)] {
        assert_eq!(console.ask(request, "").0, 403, "{request}");
    }
    let (status, answer) = console.ask(&format!("GET {}", console.link), "");
    let (cookie, rules) = answer.split("set-cookie: ").nth(1).unwrap().split_once("; ").unwrap();
    assert!(status == 303 && rules.starts_with("HttpOnly; SameSite=Strict"), "{answer}");
    assert_eq!(console.ask(&format!("GET {}", console.link), "").0, 403);
    assert_eq!(console.ask("GET /", &format!("Cookie: {cookie}0\r\n")).0, 403);

    let cookie = format!("Cookie: other=1; {cookie}\r\n");
    let home = answer.split("location: ").nth(1).unwrap().lines().next().unwrap();
    assert!(home.len() > 32 && rules.contains(&format!("Path={home}\r")), "no other server can ask for the cookie");
    assert!(console.ask(&format!("GET {home}"), &cookie).1.contains(&format!("href=\"report?run={}", &run[..8])));
    assert!(console.ask(&format!("GET {home}report?run={run}"), &cookie).1.contains("not itself evidence"));
    assert_eq!(console.ask("DELETE /", &cookie).0, 405);
    assert_eq!(console.ask(&format!("GET /report?run=runs/{run}"), &cookie).0, 404);
    assert_eq!(console.ask("GET /", &format!("{cookie}Host: rebound.example\r\n")).0, 421);
}

#[test]
fn it_listens_only_on_loopback() {
    Desk::new().line("console --listen 0.0.0.0:0").is_refused_with("only on loopback");
}
