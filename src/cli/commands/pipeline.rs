//! The pipelines that `seamline init --ci` writes. Each installs the release that this program is.

use seamline::output::say;

/// The repository that published this program. The release workflow sets it. `GITHUB_REPOSITORY` would not do, since it
/// names the user's own repository when their pipeline compiles Seamline.
const PUBLISHER: Option<&str> = option_env!("SEAMLINE_REPOSITORY");
/// No account's name can begin with `_`, so a pipeline in which this is left fetches nobody's code.
const PLACEHOLDER: &str = "_OWNER_/_NAME_";

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Pipeline {
    Github,
    Gitlab,
}

pub(super) struct File {
    pub name: &'static str,
    pub text: String,
}

impl Pipeline {
    /// The pipeline, with Seamline from `repository`, or else from the one that published this program.
    pub(super) fn file(self, repository: Option<&str>, runs_pytest: bool) -> File {
        let name = match self {
            Self::Github => ".github/workflows/seamline.yml",
            Self::Gitlab => ".gitlab-ci.yml",
        };
        let template = match (self, runs_pytest) {
            (Self::Github, false) => include_str!("../../../config/starter/github.yml"),
            (Self::Github, true) => include_str!("../../../config/starter/github-pytest.yml"),
            (Self::Gitlab, false) => include_str!("../../../config/starter/gitlab.yml"),
            (Self::Gitlab, true) => include_str!("../../../config/starter/gitlab-pytest.yml"),
        };
        let repository = repository.or(PUBLISHER.filter(|name| !name.is_empty())).unwrap_or(PLACEHOLDER);
        File { name, text: template.replace("_VERSION_", env!("CARGO_PKG_VERSION")).replace(PLACEHOLDER, repository) }
    }
}

impl File {
    pub(super) fn warn_of_placeholder(&self) {
        if self.text.contains(PLACEHOLDER) {
            say(format_args!(
                "warning: this program was built from source, and does not know where Seamline is released. In {}, \
                 replace {PLACEHOLDER} with the GitHub repository that has the release v{}. \
                 Next time, `--repository OWNER/NAME` does that.",
                self.name,
                env!("CARGO_PKG_VERSION")
            ));
        }
    }
}

/// Reads a repository's name. It goes into YAML and a shell command, so only what GitHub allows in one is taken.
pub(super) fn repository(text: &str) -> Result<String, &'static str> {
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match text.split_once('/') {
        Some((owner, name)) if is_name(owner) && is_name(name) => Ok(text.to_owned()),
        _ => Err("give it as OWNER/NAME, as in the repository's address on GitHub"),
    }
}
