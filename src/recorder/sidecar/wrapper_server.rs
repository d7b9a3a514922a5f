//! Takes in the stdio wrappers that a run's agent starts, and relays their traffic. See [`crate::handover`].

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use seamline_platform::local_socket::LocalListener;
use seamline_platform::process::Process;
use seamline_proxies::mcp::stdio::{self, InputEnd};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Sidecar;
use crate::handover::{Greeting, Link, Server};
use crate::tap::LaunchedTap;

/// How long to wait after the system has refused a connection, as it does when too many files are open.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The tasks that serve wrappers: one that accepts, and one for each connection.
#[derive(Default)]
pub(super) struct WrapperServer {
    tasks: TaskTracker,
    stop: CancellationToken,
    /// The connections that stand for servers, each until the client of the same wrapper comes.
    waiting: Mutex<HashMap<u64, Link>>,
    /// A fault has closed the pipes of a wrapper that was to serve every episode.
    was_cut: AtomicBool,
}

impl Sidecar {
    /// From now on, records the stdio wrappers that are started under this process.
    pub fn accept_wrappers(self: &Arc<Self>) {
        let process = Process::own().ok_or_else(|| io::Error::other("the system does not list its processes"));
        match process.and_then(|process| LocalListener::bind(&process.name())) {
            Ok(listener) => self.wrapper_server.spawn(self.clone().accept_all(listener)),
            // Most agents start no wrapper, so this is no reason to stop.
            Err(error) => tracing::warn!("stdio wrappers cannot join this run: {error}"),
        }
    }

    /// Whether, since the last time that this was asked, a fault has cut off a wrapper that was to serve every episode.
    pub fn has_cut_a_lasting_wrapper(&self) -> bool {
        self.wrapper_server.was_cut.swap(false, Ordering::Relaxed)
    }

    async fn accept_all(self: Arc<Self>, listener: LocalListener) {
        loop {
            match listener.accept().await {
                Ok(stream) => self.wrapper_server.spawn(self.clone().serve_wrapper(Link::new(stream))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    /// Answers the greeting on `link`. If that completes a wrapper's pair of connections, it relays between them.
    async fn serve_wrapper(self: Arc<Self>, mut link: Link) {
        let waiting = &self.wrapper_server.waiting;
        match link.receive().await {
            Ok(Greeting::Server { wrapper }) => {
                // The answer goes out under the lock, so that the client's connection cannot overtake this one.
                let mut waiting = waiting.lock().await;
                if answer(&mut link, Ok(Server::Real)).await {
                    waiting.insert(wrapper, link);
                }
            }
            Ok(Greeting::Client { wrapper, episode, max_record_bytes, flags }) => {
                let tap = self.wrapper_streams.tap_for(&flags, &*self.sources.read().await).await;
                let server = waiting.lock().await.remove(&wrapper);
                let replayer = self.sources.read().await.shared.replayer.clone();
                let is_replayed = replayer.as_ref().is_some_and(|replayer| replayer.is_offline(true));
                let answerer = if is_replayed { Server::Replayed } else { Server::Real };
                if answer(&mut link, tap.as_ref().map(|_| answerer).map_err(String::as_str)).await
                    && let (Ok(tap), Some(server)) = (tap, server)
                {
                    let serves_all = episode.is_none();
                    let tap = LaunchedTap { tap, episode };
                    let recordings = tap.clone().recordings(replayer.as_ref());
                    let (server, closing) = (Some(server.0).filter(|_| !is_replayed), CancellationToken::new());
                    let end =
                        stdio::relay_or_replay(link.0, server, Arc::new(tap), recordings, max_record_bytes, &closing)
                            .await;
                    if serves_all && end == InputEnd::Cut {
                        self.wrapper_server.was_cut.store(true, Ordering::Relaxed);
                    }
                }
            }
            Err(_) => {
                answer(&mut link, Err("it is of another release; start the same `seamline` for both")).await;
            }
        }
    }
}

impl WrapperServer {
    /// Ends every connection. Calls in flight are recorded as unanswered, and each wrapper then ends its server.
    pub(super) async fn stop(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.waiting.lock().await.clear();
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(task));
    }
}

/// Returns whether the wrapper was there to get the answer.
async fn answer(link: &mut Link, answer: Result<Server, &str>) -> bool {
    link.send(&answer).await.is_ok()
}
