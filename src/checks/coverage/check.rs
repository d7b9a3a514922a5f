//! The settings of the `coverage` check, and how it reads its input.

use std::path::{Path, PathBuf};

use seamline_catalog::document::{Document, Problem, Problems};
use seamline_core::json;
use seamline_evidence::keys::{MaskKey, random};
use seamline_evidence::mask::{Masker, Rules};
use seamline_evidence::text_file::read_text;
use serde::Deserialize;

use super::{Coverage, Reading, Span, Survey};
use crate::subject::Input;
use crate::{CheckResult, Context, EpisodeFilter, Error, Subject};

/// The largest file of keys, in bytes.
const MAX_BYTES: u64 = 64 << 20;
const NO_SPAN: &str = "say what the task spans, with --expected or --listed-by";
const NO_READING_TOOL: &str = "say which tool reads, with --read-by";

/// Finds the keys that a task spans and the agent did not read.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct CoverageCheck {
    /// The keys that the task spans.
    pub expected: Option<Vec<String>>,
    /// A file of those keys, in place of `expected`.
    pub expected_file: Option<PathBuf>,
    /// A tool whose results list those keys, in place of `expected`.
    pub listed_by: Option<String>,
    /// Where the results of `listed_by` have the keys.
    pub items: Option<json::Path>,
    /// In evidence, the tool that reads.
    pub read_by: Option<String>,
    /// Where the arguments of `read_by` have the key.
    pub argument: json::Path,
    /// The episodes to check.
    pub of: EpisodeFilter,
}

impl Default for CoverageCheck {
    fn default() -> Self {
        Self {
            expected: None,
            expected_file: None,
            listed_by: None,
            items: None,
            read_by: None,
            argument: "$.*".parse().expect("it is a valid path"),
            of: EpisodeFilter::default(),
        }
    }
}

impl CoverageCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<CheckResult, Error> {
        let expected = self.expected_keys()?;
        match subject.open(&self.of, context)? {
            Input::File(path) => self.check_file(path, expected, context).map(CheckResult::CoverageOfFile),
            Input::Recorded(recording) => {
                let reading = self.reading(expected)?;
                let each = recording.episodes().map(|episode| (episode.id.clone(), reading.survey(&episode).into()));
                Ok(CheckResult::CoverageOfEpisodes(each.collect()))
            }
        }
    }

    pub(crate) fn validate_for_a_run(&self) -> Result<(), Error> {
        let spans = [self.expected.is_some(), self.expected_file.is_some(), self.listed_by.is_some()];
        match spans.into_iter().filter(|&is_given| is_given).count() {
            0 => Err(Error::unusable(NO_SPAN)),
            2.. => Err(Error::unusable("give just one of `expected`, `expected_file` and `listed_by`")),
            _ if self.listed_by.is_some() != self.items.is_some() => {
                Err(Error::unusable("`listed_by` and `items` go together; give both or neither"))
            }
            _ if self.read_by.is_none() => Err(Error::unusable(NO_READING_TOOL)),
            _ => Ok(()),
        }
    }

    fn expected_keys(&self) -> Result<Option<Vec<String>>, Problems> {
        let Some(file) = &self.expected_file else { return Ok(self.expected.clone()) };
        let survey = read_survey(file)?;
        Ok(Some(if survey.expected.is_empty() { survey.found } else { survey.expected }))
    }

    fn check_file(&self, file: &Path, expected: Option<Vec<String>>, context: Context<'_>) -> Result<Coverage, Error> {
        if self.listed_by.is_some() {
            return Err(Error::unusable("--listed-by needs evidence; give --expected"));
        }
        let mut survey = read_survey(file)?;
        if let Some(expected) = expected {
            survey.expected = expected;
        }
        // The keys are shown masked even where there is no mask key, so one is made up for this check.
        let key = context.settings.mask_key()?.unwrap_or_else(|| MaskKey::new(&hex::encode(random::<16>())));
        Ok(survey.masked(&Masker::new(key, Rules::default())).into())
    }

    fn reading(&self, expected: Option<Vec<String>>) -> Result<Reading, Error> {
        let span = match (expected, &self.listed_by, &self.items) {
            (Some(keys), _, _) => Span::Given(keys),
            (None, Some(tool), Some(items)) => Span::Listed(tool.clone().into(), items.clone()),
            _ => return Err(Error::unusable(NO_SPAN)),
        };
        let tool = self.read_by.clone().ok_or_else(|| Error::unusable(NO_READING_TOOL))?;
        Ok(Reading { span, tool: tool.into(), key: self.argument.clone() })
    }
}

/// Reads a whole [`Survey`] as a JSON object, or just the keys that were found, as a JSON list or one a line.
fn read_survey(path: &Path) -> Result<Survey, Problems> {
    let name = path.display().to_string();
    let text = read_text(path, MAX_BYTES).map_err(|message| Problem::whole(&name, message))?;
    let found = match text.trim_start().chars().next() {
        Some('{') => return Document::parse(name, text)?.read(),
        Some('[') => Document::parse(name, text)?.read()?,
        _ => text.split(['\r', '\n']).map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned).collect(),
    };
    Ok(Survey { found, ..Survey::default() })
}
