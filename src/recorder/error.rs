//! What can go wrong while recording.

use seamline_catalog::document::Problems;
use seamline_evidence::log::WriteError;
use seamline_evidence::settings::SettingsError;
use seamline_platform::client;
use seamline_platform::store::StoreError;
use seamline_proxies::identity;

/// Why a sidecar could not start, or could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A configuration file is at fault.
    #[error(transparent)]
    Config(#[from] Problems),
    /// A reload would change a key of the configuration that is fixed at the start.
    #[error("`{0}` cannot change while seamline runs; restart it")]
    NeedsRestart(&'static str),
    /// A key could not be read or made.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The store to ship to cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The evidence folder cannot be made ready for shipping.
    #[error(transparent)]
    Shipping(#[from] crate::ship::Error),
    /// A relay could not start.
    #[error("relay `{name}`: {}", with_causes(.cause.as_ref()))]
    Relay {
        /// The relay's name.
        name: String,
        /// Why it failed.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A state observer could not start.
    #[error("state `{name}`: {cause}")]
    State {
        /// The observer's name.
        name: String,
        /// Why it failed.
        cause: seamline_state::Error,
    },
    /// Tokens cannot be checked.
    #[error(transparent)]
    Identity(#[from] identity::Error),
    /// The HTTP client that fetches an issuer's keys could not be set up.
    #[error(transparent)]
    Client(#[from] client::Error),
    /// A stream could not be opened or closed.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// An open stream cannot be written.
    #[error("the evidence cannot be written; check the folder's free space")]
    Unwritable,
    /// These sources turned calls away, or ended their streams, while the evidence could not be written.
    #[error("records of {0} were lost, as the evidence could not be written; free some space, and record again")]
    Lost(String),
    /// The episode with this id is not open.
    #[error("no open episode is called `{0}`; it may have ended or expired")]
    NoEpisode(String),
    /// One runner has episodes open in this sidecar, so another cannot take it over.
    #[error("another run has episodes open here")]
    Busy,
    /// A stdio wrapper found a run, which did not take it in. The text says why.
    #[error("cannot join the run that started this wrapper: {0}")]
    Join(String),
    /// A task ended early.
    #[error("seamline stopped before it had finished")]
    Stopped(#[from] tokio::task::JoinError),
}

/// The text of `error` followed by that of each cause, such as what the operating system said of a port.
fn with_causes(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(cause) => format!("{error}: {}", with_causes(cause)),
        None => error.to_string(),
    }
}
