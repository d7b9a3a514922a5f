//! Ships a running mesh's evidence. No call ever waits for the store.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::config::Ship;
use super::journal::Journal;
use super::sidecar::Sidecar;
use super::{Error, ValidatedConfig};
use crate::ship;
use crate::ship::{Afterwards, Shipment, Shipper};

/// How long a segment that has just been finished is given to be compressed, so that it need not wait a round.
const COMPRESSION: Duration = Duration::from_secs(1);
/// How long a shutdown waits for the store. Kubernetes gives a pod 30 seconds.
const LAST_CALL: Duration = Duration::from_secs(20);

type Outcome = Result<Shipment, ship::Error>;

/// Has a thread of its own make each pass, as that reads and hashes whole segments, and may hang at a shutdown.
#[derive(Clone)]
pub struct BackgroundShipper {
    passes: mpsc::Sender<oneshot::Sender<Outcome>>,
    every: Duration,
    /// The command that ships what this process could not.
    by_hand: String,
}

impl BackgroundShipper {
    /// Fails on missing credentials, and not on a store that is down.
    pub async fn new(ship: &Ship, blueprint: &ValidatedConfig) -> Result<Self, Error> {
        let (to, settings, folder) = (ship.to.clone(), blueprint.settings.clone(), blueprint.evidence());
        let by_hand = format!("seamline log ship {} {to}", folder.display());
        let store = tokio::task::spawn_blocking(move || to.open(&settings.variables())).await??;
        let (passes, asked) = mpsc::channel::<oneshot::Sender<Outcome>>();
        let mut shipper = Shipper::new(folder, store);
        thread::spawn(move || asked.into_iter().for_each(|asker| _ = asker.send(shipper.ship(Afterwards::Keep))));
        Ok(Self { passes, every: ship.every.0, by_hand })
    }

    /// Ships what earlier processes left, and then round after round, until the handle is dropped.
    pub fn make_rounds(self, sidecar: Arc<Sidecar>) -> AbortOnDropHandle<()> {
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut was_behind = false;
            loop {
                let trouble = self.pass().await;
                match (&trouble, was_behind) {
                    (Some(trouble), false) => tracing::warn!("shipping is held up, and will be tried again: {trouble}"),
                    (None, true) => tracing::warn!("shipping has caught up"),
                    _ => {}
                }
                was_behind = trouble.is_some();
                metrics::gauge!("seamline_shipping_behind").set(u8::from(was_behind));
                sleep(self.every).await;
                finish_segments(&sidecar).await;
                sleep(COMPRESSION).await;
            }
        }))
    }

    /// Ships the ends of the streams, once they are closed.
    pub async fn finish(self) {
        if let Some(trouble) = timeout(LAST_CALL, self.pass()).await.unwrap_or_else(|_| Some("time ran out".into())) {
            tracing::warn!("not all evidence was shipped: {trouble}\nIt is kept; ship it with `{}`", self.by_hand);
        }
    }

    /// Gives what went wrong, if anything did.
    async fn pass(&self) -> Option<String> {
        let (asker, outcome) = oneshot::channel();
        let _ = self.passes.send(asker);
        match outcome.await {
            Ok(Ok(shipment)) => {
                metrics::counter!("seamline_shipped_bytes_total").increment(shipment.bytes);
                shipment.problems.into_iter().next()
            }
            Ok(Err(error)) => Some(error.to_string()),
            Err(_) => Some("its thread has stopped; restart seamline".into()),
        }
    }
}

/// A quiet relay would otherwise take weeks to fill a segment.
async fn finish_segments(sidecar: &Sidecar) {
    let parts = sidecar.parts().await;
    let on_demand = [parts.shared.runner.opened(), parts.shared.account.opened()];
    parts.journals().chain(on_demand.iter().flatten().map(Arc::as_ref)).for_each(Journal::finish_segment);
}
