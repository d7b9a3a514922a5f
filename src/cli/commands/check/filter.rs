//! The `--episode` and `--scenario` flags, which most checks share.

use seamline_checks::EpisodeFilter;

#[derive(clap::Args)]
pub(super) struct FilterFlags {
    /// Only this episode. May be repeated
    #[arg(long, value_name = "ID")]
    episode: Vec<String>,
    /// Only the episodes of this scenario; `*` stands for any text. May be repeated
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
}

impl From<FilterFlags> for EpisodeFilter {
    fn from(flags: FilterFlags) -> Self {
        Self { episodes: flags.episode, scenarios: flags.scenario }
    }
}
