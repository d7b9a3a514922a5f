//! A sidecar in another process: it is sent commands, and its streams are copied here to be judged.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode, Uri};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seamline_core::json::Json;
use seamline_evidence::keys::SigningKey;
use seamline_evidence::log::Excerpt;
use seamline_platform::client::Client;
use seamline_recorder::{Roster, SidecarCommand};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::mirrors::Mirrors;
use crate::Error;

/// A command can take as long as the peer's slowest snapshot.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(330);
/// While a request is out, the peer is asked this often whether it is still there, and has this long to answer.
const HEARTBEAT: Duration = Duration::from_secs(3);
/// How long a campaign waits for a peer that it has lost. A container takes some seconds to restart.
const RETURN_TIMEOUT: Duration = Duration::from_secs(30);

/// A client for the control API of another sidecar.
pub(crate) struct Peer {
    url: String,
    bearer: String,
    client: Client,
    /// The peer's last answer, or `None` before first contact. Its sources are expected even while it is away.
    roster: tokio::sync::Mutex<Option<Roster>>,
    /// The ids of the streams that the peer has named since the last fetch.
    named_streams: Mutex<Vec<String>>,
    mirrors: Mirrors,
    /// Held during a fetch, so that no excerpt is asked for twice.
    fetching: tokio::sync::Mutex<()>,
    presence: Mutex<Presence>,
}

/// Whether a peer is worth waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    /// It carried out its last command.
    Here,
    /// Its last command failed. It may only be restarting.
    Missed,
    /// It did not come back in time. Nobody waits for it again until it has carried out a command.
    Gone,
}

impl Peer {
    pub(crate) fn new(
        url: &str,
        token: Option<&str>,
        evidence: PathBuf,
        signer: Arc<SigningKey>,
    ) -> Result<Self, Error> {
        Ok(Self {
            url: url.trim_end_matches('/').to_owned(),
            bearer: format!("Bearer {}", token.ok_or(Error::NoToken)?),
            client: Client::new(None)?,
            roster: tokio::sync::Mutex::default(),
            named_streams: Mutex::default(),
            mirrors: Mirrors::new(evidence, signer),
            fetching: tokio::sync::Mutex::default(),
            presence: Mutex::new(Presence::Here),
        })
    }

    /// The peer's sources and URLs. On first contact it starts new streams, so that they hold no other run's episodes.
    pub(crate) async fn roster(&self, runner: &str) -> Result<Roster, Error> {
        let mut known = self.roster.lock().await;
        if let Some(roster) = &*known {
            return Ok(roster.clone());
        }
        let roster = self.send(&SidecarCommand::Renew { runner: runner.to_owned() }).await?;
        *known = Some(roster.clone());
        Ok(roster)
    }

    /// Has the peer carry out `command`.
    pub(crate) async fn tell(&self, command: &SidecarCommand) -> Result<Roster, Error> {
        let latest = self.send(command).await.inspect_err(|_| self.note_failure())?;
        *self.presence.lock() = Presence::Here;
        if let Some(roster) = &mut *self.roster.lock().await {
            roster.sources.clone_from(&latest.sources);
        }
        Ok(latest)
    }

    /// Gives a peer that has just been lost some time to come back.
    pub(crate) async fn await_return(&self) {
        if *self.presence.lock() != Presence::Missed {
            return;
        }
        let back = async {
            while !self.is_reachable().await {
                tokio::time::sleep(HEARTBEAT / 10).await;
            }
        };
        tracing::warn!("waiting up to {RETURN_TIMEOUT:?} for the sidecar at {}", self.url);
        if tokio::time::timeout(RETURN_TIMEOUT, back).await.is_err() {
            *self.presence.lock() = Presence::Gone;
        }
    }

    fn note_failure(&self) {
        let mut presence = self.presence.lock();
        if *presence == Presence::Here {
            *presence = Presence::Missed;
        }
    }

