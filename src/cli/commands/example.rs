//! `seamline example`: runs the servers of a built-in example system.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use seamline::Exit;
use seamline::output::say;
use seamline_evidence::settings::Settings;
use seamline_examples::{Defect, Part, Setup, System};
use seamline_platform::signals::interruption;
use seamline_recorder::config::Listen;
use tokio::task::JoinSet;

/// Run a built-in example system, or some of its parts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline example claims tools --listen 7411\n  \
    seamline example claims agent --listen 7410 --relay tools=http://127.0.0.1:7401/mcp --defect blind-retry")]
pub(super) struct Args {
    /// The system
    #[arg(ignore_case = true)]
    system: System,
    /// The parts to run, or else all. claims has tools and agent; desk has tools, accounts, billing and agent
    #[arg(value_name = "PART")]
    parts: Vec<String>,
    /// Where a part listens. With one part, the address alone will do
    #[arg(long, value_name = "PART=ADDR", value_delimiter = ',', value_parser = parse_listen)]
    listen: Vec<(Option<String>, SocketAddr)>,
    /// The URL that agents reach a part at: that of its relay
    #[arg(long, value_name = "PART=URL", value_delimiter = ',', value_parser = parse_relay)]
    relay: Vec<(String, String)>,
    /// The folder for the database and the letters, which are reset
    #[arg(long, value_name = "DIR", default_value = "data")]
    data: PathBuf,
    /// A defect to switch on
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    defect: Vec<Defect>,
    /// Let parts bind addresses that other hosts can reach
    #[arg(long)]
    allow_remote: bool,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let addresses = self.addresses()?;
        let are_of_this_system = self.defect.iter().all(|defect| defect.system() == self.system);
        ensure!(are_of_this_system, "that is no defect of `{}`; --help says whose each is", self.system.name());
        let setup = Setup {
            data: self.data,
            relays: self.relay.into_iter().collect(),
            defects: self.defect,
            secret: settings.secret("DESK_SECRET")?,
            allow_remote: self.allow_remote,
        };

        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let interrupted = interruption()?;
            let mut servers = JoinSet::new();
            for (part, address) in addresses {
                let server = part.listen(address, &setup).await.with_context(|| part.name)?;
                say(format_args!("{}: listening on http://{}", part.name, server.address));
                servers.spawn(server.serve());
            }
            tokio::select! {
                () = interrupted => {}
                Some(ended) = servers.join_next() => ended??,
            }
            Ok(Exit::Passed)
        })
    }

    /// The parts to run, each with its address.
    fn addresses(&self) -> anyhow::Result<Vec<(&'static Part, SocketAddr)>> {
        let all = self.system.parts();
        let addressed = self.listen.iter().filter_map(|(name, _)| name.as_ref());
        let mut names = self.parts.iter().chain(addressed).chain(self.relay.iter().map(|(name, _)| name));
        if let Some(unknown) = names.find(|name| all.iter().all(|part| part.name != *name)) {
            let known: Vec<_> = all.iter().map(|part| part.name).collect();
            return Err(anyhow!("`{}` has no part `{unknown}`; it has {}", self.system.name(), known.join(", ")));
        }
        let is_unambiguous = self.parts.len() == 1 || self.listen.iter().all(|(name, _)| name.is_some());
        ensure!(is_unambiguous, "several parts cannot share an address; write --listen PART=ADDR");

        let with_address = |part: &'static Part| {
            let given = self.listen.iter().rfind(|(name, _)| name.as_ref().is_none_or(|name| name == part.name));
            let address = given.map_or((Ipv4Addr::LOCALHOST, part.port).into(), |&(_, address)| address);
            ensure!(self.allow_remote || address.ip().is_loopback(), "{address} is not loopback; add --allow-remote");
            Ok((part, address))
        };
        let is_wanted = |part: &&Part| self.parts.is_empty() || self.parts.iter().any(|name| name == part.name);
        all.iter().filter(is_wanted).map(with_address).collect()
    }
}

/// Parses `PART=ADDR`, or `ADDR` alone.
fn parse_listen(text: &str) -> Result<(Option<String>, SocketAddr), &'static str> {
    let (name, address) = text.split_once('=').map_or((None, text), |(name, address)| (Some(name.into()), address));
    address.parse().map(|Listen(address)| (name, address))
}

/// Parses `PART=URL`.
fn parse_relay(text: &str) -> Result<(String, String), &'static str> {
    let named = text.split_once('=').filter(|(_, url)| url.starts_with("http://"));
    named
        .map(|(name, url)| (name.into(), url.into()))
        .ok_or("write a part and a URL, as in tools=http://127.0.0.1:7401/mcp")
}
