//! `seamline log export`: writes calls and verdicts as Parquet.

use std::path::PathBuf;

use seamline::Exit;
use seamline::location::Location;
use seamline::output::{Output, say};
use seamline::warnings::read_catalog;
use seamline_evidence::keys::PublicKey;
use seamline_evidence::settings::Settings;
use seamline_judge::Judge;
use seamline_runs::archive::Exported;
use seamline_runs::{EpisodeReader, archive};

/// Write the calls and the verdicts as Parquet, for DuckDB, Spark or ClickHouse
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline log export evidence --catalog catalog.yaml -o tables")]
pub(super) struct Args {
    /// The evidence folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DIR")]
    location: Location,
    /// The folder for calls.parquet and verdicts.parquet
    #[arg(short, long, value_name = "DIR", default_value = "export")]
    out: PathBuf,
    /// What to judge the episodes by. Without it, only what needs no expectation is checked
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Trust only streams that are signed with this public key. May be repeated
    #[arg(long = "key", value_name = "HEX", value_delimiter = ',')]
    keys: Vec<PublicKey>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let catalog = read_catalog(self.catalog.as_deref())?;
        let folder = self.location.open(settings)?;
        let evidence = EpisodeReader::read(&folder, settings.mask_key()?, self.keys)?;
        if evidence.ids().is_empty() {
            say(format_args!("there is no episode to export in {}", self.location));
            return Ok(Exit::Failed);
        }
        let exported @ Exported { calls, verdicts } = archive::export(&evidence, &Judge::new(&catalog), &self.out)?;
        let out = self.out.display();
        let table = format!("{out}/calls.parquet: {calls} rows\n{out}/verdicts.parquet: {verdicts} rows\n");
        self.output.show(&exported, table)?;
        Ok(super::warn_of_damage(&self.location, evidence.integrity()))
    }
}
