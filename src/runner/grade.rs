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

use crate::GraderClient;
use crate::rubric::{Opinion, Transcript, Utterance};
use crate::shell::user_command;

const MAX_ARTIFACT: u64 = 16 << 20;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// An episode so far, as graders see it.
pub(crate) struct GraderInput<'a> {
    pub validated: &'a ValidatedConfig,
    pub masker: &'a Masker,

    pub dialogue: &'a [Utterance],
    pub leftovers: &'a Leftovers,
    /// The evidence so far, or why it cannot be read. Only rubrics need it.
    pub recorded: Option<&'a Result<Episode, String>>,
}

/// The artifact files that were there when an episode began, and when each had last been written.
///
/// A file that has not changed since then is not the agent's work, and must not earn it a pass.
#[derive(Default)]
pub(crate) struct Leftovers(Vec<(PathBuf, SystemTime)>);

/// How an artifact or a rubric was graded.
enum Grade {
    Passed,
    /// The text says what is wrong.
    Failed(String),
    /// The check could not be made, and the text says why.
    Ungraded(String),
}

impl Leftovers {
    pub(crate) fn of(scenario: Option<&Scenario>, base: &Path) -> Self {
        let Some(scenario) = scenario else { return Self::default() };
        let artifacts = scenario.expectations().flat_map(|expect| &expect.output.artifacts);
        Self(artifacts.filter_map(|artifact| Self::stamp(&base.join(artifact.file.as_ref()?))).collect())
    }

    /// Whether the file at `path` is unchanged since the episode began.
    fn has(&self, path: &Path) -> bool {
        Self::stamp(path).is_some_and(|stamp| self.0.contains(&stamp))
    }

    fn stamp(path: &Path) -> Option<(PathBuf, SystemTime)> {
        Some((path.to_owned(), path.metadata().ok()?.modified().ok()?))
    }
}

impl GraderInput<'_> {
    /// Grades the artifacts and rubrics in `expected`. Returns each question with its answer, or with why it has none.
    pub(crate) async fn grade(&self, expected: &Output) -> Vec<(String, Result<Json, String>)> {
        let mut answers = Vec::new();
        for artifact in &expected.artifacts {
            answers.push((artifact.question(), self.grade_artifact(artifact).await.into_answer()));
        }
        if !expected.rubrics.is_empty() {
            let grader =
                crate::configured_grader(self.validated).and_then(|grader| GraderClient::new(grader, self.masker));
            for rubric in &expected.rubrics {
                let grade = match &grader {
                    Ok(grader) => self.grade_rubric(grader, rubric).await,
                    Err(error) => Grade::Ungraded(error.to_string()),
                };
                answers.push((rubric.clone(), grade.into_answer()));
            }
        }
        answers
    }

    /// Checks the artifact's file, and then runs its command with the agent's last reply as input.
    async fn grade_artifact(&self, artifact: &Artifact) -> Grade {
        if let Some(file) = &artifact.file {
            let grade = self.grade_file(file, artifact);
            if !matches!(grade, Grade::Passed) {
                return grade;
            }
        }
        let Some(command) = &artifact.command else { return Grade::Passed };
        let timeout = artifact.timeout.map_or(COMMAND_TIMEOUT, |limit| limit.0);
        match user_command(command, &self.validated.base, timeout).input(self.last_reply()).run().await {
            Ok(_) => Grade::Passed,
            Err(error) if error.never_ran() => Grade::Ungraded(error.to_string()),
            Err(error) => Grade::Failed(error.to_string()),
        }
    }

    fn grade_file(&self, file: &str, artifact: &Artifact) -> Grade {
        let path = self.validated.base.join(file);
        if !path.is_file() {
            return Grade::Failed("there is no such file".into());
        }
        if self.leftovers.has(&path) {
            return Grade::Ungraded("the file is from before this episode; have `agent.reset` remove it".into());
        }
        if artifact.mentions.is_empty() && artifact.forbidden_mentions.is_empty() {
            return Grade::Passed;
        }
        // Only the grade is stored, so the file need not be masked before it is searched.
        let text = match read_text(&path, MAX_ARTIFACT) {
            Ok(text) => text,
            Err(why) => return Grade::Ungraded(why),
        };
        for phrase in artifact.mentions.iter().map(Phrase::as_str) {
            if !has_phrase(&text, phrase) {
                return Grade::Failed(format!("it lacks \"{phrase}\""));
            }
        }
        for phrase in artifact.forbidden_mentions.iter().map(Phrase::as_str) {
            if has_phrase(&text, phrase) {
                return Grade::Failed(format!("it has \"{phrase}\""));
            }
        }
        Grade::Passed
    }

    async fn grade_rubric(&self, grader: &GraderClient<'_>, rubric: &str) -> Grade {
        let calls = match self.recorded {
            Some(Err(why)) => return Grade::Ungraded(format!("the calls cannot be read back for the grader: {why}")),
            Some(Ok(episode)) if episode.actions_from().is_some() => Some(episode.shown_calls()),
            // No source shows the calls. An empty list would tell the grader that none was made.
            _ => None,
        };
        let transcript = Transcript::new(self.dialogue, calls, self.masker);
        match transcript.ask(grader, &self.masker.text(rubric)).await {
            Ok(Opinion::Passed) => Grade::Passed,
            Ok(Opinion::Failed(reason)) => Grade::Failed(reason),
            Ok(Opinion::Unusable(why)) => Grade::Ungraded(why),
            Err(error) => Grade::Ungraded(error.to_string()),
        }
    }

    fn last_reply(&self) -> String {
        for utterance in self.dialogue.iter().rev() {
            if let Utterance::Agent(reply) = utterance {
                return reply.to_text();
            }
        }
        String::new()
    }
}

impl Grade {
    /// The grade in the form that a `probe` record stores.
    fn into_answer(self) -> Result<Json, String> {
        match self {
            Self::Passed => Ok(Json::object([("passed", Json::Bool(true))])),
            Self::Failed(detail) => Ok(Json::object([("passed", Json::Bool(false)), ("detail", Json::String(detail))])),
            Self::Ungraded(why) => Err(why),
        }
    }
}
