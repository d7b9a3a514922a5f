//! Two small agent systems of a made-up insurer, to try Seamline on. Internal: it has no stable API.
//!
//! The agents follow scripts, so they need no model, and all else is real: sockets, MCP, A2A, tokens and SQLite. They
//! know nothing of Seamline but the URLs that they are given and the headers that they pass on.

mod claims;
mod defect;
mod desk;
mod part;
mod reading;
mod step;
mod store;
mod toolbox;

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use self::defect::Defect;
pub use self::part::{Part, Server};

/// An example system.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum System {
    /// An agent that settles insurance claims with MCP tools, and chats about them
    Claims,
    /// A member desk of three agents that hand work on over A2A, with tokens
    Desk,
}

/// What the parts of a system are told.
pub struct Setup {
    /// The folder for the database and the letters.
    pub data: PathBuf,
    /// Where to reach each part: the URL of the relay in front of it.
    pub relays: BTreeMap<String, String>,
    /// The defects that are switched on.
    pub defects: Vec<Defect>,
    /// What the desk's tokens are signed with, if not the example's own secret.
    pub secret: Option<String>,
    /// Clients may call the parts by names other than loopback's.
    pub allow_remote: bool,
}

/// Why a part could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It calls another part, and was not told where.
    #[error("there is no URL for `{0}`; give it with --relay {0}=URL")]
    NoRelay(&'static str),
    /// Its address is taken, or is not this host's.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// Its folder or database cannot be written.
    #[error("cannot keep data in {}: {}", .0.display(), .1)]
    Data(PathBuf, String),
    /// The secret is of no use.
    #[error("cannot sign tokens with this secret: {0}")]
    Secret(#[from] jsonwebtoken::errors::Error),
    /// It has no HTTP client.
    #[error(transparent)]
    Client(#[from] reqwest::Error),
}

impl System {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claims => "claims",
            Self::Desk => "desk",
        }
    }

    /// Its servers, each after those that it calls.
    pub fn parts(self) -> &'static [Part] {
        match self {
            Self::Claims => &claims::PARTS,
            Self::Desk => &desk::PARTS,
        }
    }

    /// Its `seamline.yaml`.
    pub fn mesh(self) -> &'static str {
        match self {
            Self::Claims => include_str!("../claims/seamline.yaml"),
            Self::Desk => include_str!("../desk/seamline.yaml"),
        }
    }

    /// Its `catalog.yaml`.
    pub fn catalog(self) -> &'static str {
        match self {
            Self::Claims => include_str!("../claims/catalog.yaml"),
            Self::Desk => include_str!("../desk/catalog.yaml"),
        }
    }
}

impl Setup {
    fn relay(&self, part: &'static str) -> Result<String, Error> {
        self.relays.get(part).cloned().ok_or(Error::NoRelay(part))
    }
}
