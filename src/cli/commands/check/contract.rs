//! `seamline check contract`.

use std::path::PathBuf;

use seamline_catalog::contract::{Contract, Session, ToolRules};
use seamline_catalog::document::{Document, Rows};
use seamline_checks::contract::Compliance;
use seamline_evidence::settings::Settings;

use super::Outcome;
use super::input::{Input, Selection};

/// Hold sessions against a ContractSpec contract
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline check contract contract.yaml latest
  seamline check contract contract.yaml turns.jsonl")]
pub(super) struct Args {
    /// The contract
    #[arg(value_name = "CONTRACT")]
    file: PathBuf,
    /// Evidence, a run, or JSON Lines with the state of one turn a line
    input: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let contract = Contract::read(&Document::open(&self.file)?)?;
        let sessions = match self.selection.open(&self.input, settings)? {
            Input::File(path) => Session::all_in(&Rows::open(&path)?)?,
            Input::Recorded(recording) => {
                recording.check_spelling(&self.file, ToolRules::of(&contract).names())?;
                let tools = recording.tools();
                recording.episodes().map(|episode| seamline_checks::contract::session_of(&episode, &tools)).collect()
            }
        };
        Outcome::of(Compliance::of(&contract, &sessions))
    }
}
