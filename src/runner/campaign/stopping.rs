//! Ends a run as soon as a sequential test has decided it.

use seamline_judge::Judge;
use seamline_runs::analysis::sprt::{Decision, Sprt};

use super::plan::Trial;
use super::{Error, Session};

/// Plays `trials` a repeat at a time, and gives those that have finished. Later repeats are not even planned.
pub async fn play(session: &mut Session<'_>, trials: Vec<Trial>, test: Sprt) -> Result<Vec<(Trial, String)>, Error> {
    let (judge, mut evidence) = (Judge::new(session.catalog), session.evidence()?);
    let (mut played, mut verdicts) = (Vec::new(), Vec::new());
    for repeat in trials.chunk_by(|a, b| a.repeat == b.repeat) {
        let round = session.play_all(repeat.to_vec()).await?;
        evidence.refresh()?;
        verdicts.extend(evidence.verdicts(&judge, &round.iter().map(|(_, episode)| &**episode).collect::<Vec<_>>()));
        let was_cut_short = round.len() < repeat.len();
        played.extend(round);
        if was_cut_short || test.judge(&verdicts).decision != Decision::Continue {
            break;
        }
    }
    Ok(played)
}
