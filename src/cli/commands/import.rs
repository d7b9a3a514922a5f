//! `seamline import`: adds transcripts to the evidence.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use regex::Regex;
use seamline::Exit;
use seamline::output::Output;
use seamline_core::record::{Body, Origin};
use seamline_evidence::import;
use seamline_evidence::import::Imported;
use seamline_evidence::log::{DraftLock, Durability, Log, ReadError, Source, Stream};
use seamline_evidence::mask::{Masker, Rule, Rules};
use seamline_evidence::settings::Settings;
use seamline_evidence::text_file::read_text;
use seamline_platform::signals::interruption_flag;
use seamline_runs::report::{Harmless, counted};

/// Add recorded transcripts to the evidence, as the agent's own account
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline import transcripts.jsonl --error-pattern '^Error'")]
pub(super) struct Args {
    /// JSON Lines of {"id", "scenario", "messages"}, with OpenAI, Anthropic, Gemini, Bedrock, Vercel or LangChain messages
    file: PathBuf,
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
        let file = self.file.display();
        let folder = self.evidence.display();
        let text = read_text(&self.file, import::MAX_BYTES).map_err(|why| anyhow!("{file}: {why}"))?;
        ensure!(!text.trim().is_empty(), "{file}: it is empty; write one transcript a line");
        let (mask_key, signer) = settings.writing_keys()?;
        let masker = Arc::new(Masker::new(mask_key, Rules::new(self.mask, &[])?));

        // The file is parsed once before the folder is locked, so that a bad one writes nothing and blocks no other import.
        let transcripts = || import::transcripts(&text).map(|read| read.map_err(|error| anyhow!("{file}:{error}")));
        let mut ids = Vec::new();
        for transcript in transcripts() {
            let transcript = transcript?;
            ids.push((transcript.line, masker.text(&transcript.id).into_owned()));
        }

        let lock = DraftLock::take(Log {
            folder: self.evidence.clone(),
            masker: masker.clone(),
            signer: Arc::new(signer),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        })?;
        let present = imported_before(&self.evidence)?;
        if let Some((line, _)) = ids.iter().find(|(_, id)| present.contains(id)) {
            bail!("{file}:{line}: {folder} has a transcript with this `id` already; use another id or folder");
        }

        let interrupted = interruption_flag()?;
        let mut imported = Imported::default();
        let written = lock.write_whole(&Source::fixed("import", Origin::Agent), |writer| {
            for transcript in transcripts() {
                ensure!(!interrupted.is_cancelled(), "it was interrupted");
                transcript?.write(writer, &masker, self.error_pattern.as_ref(), &mut imported)?;
            }
            Ok(())
        });
        written.context("nothing was imported")?;
        let episodes = counted(imported.episodes as usize, "episode");
        let calls = counted(imported.calls as usize, "call");
        self.output.show(&imported, format_args!("imported {episodes} with {calls} into {}\n", Harmless(folder)))?;
        Ok(Exit::Passed)
    }
}

/// The ids of the transcripts that `folder` already has.
fn imported_before(folder: &Path) -> Result<HashSet<String>, ReadError> {
    let mut ids = HashSet::new();
    for stream in Stream::all_in(folder)? {
        stream.read(|line| {
            if line.record.origin == Origin::Agent
                && matches!(line.record.entry.body, Body::Begin(_))
                && let Some(id) = line.record.entry.episode
            {
                ids.insert(String::from(id));
            }
        })?;
    }
    Ok(ids)
}
