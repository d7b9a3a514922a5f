//! A sidecar in another process: it is sent marks, and its streams are copied here to be judged.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode, Uri};
use parking_lot::Mutex;
use seamline_core::json::Json;
use seamline_evidence::keys::SigningKey;
use seamline_evidence::log::{Excerpt, Mirror, StreamId};
use seamline_platform::client::Client;
use seamline_recorder::Error;
use seamline_recorder::mark::{Roster, SidecarCommand};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A mark can take as long as the peer's slowest snapshot.
const MARK_TIMEOUT: Duration = Duration::from_secs(330);
/// While a request is out, the peer is asked this often whether it is still there, and has this long to answer.
const PULSE: Duration = Duration::from_secs(3);
/// How long a campaign waits for a peer that it has lost. A container takes some seconds to restart.
const RETURN: Duration = Duration::from_secs(30);

pub struct Peer {
    url: String,
    bearer: String,
    client: Client,
    evidence: PathBuf,
    /// Signs the note that goes with each copy.
    signer: Arc<SigningKey>,
    /// What it last said that it has. Its sources are expected even while it is away.
    roster: tokio::sync::Mutex<Option<Roster>>,
    /// Streams that it has named since the last fetch.
    named: Mutex<Vec<String>>,
    /// `None` for a stream that needs no more copying.
    mirrors: tokio::sync::Mutex<BTreeMap<String, Option<Mirror>>>,
    presence: Mutex<Presence>,
}

/// Whether a peer took its last mark.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Presence {
    #[default]
    Here,
    Missed,
    /// It has been waited for in vain, and is not again until it has been back.
    Gone,
}

impl Peer {
    pub fn new(url: &str, token: Option<&str>, evidence: PathBuf, signer: Arc<SigningKey>) -> Result<Self, Error> {
        let (url, bearer) = (url.trim_end_matches('/').to_owned(), format!("Bearer {}", token.ok_or(Error::NoToken)?));
        let (roster, named, mirrors, presence) = Default::default();
        Ok(Self { url, bearer, client: Client::new(None)?, evidence, signer, roster, named, mirrors, presence })
    }

    /// What it has. On first contact it starts new streams, so that ours hold no other run's episodes.
    pub async fn roster(&self, runner: &str) -> Result<Roster, Error> {
        Ok(match &mut *self.roster.lock().await {
            Some(roster) => roster.clone(),
            none => none.insert(self.send(&SidecarCommand::Renew { runner: runner.to_owned() }).await?).clone(),
        })
    }

    pub async fn tell(&self, mark: &SidecarCommand) -> Result<Roster, Error> {
        let latest = self.send(mark).await.inspect_err(|_| self.miss())?;
        *self.presence.lock() = Presence::Here;
        self.roster.lock().await.iter_mut().for_each(|roster| roster.sources.clone_from(&latest.sources));
        Ok(latest)
    }

    /// Gives a peer that has just been lost some time to come back.
    pub async fn await_return(&self) {
        if *self.presence.lock() != Presence::Missed {
            return;
        }
        let back = async {
            while !self.answers().await {
                tokio::time::sleep(PULSE / 10).await;
            }
        };
        tracing::warn!("waiting up to {RETURN:?} for the sidecar at {}", self.url);
        if tokio::time::timeout(RETURN, back).await.is_err() {
            *self.presence.lock() = Presence::Gone;
        }
    }

    fn miss(&self) {
        let mut presence = self.presence.lock();
        if *presence == Presence::Here {
            *presence = Presence::Missed;
        }
    }

    /// Brings the copies of its streams up to date. What cannot be had now leaves its episodes uncovered.
    pub async fn fetch_streams(&self) {
        let mut mirrors = self.mirrors.lock().await;
        let named = std::mem::take(&mut *self.named.lock());
        for id in named {
            mirrors
                .entry(id)
                .or_insert_with_key(|id| self.mirror(id).inspect_err(|error| tracing::warn!("{error}")).ok().flatten());
        }
        for (id, slot) in mirrors.iter_mut() {
            let Some(mirror) = slot else { continue };
            match self.catch_up(id, mirror).await {
                Ok(true) => {}
                Ok(false) => *slot = None,
                Err(error) if self.answers().await => tracing::warn!("{error}"),
                Err(error) => return tracing::warn!("{error}"),
            }
        }
    }

    /// Has it close the streams of this run, and copies their ends.
    pub async fn detach(&self, runner: &str) {
        let renew = SidecarCommand::Renew { runner: runner.to_owned() };
        if self.roster.lock().await.take().is_some() && self.post::<Roster>("marks", &renew).await.is_ok() {
            self.fetch_streams().await;
        }
        self.mirrors.lock().await.clear();
    }

    async fn send(&self, mark: &SidecarCommand) -> Result<Roster, Error> {
        let mut roster: Roster = self.post("marks", mark).await?;
        self.named.lock().append(&mut roster.streams);
        // A relay that listens on every address is at the one that its sidecar is.
        if let Some(host) = self.url.parse::<Uri>().ok().as_ref().and_then(Uri::host) {
            roster.urls.values_mut().for_each(|url| *url = url.replacen("//0.0.0.0:", &format!("//{host}:"), 1));
        }
        Ok(roster)
    }

    /// `None` if the peer writes the stream to our own evidence folder.
    fn mirror(&self, id: &str) -> Result<Option<Mirror>, Error> {
        let id: StreamId = id.parse().map_err(|why: &str| self.error(why))?;
        Ok(if self.evidence.join(id.as_str()).exists() {
            None
        } else {
            Some(Mirror::open(&self.evidence.join("peers"), &id, &self.signer)?)
        })
    }

    /// Says whether the stream may still grow.
    async fn catch_up(&self, id: &str, mirror: &mut Mirror) -> Result<bool, Error> {
        loop {
            let excerpt: Excerpt = self
                .post(
                    &format!(
                        "streams/{}",
                        percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC)
                    ),
                    &mirror.position(),
                )
                .await?;
            mirror.append(&excerpt)?;
            if !excerpt.more {
                return Ok(excerpt.live);
            }
        }
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Error> {
        let body = serde_json::to_vec(body).map_err(|error| self.error(error))?;
        let request = Request::post(format!("{}/v1/{path}", self.url)).header(AUTHORIZATION, &self.bearer);
        let request =
            request.header(CONTENT_TYPE, "application/json").body(body.into()).map_err(|error| self.error(error))?;
        let reply = tokio::select! {
            reply = self.client.send(request, MARK_TIMEOUT) => reply.map_err(|error| self.error(error))?,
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

    /// A cut cable closes no connection, and a slow snapshot looks just like it.
    async fn falls_silent(&self) {
        loop {
            tokio::time::sleep(PULSE).await;
            if !self.answers().await {
                return;
            }
        }
    }

    async fn answers(&self) -> bool {
        let Ok(request) = Request::get(format!("{}/v1/ready", self.url)).body(Default::default()) else { return false };
        self.client.send(request, PULSE).await.is_ok()
    }

    fn error(&self, why: impl ToString) -> Error {
        Error::Peer { url: self.url.clone(), why: why.to_string() }
    }
}
