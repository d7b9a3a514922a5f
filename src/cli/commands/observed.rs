//! The flags that name the state to observe, which `watch` and `suite` share.

use seamline_runner::watch::Observed;

#[derive(clap::Args)]
pub(super) struct ObservedFlags {
    /// Observe this SQLite database. It is only read
    #[arg(long, value_name = "FILE")]
    sqlite: Vec<String>,
    /// Observe this PostgreSQL database. It is only read
    #[arg(long, value_name = "URL")]
    postgres: Vec<String>,
    /// Observe this git repository
    #[arg(long, value_name = "DIR")]
    git: Vec<String>,
    /// Observe the files in this folder
    #[arg(long, value_name = "DIR")]
    files: Vec<String>,
}

impl From<ObservedFlags> for Observed {
    fn from(ObservedFlags { sqlite, postgres, git, files }: ObservedFlags) -> Self {
        Self { sqlite, postgres, git, files }
    }
}
