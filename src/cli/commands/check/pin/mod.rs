//! `seamline check pin`.

mod live;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use seamline::output;
use seamline_catalog::document::{Document, from_json};
use seamline_checks::pin::{Listing, Pin, Pins};
use seamline_core::json::Json;
use seamline_core::record::Body;
use seamline_evidence::log::Stream;
use seamline_evidence::settings::Settings;
use seamline_judge::Status;
use seamline_runs::report::{Checked, counted};
use serde::{Deserialize, Serialize};

use self::live::Server;
use super::Outcome;
use super::input::Recording;

const EXAMPLES: &str = "Examples:
  seamline check pin --save latest
  seamline check pin --check http://127.0.0.1:9000/mcp --name tools
  seamline check pin --check --name git -- mcp-server-git --repository .

SEAMLINE_MCP_TOKEN, if it is set, goes to a URL on the command line as a bearer token.";

/// Each listing that each server gave, or why it gave none.
type Servers = BTreeMap<String, Result<Vec<Listing>, String>>;

/// Pin tool definitions, or find what has changed in them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("action").required(true).args(["save", "check"]))]
pub(super) struct Args {
    /// Write the pins of these servers, and keep those of others
    #[arg(long)]
    pub save: bool,
    /// Compare with the pins
    #[arg(long)]
    check: bool,
    /// Evidence, a run, an MCP server's URL, or a file: a `tools/list` result, or a client's `mcpServers`, which are started
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    input: Option<String>,
    /// The file of pins
    #[arg(long, value_name = "FILE", default_value = "mcp-pins.json")]
    pins: PathBuf,
    /// What to call a single server
    #[arg(long, default_value = "mcp")]
    name: String,
    /// A stdio server to start and ask
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// An entry of `mcpServers`.
#[derive(Deserialize)]
struct Configured {
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Saved {
    file: PathBuf,
    tools: usize,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        ensure!(self.save || self.pins.exists(), "there is no {}; make it with --save", self.pins.display());
        let mut pins = if self.pins.exists() { Document::open(&self.pins)?.read()? } else { Pins::default() };
        let servers = self.servers(settings)?;
        if self.check {
            return Outcome::of(pins.compare(&servers));
        }
        let mut tools = 0;
        for (name, listings) in servers {
            let listings = listings.map_err(|why| anyhow!("nothing was saved, as `{name}` gave no tools: {why}"))?;
            let [listing] = <[_; 1]>::try_from(listings).map_err(|_| {
                anyhow!(
                    "nothing was saved, as the tools of `{name}` changed within the evidence; pin the server itself"
                )
            })?;
            tools += listing.len();
            pins.servers.insert(name, listing);
        }
        ensure!(
            tools > 0,
            "no tool was listed, so nothing was saved; evidence has tools only if the agent asked for them"
        );
        output::save_to_share(&self.pins, &(serde_json::to_string_pretty(&pins)? + "\n"))?;
        Outcome::of(Saved { file: self.pins, tools })
    }

    fn servers(&self, settings: &Settings) -> anyhow::Result<Servers> {
        let alone =
            |server: Server| Ok([(self.name.clone(), server.tools().map(|tools| vec![Pin::all(&tools, None)]))].into());
        let Some(input) = &self.input else { return alone(Server::Stdio(self.command.clone(), BTreeMap::new())) };
        if input.starts_with("http://") || input.starts_with("https://") {
            let token = settings
                .secret("SEAMLINE_MCP_TOKEN")?
                .map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
            return alone(Server::Http(input.clone(), token.into_iter().collect()));
        }
        if !Path::new(input).is_file() {
            return recorded(&Recording::open(input.as_ref(), Vec::new(), settings)?);
        }
        let file: Json = Document::open(input.as_ref())?.read()?;
        if let Some(servers) = file.get("mcpServers") {
            return servers
                .members()
                .map(|(name, entry)| {
                    Ok((name.to_owned(), configured(name, entry)?.tools().map(|tools| vec![Pin::all(&tools, None)])))
                })
                .collect();
        }
        let page = file.get("result").unwrap_or(&file);
        ensure!(
            page.get("nextCursor").is_none_or(|cursor| *cursor == Json::Null),
            "{input} is one page of several; pin the server itself"
        );
        match page.get("tools").unwrap_or(page) {
            Json::Array(tools) => Ok([(self.name.clone(), Ok(vec![Pin::all(tools, None)]))].into()),
            _ => {
                Err(anyhow!("{input} has neither `tools` nor `mcpServers`; give a listing or a client's configuration"))
            }
        }
    }
}

/// Clients add keys of their own to an entry, so only those that say how to reach the server are read.
fn configured(name: &str, entry: &Json) -> anyhow::Result<Server> {
    let known = entry.members().filter(|(key, _)| ["url", "headers", "command", "args", "env"].contains(key));
    let text = Json::object(known.map(|(key, value)| (key, value.clone()))).to_string();
    let Configured { url, headers, command, args, env } = from_json(name, &text).map_err(|why| anyhow!(why))?;
    let stdio = command.map(|program| Server::Stdio([vec![program], args].concat(), env));
    stdio
        .or(url.map(|url| Server::Http(url, headers)))
        .with_context(|| format!("give the server `{name}` a `command` or a `url`"))
}

/// Every distinct listing counts, since a definition may have been changed and changed back.
fn recorded(recording: &Recording) -> anyhow::Result<Servers> {
    let mut servers = Servers::new();
    for stream in Stream::all_in(&recording.folder)? {
        let (mut source, mut key, mut texts) = (String::new(), String::new(), std::collections::BTreeSet::new());
        let integrity = stream.read(|line| match line.record.entry.body {
            Body::Open(open) => (source, key) = (line.record.source.into_owned(), open.mask.key),
            Body::Tools(listed) => _ = texts.insert(listed.tools.get().to_owned()),
            _ => {}
        })?;
        if let Some(problem) = integrity.problem {
            servers.insert(source, Err(format!("its stream was tampered with: {problem}")));
            continue;
        }
        for listing in
            texts.iter().filter_map(|text| Json::parse(text)).map(|tools| Pin::all(tools.items(), Some(&key)))
        {
            if let Ok(listings) = servers.entry(source.clone()).or_insert(Ok(Vec::new())) {
                listings.extend((!listings.contains(&listing)).then_some(listing));
            }
        }
    }
    Ok(servers)
}

impl Checked for Saved {
    fn status(&self) -> Status {
        Status::Passed
    }

    fn headline(&self) -> String {
        format!("pinned {} in {}", counted(self.tools, "tool"), self.file.display())
    }
}
