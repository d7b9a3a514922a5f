//! Lets a watched command set its state up, by counting its changes only from its first request through a relay.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

/// The work that ends the open episode's set-up. Its first request starts that work, and no request passes until it is done.
#[derive(Default)]
pub(crate) struct SetUp(Mutex<Option<Shared<BoxFuture<'static, ()>>>>);

impl SetUp {
    /// Has the next request wait for `ending`.
    pub(crate) fn begin(&self, ending: impl Future<Output = ()> + Send + 'static) {
        // A task of its own finishes even if the client hangs up meanwhile.
        let ending = async move { drop(tokio::spawn(ending).await) };
        *self.0.lock() = Some(ending.boxed().shared());
    }

    /// What a request must wait for, if anything.
    pub(crate) fn end(&self) -> Option<Shared<BoxFuture<'static, ()>>> {
        self.0.lock().clone()
    }

    /// Gives up the wait, since a request after the episode's end says nothing of its set-up.
    pub(crate) fn cancel(&self) {
        *self.0.lock() = None;
    }
}
