//! The flags of `seamline check coverage`.

use std::path::{Path, PathBuf};

use seamline_checks::Check;
use seamline_checks::coverage::CoverageCheck;
use seamline_core::json;

use super::Request;
use super::filter::FilterFlags;

const EXAMPLES: &str = "Examples:
  seamline check coverage read.txt --expected due.txt
  seamline check coverage latest --listed-by list_files --items '$.files[*].path' --read-by read_file --argument '$.path'";

/// Find what a task spans and the agent did not read
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Evidence or a run; or a file of the keys that were read, one a line or as JSON
    input: PathBuf,
    /// The keys that the task spans: such a file, or a list with commas. One key is written `KEY,`
    #[arg(long, value_name = "FILE|KEYS", conflicts_with = "listed_by")]
    expected: Option<String>,
    /// Take them from the results of this tool instead
    #[arg(long, value_name = "TOOL", requires = "items")]
    listed_by: Option<String>,
    /// Where those results have them
    #[arg(long, value_name = "PATH", requires = "listed_by")]
    items: Option<json::Path>,
    /// In evidence, the tool that reads
    #[arg(long, value_name = "TOOL")]
    read_by: Option<String>,
    /// Where its arguments have the key
    #[arg(long, value_name = "PATH", default_value_t = CoverageCheck::default().argument)]
    argument: json::Path,
    #[command(flatten)]
    filter: FilterFlags,
}

impl Args {
    pub(super) fn into_request(self) -> Request {
        let mut check = CoverageCheck {
            expected: None,
            expected_file: None,
            listed_by: self.listed_by,
            items: self.items,
            read_by: self.read_by,
            argument: self.argument,
            of: self.filter.into(),
        };
        match self.expected {
            // A word with no comma is a file, so that a misspelt file name is not taken for a key.
            Some(file) if !file.contains(',') || Path::new(&file).exists() => check.expected_file = Some(file.into()),
            Some(list) => {
                let keys = list.split(',').map(str::trim).filter(|key| !key.is_empty());
                check.expected = Some(keys.map(str::to_owned).collect());
            }
            None => {}
        }
        Request { check: Check::Coverage(check), input: Some(self.input) }
    }
}
