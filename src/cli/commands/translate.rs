//! `seamline translate`: turns another tool's tests into a catalog.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use seamline::Exit;
use seamline::output::{print_line, say};
use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_checks::translate::Translation;
use seamline_evidence::settings::Settings;
use seamline_runs::report::{Harmless, counted};

/// Turn a suite catalog or promptfoo tests into a catalog
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline translate promptfooconfig.yaml -o catalog.yaml")]
pub(super) struct Args {
    /// Suites of cases as YAML or JSON, or promptfoo's configuration or tests, also as CSV or JSON Lines
    file: PathBuf,
    /// Write the catalog to this new file, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How to write the catalog
    #[arg(long, value_enum, ignore_case = true, default_value = "yaml")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let translation = Translation::of(&self.file)?;
        let text = match self.format {
            Format::Json => serde_json::to_string_pretty(&translation)?,
            Format::Yaml => serde_saphyr::to_string(&translation)?,
        };
        let (_, warnings) =
            Catalog::read(&Document::parse(format!("the translation of {}", self.file.display()), &text)?)?;
        for warning in &warnings {
            say(warning);
        }
        match &self.out {
            None => drop(print_line(text.trim_end())?),
            Some(path) => File::create_new(path)
                .and_then(|mut file| writeln!(file, "{}", text.trim_end()))
                .with_context(|| format!("cannot write {}; give a new file in a folder that exists", path.display()))?,
        }
        let (scenarios, partial) = translation.counts();
        let left_over = if partial > 0 {
            format!("; {partial} with keys under `source.unmapped`, which nothing checks")
        } else {
            String::new()
        };
        say(format_args!("translated {}{left_over}", counted(scenarios, "scenario")));
        let keys = translation.unmapped_keys();
        if !keys.is_empty() {
            let keys = Harmless(keys.join("`, `"));
            say(format_args!("not translated, and kept under `x-source.unmapped`: `{keys}`"));
        }
        Ok(Exit::Passed)
    }
}
