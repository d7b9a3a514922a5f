//! `seamline console`: serves the reports of the stored runs to a browser on this machine.

mod pass;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::header::{self, HeaderName, HeaderValue};
use http::uri::Authority;
use http::{Method, Request, Response, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use seamline::Exit;
use seamline::output::say;
use seamline_evidence::settings::Settings;
use seamline_platform::server::{Handler, Server, reply, text};
use seamline_platform::signals::interruption;
use seamline_recorder::config::Listen;
use seamline_runs::archive::{Run, RunStore};
use seamline_runs::report::{Listed, index};

use self::pass::Pass;
use super::report::Options;

/// The headers of every response.
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
];

/// Browse runs, and compare any two. It only reads, and only this machine can reach it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline console --policy gate.yaml")]
pub(super) struct Args {
    /// A port, or a loopback address with one
    #[arg(long, value_name = "ADDR", default_value = "0")]
    listen: Listen,
    #[command(flatten)]
    options: Options,
}

struct Console {
    pass: Pass,
    options: Options,
    settings: Settings,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let address: SocketAddr = self.listen.0;
        ensure!(address.ip().is_loopback(), "the console listens only on loopback; reach it from afar with `ssh -L`");
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let interrupted = interruption()?;
            let server = Server::bind(address, &[], None).await?;
            let (pass, token) = Pass::new(server.local_addr().port());
            say(format_args!("listening on {0}\nopen {0}/?token={token} (the link works once)", server.url()));
            let console = Console { pass, options: self.options, settings: settings.clone() };
            server.serve(Arc::new(console), Duration::ZERO, interrupted).await;
            Ok(Exit::Passed)
        })
    }
}

impl Handler for Console {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let (head, _) = request.into_parts();
        let is_get = head.method == Method::GET;
        let mut answer = if !self.pass.admits(&head.headers) {
            self.sign_in(is_get, &head.uri)
        } else if is_get {
            let page = tokio::task::spawn_blocking(move || self.answer(&head.uri)).await;
            page.unwrap_or_else(|_| text(StatusCode::INTERNAL_SERVER_ERROR, "the page could not be made"))
        } else {
            text(StatusCode::METHOD_NOT_ALLOWED, "the console only reads")
        };
        answer.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
        answer
    }
}

impl Console {
    /// Answers a request that has no cookie: gives it one for the right token, and otherwise refuses it.
    fn sign_in(&self, is_get: bool, uri: &Uri) -> Response<Full<Bytes>> {
        if is_get
            && let Some(token) = parameter(uri, "token")
            && let Some(headers) = self.pass.trade(&token)
        {
            // The browser is redirected at once, so that the token does not stay in the address bar.
            let mut answer = text(StatusCode::SEE_OTHER, "go to the first page");
            answer.headers_mut().extend(headers);
            return answer;
        }
        text(StatusCode::FORBIDDEN, "open the link that `seamline console` printed; restart it for a new one")
    }

    fn answer(&self, uri: &Uri) -> Response<Full<Bytes>> {
        match self.page(uri) {
            Ok(html) => reply(StatusCode::OK, "text/html; charset=utf-8", html),
            Err(error) => text(StatusCode::NOT_FOUND, &format!("{error:#}")),
        }
    }

    fn page(&self, uri: &Uri) -> anyhow::Result<String> {
        let runs: Vec<_> = RunStore::new(Path::new(""), &self.settings).runs()?.into_iter().flatten().rev().collect();
        // A run is found by its id and never by a path, so that a request can reach only the stored runs.
        let run = |id: String| runs.iter().find(|run| run.id() == id).context("there is no such run");
        let listed =
            |run: &Run| Listed { id: run.id().into(), started: run.manifest.started, results: run.results().ok() };
        match (self.pass.page(uri.path()), parameter(uri, "run")) {
            ("/", _) => Ok(index(&runs.iter().map(listed).collect::<Vec<_>>())),
            ("/report", Some(id)) => {
                let baseline = parameter(uri, "baseline").map(run).transpose()?;
                Ok(self.options.html(run(id)?, baseline, &self.settings)?)
            }
            _ => anyhow::bail!("there is no such page"),
        }
    }
}

/// The value of `name` in the query of `uri`.
fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let value = uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
}
