//! `seamline check pin`. Beside checking evidence, as a gate does, it saves pins and asks live servers for their tools.

mod live;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use seamline::Exit;
use seamline::output::{Output, save_to_share};
use seamline_catalog::document::{Document, from_json};
use seamline_checks::pin::{Listing, Pin, PinCheck, Pins, ServerListings, recorded_listings};
use seamline_checks::{Check, Recording};
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_judge::Status;
use seamline_runs::report::{Checked, counted};
use serde::{Deserialize, Serialize};

use self::live::Server;
use super::{Request, context, show, to_anyhow};

const EXAMPLES: &str = "Examples:
  seamline check pin --save latest
  seamline check pin --check http://127.0.0.1:9000/mcp --name tools
  seamline check pin --check --name git -- mcp-server-git --repository .

SEAMLINE_MCP_TOKEN, if it is set, goes to a URL on the command line as a bearer token.";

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
    #[arg(long, value_name = "FILE", default_value_os_t = PinCheck::default().pins)]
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
struct ServerEntry {
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// The result of `--save`.
#[derive(Serialize)]
struct Saved {
    file: PathBuf,
    tools: usize,
}

impl Args {
    pub(super) fn run(self, output: Output, settings: &Settings) -> anyhow::Result<Exit> {
        let check = PinCheck { pins: self.pins.clone() };
        let is_first_save = self.save && !self.pins.exists();
        let mut pins = if is_first_save { Pins::default() } else { check.read_pins().map_err(to_anyhow)? };
        let listings = self.listings(settings)?;
        if self.check {
            let comparison = pins.compare(&listings);
            return show(output, &comparison, &comparison);
        }
        let tools = pins.update(listings)?;
        save_to_share(&self.pins, &(serde_json::to_string_pretty(&pins)? + "\n"))?;
        let saved = Saved { file: self.pins, tools };
        show(output, &saved, &saved)
    }

    pub(super) fn into_request(self) -> Request {
        Request { check: Check::Pin(PinCheck { pins: self.pins }), input: self.input.map(PathBuf::from) }
    }

    /// The tools of each server that the input stands for.
    fn listings(&self, settings: &Settings) -> anyhow::Result<ServerListings> {
        let server = match &self.input {
            None => Server::Stdio { command: self.command.clone(), variables: BTreeMap::new() },
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
                let mut headers = BTreeMap::new();
                if let Some(token) = settings.secret("SEAMLINE_MCP_TOKEN")? {
                    headers.insert("authorization".to_owned(), format!("Bearer {token}"));
                }
                Server::Http { url: url.clone(), headers }
            }
            Some(file) if Path::new(file).is_file() => return self.listings_in_file(file),
            Some(evidence) => {
                let recording = Recording::open(evidence.as_ref(), Vec::new(), context(settings)).map_err(to_anyhow)?;
                return Ok(recorded_listings(&recording)?);
            }
        };
        Ok([(self.name.clone(), ask(server))].into())
    }

    /// Reads a saved `tools/list` result, or asks each server in a client's `mcpServers`.
    fn listings_in_file(&self, path: &str) -> anyhow::Result<ServerListings> {
        let file: Json = Document::open(path.as_ref())?.read()?;
        if let Some(entries) = file.get("mcpServers") {
            let mut listings = ServerListings::new();
            for (name, entry) in entries.members() {
                listings.insert(name.to_owned(), ask(configured_server(name, entry)?));
            }
            return Ok(listings);
        }
        let page = file.get("result").unwrap_or(&file);
        ensure!(
            page.get("nextCursor").is_none_or(|cursor| *cursor == Json::Null),
            "{path} is one page of several; pin the server itself"
        );
        let Json::Array(tools) = page.get("tools").unwrap_or(page) else {
            bail!("{path} has neither `tools` nor `mcpServers`; give a listing or a client's configuration");
        };
        Ok([(self.name.clone(), Ok(vec![Pin::all(tools, None)]))].into())
    }
}

/// The one listing that a live server gives, or why it gave none.
fn ask(server: Server) -> Result<Vec<Listing>, String> {
    Ok(vec![Pin::all(&server.tools()?, None)])
}

/// Reads an entry of `mcpServers`. Clients add keys of their own, so only those that say how to reach it are read.
fn configured_server(name: &str, entry: &Json) -> anyhow::Result<Server> {
    let known = entry.members().filter(|(key, _)| ["url", "headers", "command", "args", "env"].contains(key));
    let text = Json::object(known.map(|(key, value)| (key, value.clone()))).to_string();
    let ServerEntry { url, headers, command, args, env } = from_json(name, &text).map_err(|why| anyhow!(why))?;
    match (command, url) {
        (Some(program), _) => Ok(Server::Stdio { command: [vec![program], args].concat(), variables: env }),
        (None, Some(url)) => Ok(Server::Http { url, headers }),
        (None, None) => bail!("give the server `{name}` a `command` or a `url`"),
    }
}

impl Checked for Saved {
    fn status(&self) -> Status {
        Status::Passed
    }

    fn headline(&self) -> String {
        format!("pinned {} in {}", counted(self.tools, "tool"), self.file.display())
    }
}