    /// Brings the copies of its streams up to date. What cannot be had now leaves its episodes uncovered.
    pub(crate) async fn fetch_streams(&self) {
        let _fetching = self.fetching.lock().await;
        let named = std::mem::take(&mut *self.named_streams.lock());
        let mut ids = Vec::new();
        for id in named {
            match id.parse() {
                Ok(id) => ids.push(id),
                Err(why) => tracing::warn!("{}", self.error(why)),
            }
        }
        if let Err(error) = self.mirrors.add(ids).await {
            tracing::warn!("{error}");
        }
        for id in self.mirrors.unfinished().await {
            if let Err(error) = self.catch_up(&id).await {
                tracing::warn!("{error}");
                if !self.is_reachable().await {
                    return;
                }
            }
        }
    }

    /// Has the peer close the streams of this run, and copies their ends.
    pub(crate) async fn detach(&self, runner: &str) {
        let renew = SidecarCommand::Renew { runner: runner.to_owned() };
        let had_contact = self.roster.lock().await.take().is_some();
        if had_contact && self.post::<Roster>("marks", &renew).await.is_ok() {
            self.fetch_streams().await;
        }
        let _fetching = self.fetching.lock().await;
        let _ = self.mirrors.close().await;
    }

    async fn send(&self, command: &SidecarCommand) -> Result<Roster, Error> {
        let mut roster: Roster = self.post("marks", command).await?;
        self.named_streams.lock().append(&mut roster.streams);
        // Clients cannot dial 0.0.0.0, so a relay that listens there is given the host of the peer's control API.
        if let Some(host) = self.url.parse::<Uri>().ok().as_ref().and_then(Uri::host) {
            for url in roster.urls.values_mut() {
                *url = url.replacen("//0.0.0.0:", &format!("//{host}:"), 1);
            }
        }
        Ok(roster)
    }

    /// Copies all that the peer has written to the stream `id` since the last fetch.
    async fn catch_up(&self, id: &str) -> Result<(), Error> {
        let path = format!("streams/{}", utf8_percent_encode(id, NON_ALPHANUMERIC));
        while let Some(position) = self.mirrors.position(id).await {
            let excerpt: Excerpt = self.post(&path, &position).await?;
            let has_more = excerpt.more;
            self.mirrors.append(id, excerpt).await?;
            if !has_more {
                break;
            }
        }
        Ok(())
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Error> {
        let body = serde_json::to_vec(body).map_err(|error| self.error(error))?;
        let request = Request::post(format!("{}/v1/{path}", self.url)).header(AUTHORIZATION, &self.bearer);
        let request =
            request.header(CONTENT_TYPE, "application/json").body(body.into()).map_err(|error| self.error(error))?;
        let reply = tokio::select! {
            reply = self.client.send(request, COMMAND_TIMEOUT) => reply.map_err(|error| self.error(error))?,
            () = self.falls_silent() => return Err(self.error("it stopped answering")),
        };
        match reply.status() {
            StatusCode::OK => {
                serde_json::from_slice(reply.body()).map_err(|_| self.error("it is not a Seamline control API"))
            }
            StatusCode::LOCKED => Err(Error::PeerBusy(self.url.clone())),
            status => {
                let text = String::from_utf8_lossy(reply.body());
                let said = Json::parse(&text).and_then(|body| body.get("error").map(Json::to_text));
                Err(self.error(format!("it answered {status}: {:.300}", said.as_deref().unwrap_or(text.trim()))))
            }
        }
    }

    /// Resolves once the peer misses a heartbeat. Without this, a broken network would look like a slow snapshot.
    async fn falls_silent(&self) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if !self.is_reachable().await {
                return;
            }
        }
    }

    async fn is_reachable(&self) -> bool {
        let Ok(request) = Request::get(format!("{}/v1/ready", self.url)).body(Default::default()) else { return false };
        self.client.send(request, HEARTBEAT).await.is_ok()
    }

    fn error(&self, why: impl ToString) -> Error {
        Error::Peer { url: self.url.clone(), why: why.to_string() }
    }
}
