//! `seamline import`: adds transcripts and agents' logs to the evidence.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use regex::Regex;
use seamline::Exit;
use seamline::output::Output;
use seamline_core::record::Origin;
use seamline_evidence::import::{ImportError, Imported, Importer, Survey};
use seamline_evidence::log::{DraftLock, Durability, Log, Source};
use seamline_evidence::mask::{Masker, Rule, Rules};
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption_flag;
use seamline_runs::report::{Harmless, counted};

/// Add transcripts, or the logs of coding agents, to the evidence as the agent's own account
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline import ~/.claude/projects ~/.codex/sessions
  seamline import transcripts.jsonl --error-pattern '^Error'")]
pub(super) struct Args {
    /// Files or folders: logs of Claude Code, Codex, Gemini CLI, ATIF or Inspect AI, or JSON Lines of {"id", "scenario", "messages"}
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The evidence folder
    #[arg(long, value_name = "DIR", default_value = "evidence")]
    evidence: PathBuf,
    /// A tool result that matches this is a failure
    #[arg(long, value_name = "REGEX")]
    error_pattern: Option<Regex>,
    /// Mask what matches, as well as the defaults. May be repeated
    #[arg(long, value_name = "LABEL=REGEX")]
    mask: Vec<Rule>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        // The files are looked at before the folder is locked, so that a bad one writes nothing and blocks no other import.
        let survey = Survey::of(&self.paths)?;
        survey.check_transcripts()?;
        let (mask_key, signer) = settings.writing_keys()?;
        let masker = Arc::new(Masker::new(mask_key, Rules::new(self.mask, &[])?));
        let lock = DraftLock::take(Log {
            folder: self.evidence.clone(),
            masker: masker.clone(),
            signer: Arc::new(signer),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        })?;

        let interrupted = interruption_flag()?;
        let is_interrupted = || interrupted.is_cancelled();
        let importer = Importer::new(&self.evidence, &masker, self.error_pattern.as_ref(), &is_interrupted)?;
        let mut imported = Imported::default();
        let written = lock.write_whole(&Source::fixed("import", Origin::Agent), |writer| {
            imported = importer.write(survey, writer)?;
            Ok::<_, ImportError>(())
        });
        written.context("nothing was imported")?;
        self.output.show(&imported, summary(&imported, &self.evidence))?;
        Ok(Exit::Passed)
    }
}

fn summary(imported: &Imported, folder: &Path) -> String {
    let episodes = counted(imported.episodes as usize, "episode");
    let calls = counted(imported.calls as usize, "call");
    let mut text = format!("imported {episodes} with {calls} into {}\n", Harmless(folder.display()));
    for (may_hide_calls, heading) in [(false, "skipped"), (true, "not read, although it may hide calls")] {
        let mut kinds = imported.skipped.kinds().filter(|kind| kind.may_hide_calls == may_hide_calls).peekable();
        if kinds.peek().is_some() {
            let _ = writeln!(text, "{heading}:");
        }
        for kind in kinds {
            let _ = writeln!(text, "{:>8}  {}, first at {}", kind.count, Harmless(&kind.what), Harmless(&kind.first));
        }
    }
    text
}
