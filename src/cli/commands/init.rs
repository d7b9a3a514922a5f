//! `seamline init`: writes the files that a project starts from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use seamline::Exit;
use seamline::output::{Output, save_to_share};
use seamline_core::json::Json;
use seamline_evidence::settings::Settings;
use seamline_runs::EpisodeReader;
use seamline_runs::archive::{self, RunStore};
use seamline_runs::report::{Draft, Harmless};
use serde_json::json;

use super::hook::{self, Agent};
use super::pipeline::{self, Pipeline};

/// Write a mesh file, a catalog and a gate to start from, drafted from the latest run if there is one. A file that
/// exists is kept
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  seamline init\n  seamline init --evidence evidence --ci github\n  seamline init --hook"
)]
pub(super) struct Args {
    /// Draft them from the tools and calls in this evidence folder, not from the latest run
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// Also write a pipeline that runs, reports and gates
    #[arg(long, value_enum, ignore_case = true)]
    ci: Option<Pipeline>,
    /// The GitHub repository whose release of Seamline the pipeline installs. A released program knows its own
    #[arg(long, value_name = "OWNER/NAME", requires = "ci", value_parser = pipeline::repository)]
    repository: Option<String>,
    /// Only add `seamline hook` to this project's settings for a coding agent, which is Claude Code unless one is named
    #[arg(long, value_enum, ignore_case = true, value_name = "AGENT", conflicts_with_all = ["evidence", "ci"])]
    #[arg(num_args = 0..=1, default_missing_value = "claude")]
    hook: Option<Agent>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        if let Some(agent) = self.hook {
            hook::install(agent, self.output)?;
            return Ok(Exit::Passed);
        }
        let mut table = String::new();
        let is_from_pytest = self.evidence.is_none() && is_latest_run_from_pytest(settings);
        let draft = match &self.evidence {
            Some(folder) => Some(draft(folder, settings)?.with_context(|| {
                format!(
                    "{} has no episode with a call to draft from; record one with `seamline watch`",
                    folder.display()
                )
            })?),
            None if is_from_pytest || exists("catalog.yaml") => None,
            None => draft_from_latest_run(settings, &mut table)?,
        };
        let is_watched = draft.as_ref().is_some_and(Draft::has_model_relay) && !exists("seamline.yaml");
        let catalog = draft.as_ref().map(Draft::to_string);
        let mesh = draft.unwrap_or_default().mesh();
        let mut files = vec![
            ("seamline.yaml", &*mesh),
            ("catalog.yaml", catalog.as_deref().unwrap_or(include_str!("../../../config/starter/catalog.yaml"))),
            ("gate.yaml", include_str!("../../../config/gate.yaml")),
        ];
        // A watched agent needs no mesh file, and nothing in one could be drafted from its run.
        if is_watched && self.ci.is_none() {
            files.remove(0);
        }
        // Tests say what they expect themselves, and the plugin starts the relays.
        if is_from_pytest {
            files.drain(..2);
        }
        let pipeline = self.ci.map(|service| service.file(self.repository.as_deref(), is_from_pytest));
        if let Some(file) = &pipeline {
            files.push((file.name, &file.text));
        }
        let mut written = Vec::new();
        let mut kept = Vec::new();
        for (name, text) in files {
            if exists(name) {
                table += &format!("kept  {name}, which exists; move it away for a new one\n");
                kept.push(name);
            } else {
                save_to_share(name.as_ref(), text)?;
                table += &format!("wrote {name}\n");
                written.push(name);
            }
        }
        table += if is_from_pytest {
            "\nAfter `pytest`, run `seamline gate`.\n"
        } else if is_watched {
            "\nRead catalog.yaml, then add `--catalog catalog.yaml` to your `seamline watch` command.\n"
        } else {
            "\nPut your addresses in seamline.yaml, then: seamline run catalog.yaml --faults sweep && seamline gate\n"
        };
        if let Some(file) = pipeline.as_ref().filter(|file| written.contains(&file.name)) {
            if is_watched {
                table += &format!("Put that command in {} too, where its comment says.\n", file.name);
            }
            file.warn_of_placeholder();
        }
        self.output.show(&json!({ "written": written, "kept": kept }), table)?;
        Ok(Exit::Passed)
    }
}

fn exists(name: &str) -> bool {
    Path::new(name).symlink_metadata().is_ok()
}

fn is_latest_run_from_pytest(settings: &Settings) -> bool {
    let plan = RunStore::new(Path::new(""), settings).find("latest").ok().and_then(|run| run.manifest.plan);
    plan.is_some_and(|plan| plan.get("is_suite") == Some(&Json::Bool(true)))
}

fn draft(folder: &Path, settings: &Settings) -> anyhow::Result<Option<Draft>> {
    Ok(Draft::of(&EpisodeReader::read(folder, settings.mask_key()?, Vec::new())?))
}

/// The draft from the latest run, if there is a run and it has calls. A line in `table` says which it was.
fn draft_from_latest_run(settings: &Settings, table: &mut String) -> anyhow::Result<Option<Draft>> {
    let run = match RunStore::new(Path::new(""), settings).find("latest") {
        Err(archive::Error::Missing(_)) => return Ok(None),
        found => found?,
    };
    let draft = draft(&run.evidence(), settings)?;
    let id = Harmless(run.id());
    *table += &match draft {
        Some(_) => format!("drafted from run {id}\n"),
        None => format!("run {id} has no clean episode with a call, so the catalog is only an example\n"),
    };
    Ok(draft)
}
