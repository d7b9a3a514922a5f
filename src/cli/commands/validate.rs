//! `seamline validate`: finds the mistakes in files that people write.

use std::path::{Path, PathBuf};

use seamline::Exit;
use seamline::output::{Output, say};
use seamline_catalog::Catalog;
use seamline_catalog::contract::Contract;
use seamline_catalog::document::{Document, Problem, Problems};
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_recorder::ValidatedConfig;
use seamline_runs::gate::Packs;
use seamline_runs::report::{Harmless, counted};
use serde::Serialize;

use super::check::read_policy;

/// A file with any of these is a mesh file.
const MESH_KEYS: [&str; 6] = ["relays", "state", "control", "peers", "agent", "evidence"];

/// Check catalogs, mesh files, gates, packs and contracts for mistakes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline validate seamline.yaml catalog.yaml")]
pub(super) struct Args {
    /// The files to check
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// The JSON output: the errors and warnings of all the files.
#[derive(Serialize)]
struct Review {
    valid: bool,
    problems: Vec<Problem>,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let mut review = Review { valid: true, problems: Vec::new() };
        let mut table = String::new();
        for file in &self.files {
            let problems = match Document::open(file).and_then(|document| check(file, &document)) {
                Ok((contents, warnings)) => {
                    table += &format!("{} is valid: {contents}\n", Harmless(file.display()));
                    warnings
                }
                Err(Problems(errors)) => {
                    review.valid = false;
                    errors
                }
            };
            for problem in &problems {
                say(format_args!("{problem}\n\n"));
            }
            review.problems.extend(problems);
        }
        self.output.show(&review, table)?;
        Ok(if review.valid { Exit::Passed } else { Exit::BadInput })
    }
}

/// Tells the kind of a document by its keys, and reads it. Returns a few words on what it holds, and its warnings.
fn check(path: &Path, document: &Document) -> Result<(String, Vec<Problem>), Problems> {
    let root = document.read::<Json>()?;
    let has = |key: &str| root.get(key).is_some();
    if has("rules") || (has("checks") && !has("scenarios")) {
        return read_policy(document).map(|_| ("a gate".to_owned(), Vec::new()));
    }
    if has("packs") {
        return document.read().map(|Packs { packs, .. }| (counted(packs.len(), "pack"), Vec::new()));
    }
    if has("contractspec") {
        return Contract::read(document).map(|_| ("a contract".to_owned(), Vec::new()));
    }
    if MESH_KEYS.into_iter().any(has) {
        // Whether other hosts may connect is for the command that starts the mesh to say.
        let ValidatedConfig { config, warnings, .. } =
            ValidatedConfig::load(path, |config| config.allow_remote = true)?;
        return Ok((
            format!("{}, {}", counted(config.relays.len(), "relay"), counted(config.state.len(), "state source")),
            warnings,
        ));
    }
    let (Catalog { scenarios, tools, .. }, warnings) = Catalog::read(document)?;
    Ok((format!("{}, {}", counted(scenarios.len(), "scenario"), counted(tools.len(), "tool")), warnings))
}
