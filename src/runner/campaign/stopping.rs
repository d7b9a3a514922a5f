//! Ends a run as soon as a sequential test has decided it.

use seamline_judge::Judge;
use seamline_runs::analysis::sprt::{Decision, Sprt};

use super::Error;
use super::plan::Trial;
use super::session::{Session, refreshed};

/// Plays `trials` one repeat at a time until `test` decides, and returns those that have finished.
///
/// The repeats that turn out not to be needed do not count as unplayed.
pub(super) async fn play(
    session: &mut Session<'_>,
    trials: Vec<Trial>,
    test: Sprt,
) -> Result<Vec<(Trial, String)>, Error> {
    let judge = Judge::new(session.catalog);
    let mut evidence = session.evidence().await?;
    let mut played = Vec::new();
    let mut verdicts = Vec::new();
    for repeat in trials.chunk_by(|a, b| a.repeat == b.repeat) {
        let round = session.play_all(repeat.to_vec()).await?;
        evidence = refreshed(evidence).await?;
        let episodes: Vec<_> = round.iter().map(|(_, episode)| episode.as_str()).collect();
        verdicts.extend(evidence.verdicts(&judge, &episodes));
        let was_cut_short = round.len() < repeat.len();
        played.extend(round);
        if was_cut_short || test.judge(&verdicts).decision != Decision::Continue {
            break;
        }
    }
    Ok(played)
}
