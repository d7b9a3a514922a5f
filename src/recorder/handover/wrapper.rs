//! The wrapper's side: finds the run, and passes its server's traffic through it.

use std::io;
use std::process::{Command, ExitStatus};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use seamline_evidence::keys;
use seamline_evidence::log::SourceName;
use seamline_platform::local_socket;
use seamline_platform::process::Process;
use seamline_proxies::mcp::stdio;

use super::{Greeting, Handover, Link, Server, WrapperFlags};
use crate::{Error, ValidatedConfig};

/// A run that this process was started under, and has reached.
pub struct FoundRun {
    handover: Handover,
    as_server: Link,
}

impl FoundRun {
    /// The run that `given` names, which is this process's own `SEAMLINE_HANDOVER`. Without that, it is the nearest run
    /// among the processes that this one was started from, since MCP clients pass on few variables.
    pub async fn find(given: Option<&str>) -> Option<Self> {
        if let Some(value) = given {
            return Self::named_by(value).await;
        }
        for ancestor in Process::ancestors() {
            match Self::reach(Handover { run: ancestor.name(), episode: None }).await {
                Ok(run) => return Some(run),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return warn_of_lost_run(),
                Err(_) => {}
            }
            // The variable also has the episode, and leads from an agent in the background, whose parent has gone.
            if let Some(value) = ancestor.variable(Handover::VARIABLE).filter(|value| !value.is_empty()) {
                return Self::named_by(&value).await;
            }
        }
        None
    }

    /// Has the run record the MCP server that `command` starts, as `name`, until either the client or the server ends.
    ///
    /// The masking, faults and limits in `own` are added to the run's.
    pub fn wrap<'a>(
        self,
        name: &'a SourceName,
        own: &'a ValidatedConfig,
        command: Command,
        max_record_bytes: usize,
        shutdown: LocalBoxFuture<'a, ()>,
    ) -> LocalBoxFuture<'a, Result<ExitStatus, Error>> {
        // An `async fn` is compiled in the crate that polls it. The box keeps this here, where it is optimised.
        async move {
            let Self { handover, mut as_server } = self;
            let wrapper = u64::from_le_bytes(keys::random());
            greet(&mut as_server, &Greeting::Server { wrapper }).await?;
            let mut as_client = Link::new(local_socket::connect(&handover.run).await.map_err(has_gone)?);
            let flags = Box::new(flags_of(name, own));
            let greeting = Greeting::Client { wrapper, episode: handover.episode, max_record_bytes, flags };
            let status = match greet(&mut as_client, &greeting).await? {
                Server::Real => stdio::wrap_through(command, as_client.0, as_server.0, shutdown).await,
                Server::Replayed => stdio::pass_through(as_client.0, shutdown).await,
            };
            status.map_err(|cause| Error::Relay { name: name.to_string(), cause: cause.into() })
        }
        .boxed_local()
    }

    async fn named_by(value: &str) -> Option<Self> {
        let handover = Handover::parse(value);
        if handover.run.eq_ignore_ascii_case(Handover::NONE) {
            return None;
        }
        Self::reach(handover).await.ok().or_else(warn_of_lost_run)
    }

    async fn reach(handover: Handover) -> io::Result<Self> {
        Ok(Self { as_server: Link::new(local_socket::connect(&handover.run).await?), handover })
    }
}

fn warn_of_lost_run() -> Option<FoundRun> {
    tracing::warn!(
        "the run that this wrapper was started under has ended, or is in another account or container, \
         so the wrapper records by itself"
    );
    None
}

fn flags_of(name: &SourceName, own: &ValidatedConfig) -> WrapperFlags {
    let mut enforce = own.config.enforce.clone();
    enforce.contract = enforce.contract.map(|path| own.base.join(path));
    WrapperFlags { name: name.to_string(), mask: own.config.mask.clone(), faults: own.config.faults.clone(), enforce }
}

async fn greet(link: &mut Link, greeting: &Greeting) -> Result<Server, Error> {
    link.send(greeting).await.map_err(has_gone)?;
    link.receive::<Result<Server, String>>().await.map_err(has_gone)?.map_err(Error::Join)
}

fn has_gone(_: io::Error) -> Error {
    Error::Join("it has just ended".into())
}
