//! What can go wrong while a mesh runs episodes.

use seamline_evidence::log::{ReadError, WriteError};
use seamline_evidence::settings::SettingsError;
use seamline_platform::{client, server};

/// Why a mesh could not start, or could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This process's own sidecar failed or refused.
    #[error(transparent)]
    Recorder(#[from] seamline_recorder::Error),
    /// A key or a token could not be read or made.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The control API or a peer is configured, and there is no token for it.
    #[error(
        "SEAMLINE_CONTROL_TOKEN is not set; run `seamline keys` to make one, or put a long random value in .env. \
         Every sidecar needs the same, and no agent may have it"
    )]
    NoToken,
    /// The control API could not start.
    #[error("the control API: {0}")]
    Control(server::ListenError),
    /// The HTTP client could not be set up.
    #[error(transparent)]
    Client(#[from] client::Error),
    /// The evidence cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The copy of a peer's stream, or a stream of annotations, cannot be written.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The request is not valid. The text says why.
    #[error("{0}")]
    Request(String),
    /// Another runner has episodes open at the peer with this URL.
    #[error("another run has episodes open at {0}; wait until they end or expire")]
    PeerBusy(String),
    /// A peer cannot be reached, or did not carry out a command.
    #[error("the sidecar at {url} cannot be used: {why}")]
    Peer {
        /// The peer's control URL.
        url: String,
        /// What went wrong.
        why: String,
    },
    /// No token could be issued for a scenario's principal.
    #[error("cannot issue the principal's token: {0}")]
    Token(String),
    /// A task ended early.
    #[error("seamline stopped before it had finished")]
    Stopped(#[from] tokio::task::JoinError),
}
