//! The commands in users' files, set up so that their errors are safe to show.

use std::path::Path;
use std::time::Duration;

use seamline_evidence::mask;
use seamline_platform::shell::Shell;
use seamline_recorder::Handover;

/// How much of a failed command's output its error quotes, in bytes from the end.
const QUOTED: usize = 400;

/// `script`, to be run in `folder` within `limit`.
///
/// What a reset or a grader calls is not the agent's work, so their stdio wrappers stay out of the run.
pub(crate) fn user_command(script: &str, folder: &Path, limit: Duration) -> Shell {
    Shell::new(script, folder, limit, last_lines).env(Handover::VARIABLE, Handover::NONE)
}

/// The last lines of `text` that fit in [`QUOTED`], or else its very last line.
///
/// A secret that the cut would split is left out whole, since masking would not recognise half of one.
pub(crate) fn last_lines(text: &str) -> String {
    let text = &mask::mend(text);
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut starts = starts.filter(|&start| text.len() - start <= QUOTED || !text[start..].contains('\n'));
    mask::cut_before(text, starts.next().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_quotes_the_last_that_was_said() {
        let error = user_command("seq 1000 >&2; exit 3", Path::new("."), Duration::from_secs(20))
            .run()
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains("exit status: 3") && error.ends_with("999\n1000") && error.len() < 500, "{error}");
    }

    #[test]
    fn a_quotation_that_starts_inside_a_key_leaves_the_key_out() {
        let line = "madeUpKeyLine".repeat(5);
        let said = format!("-----BEGIN PRIVATE {}-----\n{}\nPanic at line 7", "KEY", [&*line; 20].join("\n"));
        assert_eq!(last_lines(&said), "[secret]\nPanic at line 7");
    }
}
