//! `seamline merge`: puts together the results of `judge --shard`.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use seamline::Exit;
use seamline::output::Output;
use seamline_evidence::settings::Settings;
use seamline_evidence::text_file::read_text;
use seamline_runs::archive::ShardResult;
use seamline_runs::report::JudgementTable;

const MAX_BYTES: u64 = 2 << 30;

/// Put the results of `judge --shard` together, as one judge would have given them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  for i in 1 2 3; do judge evidence --shard $i/3 --format json > $i.json; done\n  \
    seamline merge 1.json 2.json 3.json")]
pub(super) struct Args {
    /// The JSON result of every shard, in any order
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let judgement = ShardResult::merge(self.files.iter().map(|path| read(path)).collect::<Result<_, _>>()?)?;
        self.output.show(&judgement, JudgementTable(&judgement))?;
        Ok(Exit::passed_if(judgement.summary.all_passed()))
    }
}

fn read(path: &Path) -> anyhow::Result<(String, ShardResult)> {
    let name = path.display().to_string();
    let text = read_text(path, MAX_BYTES).map_err(|why| anyhow!("{name}: {why}"))?;
    let part = serde_json::from_str(&text).map_err(|error| {
        anyhow!("{name}: it is not a shard's result ({error}); give what `judge --shard I/N --format json` printed")
    })?;
    Ok((name, part))
}
