//! Whether the figures that an agent relied on are still those of their source.
//!
//! `reliance` finds each `figure` of a read that a reply or a write went on to use. `history` holds that against later
//! reads and observed changes, and `cause` decides whether a difference is the agent's own doing.

mod cause;
mod check;
mod figure;
mod history;
mod reliance;

use seamline_judge::episode::Episode;
use seamline_judge::{Citation, Status};
use serde::Serialize;

pub use self::check::StalenessCheck;
use self::history::History;

/// How the figures of some episodes stand.
#[derive(Debug, Serialize)]
pub struct Staleness {
    /// The status of the worst episode. It is not evaluated if no figure could be checked.
    pub status: Status,
    /// Each episode that was checked.
    pub episodes: Vec<EpisodeFigures>,
    /// Why the evidence under `--against` may not be whole.
    pub doubt: Option<String>,
    /// What the result says nothing about.
    pub not_tested: Vec<&'static str>,
}

/// How the figures of one episode stand.
#[derive(Debug, Serialize)]
pub struct EpisodeFigures {
    /// The episode's id.
    pub id: String,
    /// The worst status among its figures and its doubt.
    pub status: Status,
    /// Each figure that a reply or a write relied on.
    pub figures: Vec<CheckedFigure>,
    /// Why its evidence may not be whole.
    pub doubt: Option<String>,
}

/// A figure that a reply or a write relied on.
#[derive(Debug, Serialize)]
pub struct CheckedFigure {
    /// How it stands.
    pub standing: Standing,
    /// What that means for the check.
    pub status: Status,
    /// The name of its field. It is empty for a figure in plain text.
    pub field: String,
    /// Its value as it was read.
    pub value: String,
    /// What its source had later, if that differs.
    pub now: Option<String>,
    /// What happened.
    pub message: String,
    /// The read that gave it.
    pub read: Citation,
    /// The reply or write that relied on it.
    pub used: Citation,
    /// The later read or change that decided its standing.
    pub compared: Option<Citation>,
}

/// How a figure stands against its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The source still had it later, or the agent itself changed it.
    Current,
    /// The source had another value later.
    Contradicted,
    /// What it was read from was not there later.
    SourceGone,
    /// Nothing shows either way.
    Uncheckable,
}

impl Staleness {
    fn of<'a>(
        checked: impl Iterator<Item = &'a Episode>,
        later: &[Episode],
        history: &History<'a>,
        allow_uncheckable: bool,
    ) -> Self {
        let mut episodes = Vec::new();
        let mut not_tested = Vec::new();
        for episode in checked {
            if episode.outputs.is_empty() && not_tested.is_empty() {
                not_tested.push("the replies of episodes in which none was recorded");
            }
            episodes.push(EpisodeFigures::of(episode, history, allow_uncheckable));
        }
        let doubt = later.iter().find_map(doubt_about);
        let mut result = Self { status: Status::NotEvaluated, episodes, doubt, not_tested };
        let can_pass = result.count(Standing::Current) > 0 && result.doubt.is_none();
        let least = if can_pass { Status::Passed } else { Status::NotEvaluated };
        result.status = result.episodes.iter().map(|episode| episode.status).fold(least, Status::max);
        result
    }

    /// How many figures have this standing.
    pub(crate) fn count(&self, standing: Standing) -> usize {
        self.episodes.iter().flat_map(|episode| &episode.figures).filter(|figure| figure.standing == standing).count()
    }
}

impl EpisodeFigures {
    fn of<'a>(episode: &'a Episode, history: &History<'a>, allow_uncheckable: bool) -> Self {
        let mut figures = Vec::new();
        let uses = reliance::uses(episode);
        for reliance in reliance::all(episode, &uses) {
            let comparison = history.compare(episode, &reliance);
            let figure = &reliance.figure;
            figures.push(CheckedFigure {
                standing: comparison.standing,
                status: match comparison.standing {
                    Standing::Current => Status::Passed,
                    Standing::Contradicted | Standing::SourceGone => Status::Failed,
                    Standing::Uncheckable if allow_uncheckable => Status::NotAsked,
                    Standing::Uncheckable => Status::NotEvaluated,
                },
                field: figure.field().to_owned(),
                value: figure.text(),
                now: comparison.now,
                message: format!("{} used {figure} from {}; {}", reliance.used, figure.read, comparison.reason),
                read: (&figure.read.at).into(),
                used: reliance.used.at.into(),
                compared: comparison.record.map(Citation::from),
            });
        }
        let doubt = doubt_about(episode);
        let least = if doubt.is_some() { Status::NotEvaluated } else { Status::NotAsked };
        let status = figures.iter().map(|figure| figure.status).fold(least, Status::max);
        Self { id: episode.id.clone(), status, figures, doubt }
    }
}

/// Why the episode's calls or changes may not be all that happened.
fn doubt_about(episode: &Episode) -> Option<String> {
    let gap_in_state = || episode.gaps.iter().find(|gap| gap.origin.vouches_for_state()).map(|gap| &*gap.reason);
    episode.blind_spot().or_else(gap_in_state).map(str::to_owned)
}
