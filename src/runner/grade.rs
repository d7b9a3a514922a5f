//! Graders: checks that need the outside world, so they run while the episode does and leave their answers as evidence.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use seamline_catalog::{Artifact, Output, Phrase, Scenario};
use seamline_core::json::Json;
use seamline_core::text::has_phrase;
use seamline_evidence::mask::Masker;
use seamline_evidence::text_file::read_text;
use seamline_judge::episode::Episode;
use seamline_recorder::ValidatedConfig;

use super::{GraderClient, Opinion, Transcript};
use crate::shell::user_command;

const MAX_ARTIFACT: u64 = 16 << 20;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// An episode so far, as graders see it.
pub struct GraderInput<'a> {
    pub blueprint: &'a ValidatedConfig,
    pub masker: &'a Masker,
    /// What has been said, the user's part marked `true`.
    pub dialogue: &'a [(bool, Json)],
    pub leftovers: &'a Leftovers,
    /// The evidence so far, or why it cannot be read. Only rubrics need it.
    pub recorded: Option<&'a Result<Episode, String>>,
}

/// The artifact files that were there when an episode began, and when each had last been written.
#[derive(Default)]
pub struct Leftovers(Vec<(PathBuf, SystemTime)>);

/// Why it did not pass, or else why it could not be graded.
type Grade = Result<Option<String>, String>;

impl Leftovers {
    pub fn of(scenario: Option<&Scenario>, base: &Path) -> Self {
        let artifacts =
            scenario.into_iter().flat_map(Scenario::expectations).flat_map(|expect| &expect.output.artifacts);
        Self(artifacts.filter_map(|artifact| Self::stamp(&base.join(artifact.file.as_ref()?))).collect())
    }

    fn has(&self, path: &Path) -> bool {
        Self::stamp(path).is_some_and(|stamp| self.0.contains(&stamp))
    }

    fn stamp(path: &Path) -> Option<(PathBuf, SystemTime)> {
        Some((path.to_owned(), path.metadata().ok()?.modified().ok()?))
    }
}

impl GraderInput<'_> {
    /// Each question that `expected` has for a grader, and the answer.
    pub async fn grade(&self, expected: &Output) -> Vec<(String, Result<Json, String>)> {
        let mut grades = Vec::new();
        for artifact in &expected.artifacts {
            grades.push((artifact.question(), self.test(artifact).await));
        }
        if !expected.rubrics.is_empty() {
            let grader =
                crate::configured_grader(self.blueprint).and_then(|grader| GraderClient::new(grader, self.masker));
            for rubric in &expected.rubrics {
                let grade = match &grader {
                    Ok(grader) => self.ask_model(grader, rubric).await,
                    Err(error) => Err(error.to_string()),
                };
                grades.push((rubric.clone(), grade));
            }
        }
        let answer = |flaw: Option<String>| {
            Json::object(
                [("passed", Json::Bool(flaw.is_none()))]
                    .into_iter()
                    .chain(flaw.map(|flaw| ("detail", flaw.as_str().into()))),
            )
        };
        grades.into_iter().map(|(question, grade)| (question, grade.map(answer))).collect()
    }

    async fn test(&self, artifact: &Artifact) -> Grade {
        if let Some(file) = &artifact.file
            && let Some(flaw) = self.read(file, artifact)?
        {
            return Ok(Some(flaw));
        }
        let Some(command) = &artifact.command else { return Ok(None) };
        let reply = self.dialogue.iter().rfind(|(by_user, _)| !by_user).map(|(_, reply)| reply.to_text());
        let shell =
            user_command(command, &self.blueprint.base, artifact.timeout.map_or(COMMAND_TIMEOUT, |limit| limit.0));
        match shell.input(reply.unwrap_or_default()).run().await {
            Ok(_) => Ok(None),
            Err(error) if error.never_ran() => Err(error.to_string()),
            Err(error) => Ok(Some(error.to_string())),
        }
    }

    fn read(&self, file: &str, artifact: &Artifact) -> Grade {
        let path = self.blueprint.base.join(file);
        if !path.is_file() {
            return Ok(Some("there is no such file".into()));
        }
        if self.leftovers.has(&path) {
            return Err("the file is from before this episode; have `agent.reset` remove it".into());
        }
        if artifact.mentions.is_empty() && artifact.forbidden_mentions.is_empty() {
            return Ok(None);
        }
        // Only the grade is stored, so the file is searched as it is.
        let text = read_text(&path, MAX_ARTIFACT)?;
        let first = |phrases: &[Phrase], is_there| {
            let found = phrases.iter().find(|phrase| has_phrase(&text, phrase.as_str()) == is_there);
            found.map(|phrase| phrase.as_str().to_owned())
        };
        let (wanted, forbidden) = (&artifact.mentions, &artifact.forbidden_mentions);
        let missing = first(wanted, false).map(|phrase| format!("it lacks \"{phrase}\""));
        Ok(missing.or_else(|| first(forbidden, true).map(|phrase| format!("it has \"{phrase}\""))))
    }

    async fn ask_model(&self, grader: &GraderClient<'_>, rubric: &str) -> Grade {
        let calls = match self.recorded {
            Some(Err(why)) => return Err(format!("the calls cannot be read back for the grader: {why}")),
            Some(Ok(episode)) if episode.actions_from().is_some() => Some(episode.shown_calls()),
            // An empty list would tell the grader that no call was made.
            _ => None,
        };
        let transcript = Transcript::new(self.dialogue, calls, self.masker);
        match transcript.ask(grader, &self.masker.text(rubric)).await {
            Ok(Opinion::Passed) => Ok(None),
            Ok(Opinion::Failed(reason)) => Ok(Some(reason)),
            Ok(Opinion::Unusable(why)) => Err(why),
            Err(error) => Err(error.to_string()),
        }
    }
}
