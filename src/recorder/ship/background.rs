//! Ships a running sidecar's evidence at intervals. No call ever waits for the store.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Afterwards, Shipment, Shipper};
use crate::config::Ship;
use crate::{Error, Sidecar, ValidatedConfig};

/// How long a segment that has just been finished is given to be compressed, so that it need not wait a round.
const COMPRESSION_TIME: Duration = Duration::from_secs(1);
/// How long a shutdown waits for the store. Kubernetes gives a pod 30 seconds.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);

/// A request for one pass, and where to send its result.
type PassRequest = oneshot::Sender<Result<Shipment, super::Error>>;

/// A handle on the thread that ships.
///
/// It is a plain thread because a pass reads and hashes whole segments, and because the runtime must be able to shut
/// down while a pass hangs.
#[derive(Clone)]
pub(crate) struct BackgroundShipper {
    requests: mpsc::Sender<PassRequest>,
    every: Duration,
    /// The command with which a user can ship what this process could not.
    manual_command: String,
}

impl BackgroundShipper {
    /// Starts the thread. It fails if credentials are missing, but not if the store is down.
    pub(crate) async fn new(ship: &Ship, validated: &ValidatedConfig) -> Result<Self, Error> {
        let address = ship.to.clone();
        let settings = validated.settings.clone();
        let folder = validated.evidence();
        let manual_command = format!("seamline log ship {} {address}", folder.display());
        let store = tokio::task::spawn_blocking(move || address.open(&settings.variables())).await??;
        super::note_destination(&folder, &ship.to)?;
        let (requests, queue) = mpsc::channel::<PassRequest>();
        let mut shipper = Shipper::new(folder, store);
        thread::spawn(move || {
            for request in queue {
                let _ = request.send(shipper.ship(Afterwards::Keep));
            }
        });
        Ok(Self { requests, every: ship.every.0, manual_command })
    }

    /// Ships what earlier processes left, and then round after round, until the handle is dropped.
    pub(crate) fn start_rounds(self, sidecar: &Arc<Sidecar>) -> AbortOnDropHandle<()> {
        let sidecar = Arc::downgrade(sidecar);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let mut was_behind = false;
            loop {
                let shipped = self.ship_once().await;
                match (&shipped, was_behind) {
                    (Err(trouble), false) => tracing::warn!("shipping is held up, and will be tried again: {trouble}"),
                    (Ok(()), true) => tracing::warn!("shipping has caught up"),
                    _ => {}
                }
                was_behind = shipped.is_err();
                metrics::gauge!("seamline_shipping_behind").set(u8::from(was_behind));
                sleep(self.every).await;
                // Only finished segments are shipped, and a quiet relay would take weeks to fill one.
                if let Some(sidecar) = sidecar.upgrade() {
                    sidecar.finish_segments().await;
                }
                sleep(COMPRESSION_TIME).await;
            }
        }))
    }

    /// Ships the ends of the streams, once they are closed.
    pub(crate) async fn finish(self) {
        let shipped = timeout(SHUTDOWN_TIMEOUT, self.ship_once()).await.unwrap_or_else(|_| Err("time ran out".into()));
        if let Err(trouble) = shipped {
            let command = &self.manual_command;
            tracing::warn!("not all evidence was shipped: {trouble}\nIt is kept; ship it with `{command}`");
        }
    }

    /// Has the thread make one pass. The error is the first thing that went wrong.
    async fn ship_once(&self) -> Result<(), String> {
        let (request, result) = oneshot::channel();
        let _ = self.requests.send(request);
        let Ok(result) = result.await else { return Err("its thread has stopped; restart seamline".into()) };
        let shipment = result.map_err(|error| error.to_string())?;
        metrics::counter!("seamline_shipped_bytes_total").increment(shipment.bytes);
        match shipment.problems.into_iter().next() {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }
}
