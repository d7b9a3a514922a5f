//! Coding agents that a variable alone does not lead to a relay.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use seamline_core::json::Json;
use seamline_evidence::text_file::read_text;

use super::invocation::quote;
use super::{Invocation, Step};

const MAX_BYTES: u64 = 1 << 20;
const CODEX: &str = r#"-c openai_base_url="$OPENAI_BASE_URL""#;
const CLAUDE: &str = r#"--settings "{\"env\":{\"ANTHROPIC_BASE_URL\":\"$ANTHROPIC_BASE_URL\"}}""#;

/// If `words` start a coding agent that will go round the relays, the command that leads it to one.
pub(super) fn bypass(words: &[OsString], invocation: &Invocation, here: &Path) -> Option<Step> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let (program, args) = words.split_first()?;
    // The relay's URL is known only once it listens, so a shell puts it in the arguments.
    let through_a_shell = |flag: &str| {
        let args: String = args.iter().map(|arg| format!(" {}", quote(arg))).collect();
        let command = format!("sh -c 'exec \"$0\" {flag} \"$@\"' {}{args}", quote(program));
        Invocation { command, ..invocation.clone() }.with("")
    };
    match Path::new(&**program).file_name()?.to_str()? {
        "codex" => {
            Some(Step::new("Codex ignores OPENAI_BASE_URL. With an API key, run it like this", through_a_shell(CODEX)))
        }
        "claude" => {
            let (file, url) =
                claude_settings(here).into_iter().find_map(|file| Some((file.clone(), base_url_in(&file)?)))?;
            let purpose =
                format!("{} sets ANTHROPIC_BASE_URL, which wins over the relay's. Run it like this", file.display());
            Some(Step::new(purpose, format!("ANTHROPIC_BASE_URL={} {}", quote(&url), through_a_shell(CLAUDE))))
        }
        _ => None,
    }
}

/// Claude Code's files of settings, the one that wins first.
fn claude_settings(here: &Path) -> Vec<PathBuf> {
    let mut files = vec![here.join(".claude/settings.local.json"), here.join(".claude/settings.json")];
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    files.extend(
        folder.or_else(|| Some(std::env::home_dir()?.join(".claude"))).map(|folder| folder.join("settings.json")),
    );
    files
}

fn base_url_in(file: &Path) -> Option<String> {
    let settings = Json::parse(&read_text(file, MAX_BYTES).ok()?)?;
    Some(settings.get("env")?.get("ANTHROPIC_BASE_URL")?.as_str()?.to_owned())
}
