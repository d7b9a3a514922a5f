//! `seamline proxy`: a mesh of one relay, made from flags.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{bail, ensure};
use seamline::Exit;
use seamline::output::say;
use seamline_catalog::document::{Problem, Problems};
use seamline_evidence::log::{Durability, SourceName};
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption;
use seamline_proxies::a2a::SignedCards;
use seamline_proxies::relay::DEFAULT_CAP;
use seamline_recorder::config::{Config, Enforce, Guard, Identity, Listen, Mask, Protocol, Relay, Tls};
use seamline_recorder::{Flaw, FoundRun, ValidatedConfig};
use seamline_runner::{Cassettes, Listening, Mesh};

use super::cassettes::{self, CassetteFlags};
use super::serve::Workers;
use crate::commands::choices::{DurabilityFlag, ProtocolFlag, one_of};

const EXAMPLES: &str = "Examples:
  seamline proxy mcp --upstream http://127.0.0.1:9000/mcp --listen 127.0.0.1:7401
  seamline proxy mcp -- mcp-server-git --repository .
  seamline proxy model --upstream https://api.openai.com/v1 --listen 127.0.0.1:7402
  seamline proxy otlp --listen 127.0.0.1:4318";

/// Stands for the upstream of a replayed model, which is never contacted.
const NO_UPSTREAM: &str = "http://replayed.invalid";

/// Relay one server's traffic, and record it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// What the traffic is
    #[arg(value_parser = one_of::<ProtocolFlag, Protocol>(), ignore_case = true)]
    protocol: Protocol,
    /// The URL to forward to. It is optional for otlp, and for a replayed model. A replay uses only its path
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// The address to listen on. Port 0 is any free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: Listen,
    /// The evidence folder
    #[arg(long, value_name = "DIR", default_value = "evidence")]
    evidence: PathBuf,
    /// The source's name in the evidence, and for a2a the agent's. By default, the protocol
    #[arg(long)]
    name: Option<SourceName>,
    /// Mask what matches, as well as the defaults. May be repeated
    #[arg(long, value_name = "LABEL=REGEX", value_parser = label_and_pattern)]
    mask: Vec<(String, String)>,
    /// Leave a field unmasked, such as '$.args.invoice_phone'. May be repeated
    #[arg(long, value_name = "PATH")]
    keep: Vec<String>,
    /// A list of fault rules. It is reloaded when it changes
    #[arg(long, value_name = "FILE")]
    faults: Option<PathBuf>,
    /// What a call waits for before it is forwarded
    #[arg(long, value_parser = one_of::<DurabilityFlag, Durability>(), ignore_case = true, default_value = "written")]
    durability: Durability,
    /// The most bytes of one message that are recorded. 8 MiB unless given, and 64 MiB for otlp and model
    #[arg(long, value_name = "N")]
    max_record_bytes: Option<usize>,
    /// For rest, an OpenAPI description, whose operationIds name the calls
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
    /// For a2a, the agent that sends through this relay
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// For a2a, leave signed agent cards as they are, though their clients then go round the relay
    #[arg(long)]
    pass_signed_cards: bool,
    /// For model, hold each final reply, and have a false one put right before the agent gets it
    #[arg(long)]
    guard: bool,
    /// For a stdio server, the episode of calls that name none
    #[arg(long, value_name = "ID")]
    episode: Option<String>,
    /// For a stdio server, the run to join, as SEAMLINE_HANDOVER names it, or `none`. By default, the one it was started under
    #[arg(long, value_name = "RUN")]
    handover: Option<String>,
    #[command(flatten)]
    workers: Workers,
    /// For mcp, a stdio server to run and wrap, instead of --upstream
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    cassettes: CassetteFlags,
    #[command(flatten)]
    enforce: EnforceFlags,
    #[command(flatten)]
    tokens: Tokens,
    #[command(flatten)]
    network: Network,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tokens")]
