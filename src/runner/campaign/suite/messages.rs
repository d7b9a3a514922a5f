//! What a test runner sends to its suite, and gets back.

use std::collections::BTreeMap;

use seamline_core::json::Json;
use seamline_core::record::Ending;
use seamline_judge::Verdict;
use serde::{Deserialize, Serialize};

use crate::{FaultChoice, Ticket};

/// One of the runner's processes, which runs one test at a time.
#[derive(Deserialize)]
pub(crate) struct Worker {
    /// Its name, which is also that of the file that it keeps locked.
    pub worker: String,
}

/// What leads a worker's clients to the relays.
#[derive(Serialize)]
pub(crate) struct Lane {
    /// The variables that lead to them.
    pub variables: BTreeMap<String, String>,
    /// Those that hold a model's URL, each with the value that it had when the relays were set up.
    pub model_variables: BTreeMap<&'static str, Option<String>>,
    /// For the upstream of each model relay, the URL that a client which has it should have instead.
    pub moves: BTreeMap<String, String>,
}

/// A test that is about to run.
#[derive(Deserialize)]
pub(crate) struct Test {
    pub worker: String,
    /// Its id without its fault, which becomes the id of its scenario.
    pub name: String,
    /// The command that runs only this test.
    pub command: String,
    /// The catalog's scenario that it plays.
    #[serde(default)]
    pub scenario: Option<String>,
    /// What it expects, if it plays none.
    #[serde(default)]
    pub expect: Option<Json>,
    #[serde(default)]
    pub fault: Option<FaultChoice>,
    /// The codes that it is meant to be caught with.
    #[serde(default)]
    pub finds: Vec<String>,
}

/// The episode of a test.
#[derive(Serialize)]
pub(crate) struct Begun {
    #[serde(flatten)]
    pub ticket: Ticket,
    /// The variables that are set for this test alone.
    pub variables: BTreeMap<String, String>,
    /// The scenario's task or event.
    pub task: Option<Json>,
}

/// How a test's agent ended.
#[derive(Deserialize)]
pub(crate) struct Ended {
    pub id: String,
    pub ending: Ending,
    #[serde(default)]
    pub error: Option<String>,
}

/// What the judge makes of a test.
#[derive(Serialize)]
pub(crate) struct Judged {
    /// The test may pass. That is the verdict's word, unless the test expects findings.
    pub is_as_expected: bool,
    /// The agent's error was a fair answer to a fault on its model.
    pub excuses_error: bool,
    /// The first line of a failure.
    pub headline: String,
    /// The timeline and the findings.
    pub story: String,
    pub verdict: Verdict,
}

/// What became of a test apart from its verdict.
#[derive(Deserialize)]
pub(crate) struct Settled {
    pub id: String,
    pub outcome: OwnOutcome,
}

/// What a test's own code made of it.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OwnOutcome {
    Passed,
    Failed,
    Skipped,
}

/// The end of the runner's session.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Closing {
    /// How many of the tests that use the mesh were selected and never ran.
    pub unplayed: usize,
    /// The ids of those that were skipped.
    pub skipped: Vec<String>,
    pub was_interrupted: bool,
    /// The runner never closed the suite.
    #[serde(skip)]
    pub is_abandoned: bool,
}

impl Closing {
    /// It is not known how many tests were left, and a run with any left does not pass.
    pub(super) fn abandoned() -> Self {
        Self { unplayed: 1, skipped: Vec::new(), was_interrupted: true, is_abandoned: true }
    }
}
