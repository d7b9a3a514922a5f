//! What can go wrong in a mesh.

use seamline_catalog::document::Problems;
use seamline_evidence::log::{ReadError, WriteError};
use seamline_evidence::settings::SettingsError;
use seamline_platform::{client, server};
use seamline_proxies::identity;

/// Why a mesh could not start, or could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is at fault.
    #[error(transparent)]
    Config(#[from] Problems),
    /// A key or a token could not be had.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The control API or a peer is configured, and there is no token for it.
    #[error(
        "SEAMLINE_CONTROL_TOKEN is not set; run `seamline keys` to make one, or put a long random value in .env. \
         Every sidecar needs the same, and no agent may have it"
    )]
    NoToken,
    /// The store to ship to cannot be used.
    #[error(transparent)]
    Store(#[from] seamline_platform::store::StoreError),
    /// The control API could not start.
    #[error("the control API: {0}")]
    Control(server::ListenError),
    /// A relay could not start.
    #[error("relay `{name}`: {cause:#}")]
    Relay {
        /// Its name.
        name: String,
        /// Why.
        cause: anyhow::Error,
    },
    /// A state observer could not start.
    #[error("state `{name}`: {cause}")]
    State {
        /// Its name.
        name: String,
        /// Why.
        cause: seamline_state::Error,
    },
    /// Tokens cannot be checked.
    #[error(transparent)]
    Identity(#[from] identity::Error),
    /// No request can be made.
    #[error(transparent)]
    Client(#[from] client::Error),
    /// A stream could not be opened.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// An open stream cannot be written.
    #[error("the evidence cannot be written; check the folder's free space")]
    Unwritable,
    /// Calls were turned away, or a stream was ended, while the evidence could not be written.
    #[error("records of {0} were lost, as the evidence could not be written; free some space, and record again")]
    Lost(String),
    /// The evidence cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// What was asked makes no sense.
    #[error("{0}")]
    Request(String),
    /// The episode is not open.
    #[error("no open episode is called `{0}`; it may have ended or expired")]
    NoEpisode(String),
    /// This sidecar has episodes open, so another runner cannot have it.
    #[error("another run has episodes open here")]
    Busy,
    /// The same of a peer.
    #[error("another run has episodes open at {0}; wait until they end or expire")]
    PeerBusy(String),
    /// A peer did not take a mark.
    #[error("the sidecar at {url} cannot be used: {why}")]
    Peer {
        /// Its control URL.
        url: String,
        /// Why.
        why: String,
    },
    /// No token could be issued.
    #[error("cannot issue the principal's token: {0}")]
    Token(String),
    /// A task ended early.
    #[error("seamline stopped before it had finished")]
    Stopped(#[from] tokio::task::JoinError),
}