struct Tokens {
    /// The header that holds the token, instead of Authorization
    #[arg(long, value_name = "NAME")]
    identity_header: Option<String>,
    /// Check tokens against this key set. SEAMLINE_JWT_SECRET gives an HMAC secret instead
    #[arg(long, value_name = "FILE|URL")]
    jwks: Option<String>,
    /// Check tokens against this PEM public key
    #[arg(long, value_name = "FILE")]
    jwt_key: Option<PathBuf>,
    /// The issuer that tokens must have
    #[arg(long)]
    issuer: Option<String>,
    /// An audience that tokens may have. May be repeated
    #[arg(long)]
    audience: Vec<String>,
    /// An algorithm that tokens may use. May be repeated
    #[arg(long)]
    algorithm: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
struct Network {
    /// Let --listen be an address that other hosts can reach
    #[arg(long)]
    allow_remote: bool,
    /// A name that clients may use in Host and Origin. May be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    allowed_host: Vec<String>,
    /// The URL that clients reach the relay at, if that is not where it listens
    #[arg(long, value_name = "URL")]
    advertise: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key for --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// PEM certificates to trust for the upstream, besides the system's
    #[arg(long, value_name = "FILE")]
    upstream_ca: Option<PathBuf>,
    /// Speak HTTP/2 to an http upstream
    #[arg(long)]
    upstream_h2c: bool,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Enforcement")]
struct EnforceFlags {
    /// Refuse an episode's calls and handoffs beyond this many
    #[arg(long, value_name = "N")]
    max_calls: Option<usize>,
    /// Refuse those that come longer than this after its first, such as 10m
    #[arg(long, value_name = "TIME")]
    max_time: Option<seamline_catalog::document::Duration>,
    /// Refuse those that break this contract's tool-call rules. With --guard, uphold its constraints
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
}

impl From<EnforceFlags> for Enforce {
    fn from(EnforceFlags { max_calls, max_time, contract }: EnforceFlags) -> Self {
        Self { max_calls, max_time, contract }
    }
}

impl Args {
    pub(super) fn run(mut self, settings: &Settings) -> anyhow::Result<Exit> {
        // The only relay is the one that is meant, so it needs no --replay-tools.
        let named = Cassettes { replay_tools: true, ..self.cassettes.clone().into() };
        ensure!(named.is_empty() || self.protocol != Protocol::Otlp, "spans get no reply to record or replay");
        if self.protocol == Protocol::Model && named.replay.is_some() && named.record.is_none() {
            self.upstream.get_or_insert(NO_UPSTREAM.to_owned());
        }
        self.check_target()?;
        let cassettes = if named.is_empty() { None } else { Some(named.open(settings, false, 0)?) };
        let config = self.config(settings)?;
        let here = std::env::current_dir()?;
        let load = || {
            let mut validated = ValidatedConfig::new(config.clone(), &here, settings.clone()).map_err(as_flags)?;
            validated.replayer = cassettes.as_ref().map(|cassettes| cassettes.replayer.clone());
            match &self.faults {
                Some(file) => validated.with_faults(file),
                None => Ok(validated),
            }
        };
        let validated = load()?;

        let code = self.workers.block_on(async {
            let interrupted = interruption()?;
            if let Some(server) = self.server()
                && let Some(run) = FoundRun::find(self.handover.as_deref()).await
            {
                ensure!(named.is_empty(), "this wrapper is part of a run; give --record and --replay to that run");
                let status = run.wrap(&self.name(), &validated, server, self.cap(), Box::pin(interrupted)).await?;
                return Ok(exit_code(status));
            }
            let masker = cassettes.as_ref().map(|_| validated.masker()).transpose()?;
            let mesh = Mesh::start(validated).await?;
            mesh.keep_evidence_in_bounds();
            let code = tokio::select! {
                code = self.serve(&mesh, interrupted) => code,
                never = mesh.follow(load) => match never {},
            };
            let stopped = mesh.stop().await;
            if let Some((cassettes, masker)) = cassettes.as_ref().zip(masker) {
                cassettes::list_unused(cassettes, &masker);
                cassettes::finish(cassettes, code.is_err())?;
            }
            stopped?;
            code
        })?;
        // A client sees the wrapper in place of its server, so the wrapper exits with the server's own code.
        if code != 0 {
            seamline::logging::flush();
            std::process::exit(code);
        }
        Ok(Exit::Passed)
    }

    /// Refuses a command line that does not say clearly what to relay to.
    fn check_target(&self) -> anyhow::Result<()> {
        if !self.command.is_empty() {
            ensure!(
                matches!(self.protocol, Protocol::Mcp),
                "only `proxy mcp` wraps a command; give --upstream URL instead"
            );
            ensure!(self.upstream.is_none(), "give either --upstream or a command, not both");
        } else if self.upstream.is_none() {
            match self.protocol {
                Protocol::Mcp => bail!("give --upstream URL, or `-- COMMAND` to wrap a stdio server"),
                Protocol::Rest | Protocol::A2a => bail!("give --upstream URL, the server to forward to"),
                Protocol::Model => {
                    bail!("give --upstream URL, the model's base URL, such as https://api.openai.com/v1")
                }
                Protocol::Otlp => {}
            }
        }
        let EnforceFlags { max_calls, max_time, contract } = &self.enforce;
        ensure!(
            self.protocol != Protocol::Model
                || (max_calls.is_none() && max_time.is_none() && (contract.is_none() || self.guard)),
            "a model relay cannot keep a function from running; enforce on a relay in front of the tool, \
             or add --guard to hold the replies to a contract"
        );
        ensure!(
            self.protocol == Protocol::Model || !self.guard,
            "only `proxy model` sees the replies; put --guard there"
        );
        Ok(())
    }

