//! `seamline check coverage`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use seamline_catalog::document::{Document, Problem, Problems};
use seamline_checks::coverage::{Coverage, Coverages, Reading, Span, Survey};
use seamline_core::json;
use seamline_evidence::keys::{MaskKey, random};
use seamline_evidence::mask::{Masker, Rules};
use seamline_evidence::settings::Settings;
use seamline_evidence::text_file::read_text;

use super::Outcome;
use super::input::{Input, Selection};

const MAX_BYTES: u64 = 64 << 20;
const EXAMPLES: &str = "Examples:
  seamline check coverage read.txt --expected due.txt
  seamline check coverage latest --listed-by list_files --items '$.files[*].path' --read-by read_file --argument '$.path'";

/// Find what a task spans and the agent did not read
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Evidence or a run; or a file of the keys that were read, one a line or as JSON
    input: PathBuf,
    /// The keys that the task spans: such a file, or a list with commas. One key is written `KEY,`
    #[arg(long, value_name = "FILE|KEYS", conflicts_with = "listed_by")]
    expected: Option<String>,
    /// Take them from the results of this tool instead
    #[arg(long, value_name = "TOOL", requires = "items")]
    listed_by: Option<String>,
    /// Where those results have them
    #[arg(long, value_name = "PATH", requires = "listed_by")]
    items: Option<json::Path>,
    /// In evidence, the tool that reads
    #[arg(long, value_name = "TOOL")]
    read_by: Option<String>,
    /// Where its arguments have the key
    #[arg(long, value_name = "PATH", default_value = "$.*")]
    argument: json::Path,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn check(self, settings: &Settings) -> anyhow::Result<Outcome> {
        let given = self.expected.as_deref().map(expected).transpose()?;
        match self.selection.open(&self.input, settings)? {
            Input::File(path) => {
                ensure!(self.listed_by.is_none(), "--listed-by needs evidence; give --expected");
                let survey = survey(&path)?;
                let survey = Survey { expected: given.unwrap_or(survey.expected), ..survey };
                let key = settings.mask_key()?.unwrap_or_else(|| MaskKey::new(&hex::encode(random::<16>())));
                Outcome::of(Coverage::from(survey.masked(&Masker::new(key, Rules::default()))))
            }
            Input::Recorded(recording) => {
                let listed = self.listed_by.zip(self.items).map(|(tool, items)| Span::Listed(tool.into(), items));
                let span = given
                    .map(Span::Given)
                    .or(listed)
                    .context("say what the task spans, with --expected or --listed-by")?;
                let tool = self.read_by.context("say which tool reads, with --read-by")?.into();
                let reading = Reading { span, tool, key: self.argument };
                Outcome::of(
                    recording
                        .episodes()
                        .map(|episode| (episode.id.clone(), reading.survey(&episode).into()))
                        .collect::<Coverages>(),
                )
            }
        }
    }
}

/// A word with no comma is a file, so that a misspelt name is not taken for a key.
fn expected(given: &str) -> Result<Vec<String>, Problems> {
    if given.contains(',') && !Path::new(given).exists() {
        return Ok(keys(given.split(',')));
    }
    survey(given.as_ref())
        .map(|survey| [survey.expected, survey.found].into_iter().find(|keys| !keys.is_empty()).unwrap_or_default())
}

/// A bare list is one of keys that were found.
fn survey(path: &Path) -> Result<Survey, Problems> {
    let name = path.display().to_string();
    let text = read_text(path, MAX_BYTES).map_err(|message| Problem::whole(&name, message))?;
    let found = match text.trim_start().chars().next() {
        Some('{') => return Document::parse(name, text)?.read(),
        Some('[') => Document::parse(name, text)?.read()?,
        _ => keys(text.split(['\r', '\n'])),
    };
    Ok(Survey { found, ..Survey::default() })
}

fn keys<'a>(written: impl Iterator<Item = &'a str>) -> Vec<String> {
    written.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned).collect()
}
