//! What each path of the control API does.

use std::sync::Arc;

use http::StatusCode;
use percent_encoding::percent_decode_str;
use seamline_catalog::document;
use seamline_core::json::Json;
use seamline_core::reported::{ReportedCall, episode_named_by};
use seamline_evidence::log::{Excerpt, StreamId};
use seamline_recorder::SidecarCommand;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Control, HttpResponse, json_response, refusal};
use crate::Error;

/// The body of `/v1/episodes/ID/input`.
#[derive(Deserialize)]
struct Input {
    #[serde(alias = "input", alias = "text")]
    content: Json,
}

impl Control {
    pub(super) async fn route(self: Arc<Self>, path: &str, body: &str) -> Result<HttpResponse, Error> {
        let sidecar = self.sidecar.clone();
        let coordinator = self.coordinator.clone();
        let done = || ok(&json!({}));
        match path.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            ["v1", "episodes"] => ok(&coordinator.begin(read(body)?).await?),
            ["v1", "episodes", id, "input"] => coordinator.input(id, read::<Input>(body)?.content).await.and(done()),
            ["v1", "episodes", id, "output"] => coordinator.output(id, read(body)?).await.and(done()),
            // The next three run in tasks of their own, so that a client that hangs up leaves nothing half done.
            ["v1", "episodes", id, "checkpoint"] => {
                let id = id.to_owned();
                tokio::spawn(async move { coordinator.checkpoint(&id).await }).await?.and(done())
            }
            ["v1", "episodes", id, "end"] => {
                let conclusion = read(body)?;
                let owned_id = id.to_owned();
                let catalog = tokio::spawn(async move { coordinator.end(&owned_id, conclusion).await }).await??;
                ok(&self.coordinator.verdict(id, catalog).await?)
            }
            ["v1", "suite", step] if self.tests.is_some() => {
                let (step, body) = (step.to_owned(), body.to_owned());
                tokio::spawn(async move { self.suite(&step, &body).await }).await?
            }
            ["v1", "marks"] => {
                let command: SidecarCommand = read_from_peer(body)?;
                ok(&tokio::spawn(async move { sidecar.execute(&command).await }).await??)
            }
            ["v1", "records"] => self.records(read(body)?).await.and(done()),
            ["v1", "streams", id] => {
                let id: StreamId = percent_decode_str(id)
                    .decode_utf8_lossy()
                    .parse()
                    .map_err(|why: &str| Error::Request(why.into()))?;
                let from = read_from_peer(body)?;
                let folder = sidecar.config().await.evidence();
                ok(&tokio::task::spawn_blocking(move || Excerpt::take(&folder, &id, from)).await??)
            }
            _ => Ok(refusal(StatusCode::NOT_FOUND, "there is no such route; begin with POST /v1/episodes")),
        }
    }

    /// The steps of a test runner, which only the Python package of the same release takes.
    async fn suite(&self, step: &str, body: &str) -> Result<HttpResponse, Error> {
        match (&self.tests, step) {
            (Some(tests), "join") => ok(&tests.join(read(body)?).await?),
            (Some(tests), "begin") => ok(&tests.begin(read(body)?).await?),
            (Some(tests), "end") => ok(&tests.end(read(body)?).await?),
            (Some(tests), "settle") => ok(&tests.settle(read(body)?).await.map(|()| json!({}))?),
            (Some(tests), "close") => {
                tests.close(read(body)?);
                ok(&json!({}))
            }
            _ => Ok(refusal(StatusCode::NOT_FOUND, "a suite has no such step")),
        }
    }

    /// Records the calls that an agent reports. If one of them cannot be read, none is recorded.
    async fn records(&self, records: Vec<Json>) -> Result<(), Error> {
        let mut by_episode: Vec<(Option<String>, Vec<ReportedCall>)> = Vec::new();
        for (index, record) in records.iter().enumerate() {
            let Some(call) = ReportedCall::from_trace_step(record) else {
                return Err(Error::Request(format!("record {index} needs an `agent` that it went to, or a `tool`")));
            };
            let episode = episode_named_by(record);
            match by_episode.last_mut() {
                Some((last, calls)) if *last == episode => calls.push(call),
                _ => by_episode.push((episode, vec![call])),
            }
        }
        for (episode, calls) in &by_episode {
            self.sidecar.record_account(episode.as_deref(), calls, None).await?;
        }
        Ok(())
    }
}

/// Reads a body that a user's code wrote. An unknown key is probably a typo, so it is an error.
fn read<T: DeserializeOwned>(body: &str) -> Result<T, Error> {
    document::from_json("the body", body).map_err(Error::Request)
}

/// Reads a body that a peer wrote. The peer may be a newer release, so an unknown key is ignored.
fn read_from_peer<T: DeserializeOwned>(body: &str) -> Result<T, Error> {
    serde_json::from_str(body).map_err(|error| Error::Request(format!("the body cannot be read: {error}")))
}

fn ok(body: &impl Serialize) -> Result<HttpResponse, Error> {
    Ok(json_response(StatusCode::OK, body))
}