    /// Relays until the user interrupts or the wrapped server exits, and returns the exit code to end with.
    async fn serve(&self, mesh: &Mesh, interrupted: impl Future<Output = ()>) -> anyhow::Result<i32> {
        let Some(server) = self.server() else {
            for Listening { origin, url, .. } in mesh.listening().await {
                say(format_args!(
                    "listening on {origin}\npoint clients at {url}; evidence goes to {}",
                    self.evidence.display()
                ));
            }
            interrupted.await;
            return Ok(0);
        };
        Ok(exit_code(mesh.wrap(self.name(), server, self.cap(), self.episode.clone(), interrupted).await?))
    }

    /// The stdio server to wrap, if one is given.
    fn server(&self) -> Option<Command> {
        let (program, arguments) = self.command.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments);
        Some(command)
    }

    fn cap(&self) -> usize {
        self.max_record_bytes.unwrap_or(DEFAULT_CAP)
    }

    fn name(&self) -> SourceName {
        self.name.clone().unwrap_or_else(|| SourceName::fixed(self.protocol.name()))
    }

    /// The mesh file that these flags stand for.
    fn config(&self, settings: &Settings) -> anyhow::Result<Config> {
        let Self { tokens, network, .. } = self;
        let mut mask = Mask { keep: self.keep.clone(), ..Mask::default() };
        for (label, pattern) in &self.mask {
            ensure!(
                mask.rules.insert(label.clone(), pattern.clone()).is_none(),
                "--mask {label} is given twice; join the patterns with `|`"
            );
        }
        let relay = Relay {
            protocol: self.protocol,
            listen: self.listen,
            upstream: self.upstream.clone(),
            advertise: network.advertise.clone(),
            allowed_hosts: network.allowed_host.clone(),
            tls: network.tls_cert.clone().zip(network.tls_key.clone()).map(|(cert, key)| Tls { cert, key }),
            upstream_ca: network.upstream_ca.clone(),
            upstream_h2c: network.upstream_h2c,
            max_record_bytes: self.max_record_bytes,
            optional: false,
            openapi: self.openapi.clone(),
            from: self.from.clone(),
            signed_cards: if self.pass_signed_cards { SignedCards::Pass } else { SignedCards::Strip },
            guard: Guard::new(self.guard, self.enforce.contract.clone()),
        };
        let identity = Identity {
            jwks: tokens.jwks.clone(),
            key: tokens.jwt_key.clone(),
            secret: settings.secret("SEAMLINE_JWT_SECRET")?,
            issuer: tokens.issuer.clone(),
            audience: tokens.audience.clone(),
            algorithms: tokens.algorithm.clone(),
            header: tokens.identity_header.clone(),
            ..Identity::default()
        };
        // A wrapped stdio server needs no listener.
        let relays = if self.command.is_empty() { [(self.name(), relay)].into() } else { Default::default() };
        Ok(Config {
            evidence: self.evidence.clone(),
            durability: self.durability,
            allow_remote: network.allow_remote,
            relays,
            identity,
            mask,
            enforce: if self.guard { Enforce::default() } else { self.enforce.clone().into() },
            ..Config::default()
        })
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

fn label_and_pattern(rule: &str) -> Result<(String, String), &'static str> {
    let (label, pattern) = rule.split_once('=').ok_or(r"write LABEL=REGEX, such as 'policy=POL-\d{8}'")?;
    Ok((label.to_owned(), pattern.to_owned()))
}

/// Reports a flaw in the configuration under the flag that it came from, since the user wrote no file.
fn as_flags(flaw: Flaw) -> Problems {
    let (place, message) = match flaw {
        Flaw::At(place, message) => (place, message),
        Flaw::In(problems) => return problems,
    };
    let flag = match place.split('/').collect::<Vec<_>>()[..] {
        ["relays", _] => "--name".to_owned(),
        ["relays", _, ref keys @ ..] => format!("--{}", keys.join("-").replace('_', "-")),
        ["mask", "keep"] => "--keep".to_owned(),
        ["mask", ..] => "--mask".to_owned(),
        _ => "--jwks, --jwt-key or SEAMLINE_JWT_SECRET".to_owned(),
    };
    Problem::whole(&flag, message).into()
}
