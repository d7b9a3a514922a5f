//! What a model relay needs in order to have its replies checked while they are held.
//!
//! The recorder keeps the masked records of the latest episodes in memory, and shows them to a [`Guard`]. The runner
//! makes that, since it needs the judge.

mod memory;

use std::sync::Arc;

use seamline_catalog::Catalog;
use seamline_catalog::contract::Contract;
use seamline_core::record::Origin;
use seamline_evidence::mask::{MaskView, Masked};
pub use seamline_proxies::model::{Circumstances, Objection};

pub(crate) use self::memory::{Memory, Remembering};

/// Makes the guard of one relay, which may have a contract to uphold.
pub type MakeGuard = fn(Option<Arc<Contract>>) -> Arc<dyn Guard>;

/// Checks a model's final replies.
pub trait Guard: Send + Sync {
    /// Whether a call of `tool` only hands over the final answer.
    fn is_answer(&self, tool: &str) -> bool;

    /// What is wrong with the reply, if anything is. It is called on a thread that serves no traffic.
    fn review(&self, held: &Held) -> Option<Objection>;
}

/// A reply that the agent has yet to get, with all that the relays of this process have seen of its episode.
pub struct Held {
    /// The name of the model relay.
    pub relay: String,
    /// The conversation whose last reply it is.
    pub conversation: u64,
    /// What the request allows.
    pub circumstances: Circumstances,
    /// The episode's records, in order.
    pub records: Vec<Arc<Remembered>>,
    /// The latest `tools` record of each relay in front of tools. A server may list them before any episode.
    pub listings: Vec<Arc<Remembered>>,
    /// The catalog in force.
    pub catalog: Arc<Catalog>,
}

/// A record in memory.
pub struct Remembered {
    /// The relay that wrote it.
    pub writer: Arc<Writer>,
    /// It counts up over all relays, and so gives the order of events.
    pub number: u64,
    /// The record, as the log has it.
    pub entry: Masked,
}

/// A relay whose records are remembered.
pub struct Writer {
    /// Its name.
    pub name: String,
    /// What kind of witness it is.
    pub origin: Origin,
    /// How its records are masked.
    pub mask_view: MaskView,
}
