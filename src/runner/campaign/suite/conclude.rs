//! Makes a run of the tests that a suite has played.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::Catalog;
use seamline_judge::Judge;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Judgement, Results, Robustness};
use seamline_runs::archive::Run;

use super::episodes::{BegunTest, Tests};
use super::messages::{Closing, OwnOutcome};
use super::{scenarios, story};
use crate::campaign::{Error, sweep};

/// How many tests a note names.
const MOST_NAMED: usize = 5;

/// What a suite has left.
pub struct Concluded {
    /// The results, as they are stored.
    pub results: Results,
    /// The story of each test that passed when it ended, and does not on the whole of the evidence.
    pub overturned: Vec<String>,
    /// The session was interrupted.
    pub is_cut_short: bool,
    /// Nobody is left to read what the suite says.
    pub is_abandoned: bool,
}

/// Judges the tests again, now that every stream is closed, and stores the results in `run`.
pub(super) fn run(tests: &Tests, closing: &Closing, run: &mut Run) -> Result<Concluded, Error> {
    let begun = tests.begun.lock();
    let mut played: Vec<_> = begun.iter().filter(|test| test.own_outcome != Some(OwnOutcome::Skipped)).collect();
    // The order of the run should not depend on which worker was quicker.
    played.sort_by_cached_key(|test| (test.trial.scenario.clone(), !test.trial.faults.is_empty(), test.trial.name()));
    // A test that catches an agent which was made to go wrong says nothing of the real one, and must not fail its gate.
    let (caught, played): (Vec<_>, Vec<_>) =
        played.into_iter().partition(|test| !test.finds.is_empty() && test.was_accepted);

    let names: BTreeSet<_> = played.iter().map(|test| test.trial.scenario.as_str()).collect();
    let written = tests.scenarios.lock().catalog_of(&names);
    run.replace_catalog(&written, &tests.masker.mask_view())?;
    let catalog = if names.is_empty() { Catalog::default() } else { scenarios::read(&written).map_err(Error::Plan)? };
    let evidence = EpisodeReader::read(&run.evidence(), Some(tests.masker.key().clone()), Vec::new())?;
    let judge = Judge::new(&catalog);
    let episodes: Vec<_> = played.iter().map(|test| test.episode.as_str()).collect();
    let verdicts = evidence.verdicts(&judge, &episodes);

    let mut cells = Vec::new();
    let mut commands = BTreeMap::new();
    let mut overturned = Vec::new();
    for (test, verdict) in played.iter().zip(&verdicts) {
        cells.extend(sweep::cell(&test.trial, verdict, &judge, &evidence));
        let command = tests.masker.text(&test.command).into_owned();
        if test.was_accepted && story::objection(verdict, &[], &judge, &evidence).is_some() {
            let story = story::tell(verdict.clone(), &[], &judge, &evidence).story;
            overturned.push(format!("{story}  again: {command}"));
        }
        if !verdict.passed {
            commands.insert(verdict.id.clone(), command);
        }
    }
    let robustness = Robustness::of(&verdicts);
    let mut judgement = Judgement::new(verdicts).against(&catalog);
    let name = |test: &&BegunTest| test.trial.scenario.clone();
    let failed = played.iter().filter(|test| test.own_outcome == Some(OwnOutcome::Failed) && test.was_accepted);
    let notes = [
        note("tests that were skipped", closing.skipped.iter().cloned().collect()),
        note("tests that expect a finding, and so are left out", caught.iter().map(name).collect()),
        note("the tests' own assertions, which failed in", failed.map(name).collect()),
    ];
    judgement.summary.not_tested.extend(notes.iter().flatten().map(|note| tests.masker.text(note).into_owned()));
    let results = Results {
        run: run.id().to_owned(),
        judgement,
        robustness,
        sweep: cells,
        commands,
        unplayed: closing.unplayed,
        unswept: false,
        certificate: None,
    };
    run.conclude(&results)?;
    Ok(Concluded { results, overturned, is_cut_short: closing.was_interrupted, is_abandoned: closing.is_abandoned })
}

fn note(what: &str, tests: BTreeSet<String>) -> Option<String> {
    let named: Vec<_> = tests.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).collect();
    match tests.len() - named.len() {
        _ if named.is_empty() => None,
        0 => Some(format!("{what}: {}", named.join(", "))),
        more => Some(format!("{what}: {} and {more} more", named.join(", "))),
    }
}
