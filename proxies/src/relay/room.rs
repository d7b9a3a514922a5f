//! Bounds the memory that the bodies of requests hold, from when they are read until they have been forwarded.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body up to this size needs no room, so that ordinary calls never wait behind large ones.
pub(super) const SMALL: usize = 256 * 1024;
/// The bytes that a relay's large bodies share. One that is larger still has them to itself.
const ROOM: usize = 32 * 1024 * 1024;

/// The room of one relay, so that an upstream which stops reading holds up only its own requests.
///
/// Its waiters are served in order, so a large body is not overtaken for ever.
pub(super) struct Room(Arc<Semaphore>);

/// Room for one body.
pub(super) struct Place(OwnedSemaphorePermit);

struct Housed {
    bytes: Bytes,
    _place: Place,
}

impl Default for Room {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(ROOM)))
    }
}

impl Room {
    /// Waits for room for `length` bytes. It is taken in one step, since bodies that each held a part could all be stuck.
    pub(super) async fn wait_for(&self, length: usize) -> Place {
        Place(self.0.clone().acquire_many_owned(length.min(ROOM) as u32).await.expect("it is never closed"))
    }
}

impl Place {
    /// Frees what `bytes` do not need, and the rest once the last slice of them is dropped.
    pub(super) fn house(mut self, bytes: Bytes) -> Bytes {
        drop(self.0.split(self.0.num_permits().saturating_sub(bytes.len())));
        Bytes::from_owner(Housed { bytes, _place: self })
    }
}

impl AsRef<[u8]> for Housed {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::pin::{Pin, pin};
    use std::task::{Context, Waker};

    use super::*;

    fn waits(future: Pin<&mut impl Future>) -> bool {
        future.poll(&mut Context::from_waker(Waker::noop())).is_pending()
    }

    #[tokio::test]
    async fn a_body_waits_until_those_before_it_have_been_forwarded() {
        let room = Room::default();
        let first = room.wait_for(2 * ROOM).await;
        let mut second = pin!(room.wait_for(ROOM / 2));
        assert!(waits(second.as_mut()));

        // The first body turns out to be smaller than it might have been.
        let mut body = first.house(vec![0; ROOM / 2].into());
        let _second = second.await;
        let mut third = pin!(room.wait_for(ROOM / 2));
        let last_piece = body.split_off(SMALL);
        drop(body);
        assert!(waits(third.as_mut()));
        drop(last_piece);
        assert!(!waits(third));
    }
}
