//! The flags for recording and replaying, which `watch`, `run` and `proxy` share.

use std::path::PathBuf;

use seamline::output::say;
use seamline_evidence::mask::Masker;
use seamline_runner::{Cassettes, OpenCassettes};
use seamline_runs::report::{Harmless, counted};

const MOST_LISTED: usize = 20;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Replay", group = clap::ArgGroup::new("cassette").multiple(true))]
pub(super) struct CassetteFlags {
    /// Save the replies of models and tools in this encrypted cassette. With --replay, ask only for what that lacks
    #[arg(long, value_name = "FILE", group = "cassette")]
    record: Option<PathBuf>,
    /// Answer for the models from this cassette, with no key and no connection. The tools still run
    #[arg(long, value_name = "FILE", group = "cassette")]
    replay: Option<PathBuf>,
    /// Answer for MCP, REST and A2A servers from it too
    #[arg(long, requires = "cassette")]
    replay_tools: bool,
}

impl From<CassetteFlags> for Cassettes {
    fn from(CassetteFlags { record, replay, replay_tools }: CassetteFlags) -> Self {
        Self { record, replay, replay_tools }
    }
}

/// Saves the recording, if there is one, and tells what became of it.
pub(super) fn finish(cassettes: &OpenCassettes, is_cut_short: bool) -> anyhow::Result<()> {
    if let Some(told) = cassettes.finish(is_cut_short)? {
        say(told);
    }
    Ok(())
}

/// Lists the recorded requests that were never made, where no verdict does that.
pub(super) fn list_unused(cassettes: &OpenCassettes, masker: &Masker) {
    let unused = cassettes.replayer.unused_outside(masker);
    if !unused.is_empty() {
        say(format_args!("unused in the cassette: {}", counted(unused.len(), "request")));
    }
    for request in unused.iter().take(MOST_LISTED) {
        say(format_args!("  - {}", Harmless(request)));
    }
}
