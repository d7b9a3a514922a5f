//! Bounds the memory that the bodies of requests hold, from when they are read until they have been forwarded.

use bytes::Bytes;
use tokio::sync::{Semaphore, SemaphorePermit};

/// A body up to this size needs no room, so that ordinary calls never wait behind large ones.
pub(super) const SMALL: usize = 256 * 1024;
/// The bytes that all the relays of a process share. A body that is larger still has them to itself.
const ROOM: usize = 32 * 1024 * 1024;

/// Its waiters are served in order, so a large body is not overtaken for ever.
static FREE: Semaphore = Semaphore::const_new(ROOM);

/// Room for one body.
pub(super) struct Room(SemaphorePermit<'static>);

struct Housed {
    bytes: Bytes,
    _room: Room,
}

impl Room {
    /// Waits for room for `length` bytes. It is taken in one step, since bodies that each held a part could all be stuck.
    pub(super) async fn wait_for(length: usize) -> Option<Self> {
        FREE.acquire_many(length.min(ROOM) as u32).await.ok().map(Self)
    }

    /// Frees what `bytes` do not need, and the rest once the last slice of them is dropped.
    pub(super) fn house(mut self, bytes: Bytes) -> Bytes {
        drop(self.0.split(self.0.num_permits().saturating_sub(bytes.len())));
        Bytes::from_owner(Housed { bytes, _room: self })
    }
}

impl AsRef<[u8]> for Housed {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    fn waits(future: std::pin::Pin<&mut impl Future>) -> bool {
        future.poll(&mut Context::from_waker(Waker::noop())).is_pending()
    }

    #[tokio::test]
    async fn a_body_waits_until_those_before_it_have_been_forwarded() {
        let room = Room::wait_for(2 * ROOM).await.unwrap();
        let mut next = pin!(Room::wait_for(ROOM / 2));
        assert!(waits(next.as_mut()));

        // The first body turns out to be smaller than it might have been.
        let mut body = room.house(vec![0; ROOM / 2].into());
        let _second = next.await.unwrap();
        let mut third = pin!(Room::wait_for(ROOM / 2));
        let last_piece = body.split_off(SMALL);
        drop(body);
        assert!(waits(third.as_mut()));
        drop(last_piece);
        assert!(!waits(third));
    }
}
