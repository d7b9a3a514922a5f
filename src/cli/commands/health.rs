//! `seamline health`: asks a sidecar whether it is ready.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use http::{Request, Uri};
use seamline::Exit;
use seamline::output::say;
use seamline_evidence::settings::Settings;
use seamline_platform::client::Client;
use tokio::net::TcpStream;

const TIMEOUT: Duration = Duration::from_secs(3);

/// Ask a sidecar whether it is ready and can write its evidence. For a container's health check
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline health http://127.0.0.1:7400")]
pub(super) struct Args {
    /// Its control API. For any other listener, tcp://HOST:PORT only tries to connect
    #[arg(default_value = "http://127.0.0.1:7400")]
    url: Uri,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let answer = match (self.url.scheme_str(), self.url.authority()) {
            (Some("tcp"), Some(address)) => runtime.block_on(connect(address.as_str())),
            (Some(scheme @ ("http" | "https")), Some(host)) => runtime.block_on(ask(&format!("{scheme}://{host}"))),
            _ => return Err(anyhow!("write the URL like http://127.0.0.1:7400 or tcp://127.0.0.1:7401")),
        };
        // Dropping the runtime would wait for a DNS lookup that has outlasted the timeout.
        runtime.shutdown_background();
        if let Err(why) = &answer {
            say(format_args!("{} is not ready: {why:#}", self.url));
        }
        Ok(Exit::passed_if(answer.is_ok()))
    }
}

async fn connect(address: &str) -> anyhow::Result<()> {
    tokio::time::timeout(TIMEOUT, TcpStream::connect(address)).await.context("no connection was made")??;
    Ok(())
}

async fn ask(origin: &str) -> anyhow::Result<()> {
    let request = Request::get(format!("{origin}/v1/ready")).body(Default::default())?;
    let reply = Client::new(None)?.send(request, TIMEOUT).await?;
    ensure!(
        reply.status().is_success(),
        "it answered {} {:.200}",
        reply.status(),
        String::from_utf8_lossy(reply.body())
    );
    Ok(())
}
