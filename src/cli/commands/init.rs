//! `seamline init`: writes the files that a project starts from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use seamline::Exit;
use seamline::output::{Output, save_to_share};
use seamline_evidence::settings::Settings;
use seamline_runs::EpisodeReader;
use seamline_runs::report::Draft;
use serde_json::json;

/// Write a mesh file, a catalog and a gate to start from. A file that exists is kept
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline init\n  seamline init --evidence evidence --ci github")]
pub(super) struct Args {
    /// Draft them from the tools and calls in this evidence folder
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// Also write a pipeline that runs, reports and gates
    #[arg(long, value_enum, ignore_case = true)]
    ci: Option<Pipeline>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pipeline {
    Github,
    Gitlab,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let draft = self.evidence.as_deref().map(|folder| draft(folder, settings)).transpose()?;
        let catalog = draft.as_ref().map(Draft::to_string);
        let mesh = draft.unwrap_or_default().mesh();
        let mut files = vec![
            ("seamline.yaml", &*mesh),
            ("catalog.yaml", catalog.as_deref().unwrap_or(include_str!("../../../config/starter/catalog.yaml"))),
            ("gate.yaml", include_str!("../../../config/gate.yaml")),
        ];
        if let Some(pipeline) = self.ci {
            files.push(match pipeline {
                Pipeline::Github => {
                    (".github/workflows/seamline.yml", include_str!("../../../config/starter/github.yml"))
                }
                Pipeline::Gitlab => (".gitlab-ci.yml", include_str!("../../../config/starter/gitlab.yml")),
            });
        }
        let mut written = Vec::new();
        let mut kept = Vec::new();
        let mut table = String::new();
        for (name, text) in files {
            if Path::new(name).symlink_metadata().is_ok() {
                table += &format!("kept  {name}, which exists; move it away for a new one\n");
                kept.push(name);
            } else {
                save_to_share(name.as_ref(), text)?;
                table += &format!("wrote {name}\n");
                written.push(name);
            }
        }
        table +=
            "\nPut your addresses in seamline.yaml, then: seamline run catalog.yaml --faults sweep && seamline gate\n";
        self.output.show(&json!({ "written": written, "kept": kept }), table)?;
        Ok(Exit::Passed)
    }
}

fn draft(folder: &Path, settings: &Settings) -> anyhow::Result<Draft> {
    Draft::of(&EpisodeReader::read(folder, settings.mask_key()?, Vec::new())?).with_context(|| {
        format!("{} has no episode with a call to draft from; record one with `seamline proxy`", folder.display())
    })
}
