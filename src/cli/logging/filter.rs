//! Decides which events are shown, from `-v` and `SEAMLINE_LOG`.

use anyhow::bail;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;

pub(super) const VARIABLE: &str = "SEAMLINE_LOG";

/// The levels that were asked for.
pub(super) struct Filter {
    pub targets: Targets,
    /// Targets that were asked for and are never shown, so that the user can be told.
    pub foreign_targets: Vec<String>,
}

impl Filter {
    /// Whether anything below a warning is shown.
    pub(super) fn is_verbose(&self) -> bool {
        let mut levels = self.targets.iter().map(|(_, level)| level).chain(self.targets.default_level());
        levels.any(|level| level > LevelFilter::WARN)
    }
}

/// Reads a list such as `info,seamline_proxies=debug`. `verbosity` counts the `-v` flags, which outrank a bare level.
///
/// The parser of `Targets` is not used, since it would take a misspelt level for the name of a target.
pub(super) fn parse(variable: &str, verbosity: u8) -> anyhow::Result<Filter> {
    let mut targets = Targets::new();
    let mut foreign_targets = Vec::new();
    let mut default_level = LevelFilter::WARN;
    for directive in variable.split(',').map(str::trim).filter(|directive| !directive.is_empty()) {
        let Some((target, level)) = directive.split_once('=') else {
            default_level = parse_level(directive)?;
            continue;
        };
        let target = target.trim();
        let level = parse_level(level.trim())?;
        if is_own_target(target) {
            targets = targets.with_target(target.replace('-', "_"), level);
        } else if level != LevelFilter::OFF {
            foreign_targets.push(target.to_owned());
        }
    }
    match verbosity {
        0 => {}
        1 => default_level = LevelFilter::INFO,
        _ => default_level = LevelFilter::DEBUG,
    }
    Ok(Filter { targets: targets.with_default(default_level), foreign_targets })
}

/// Whether an event comes from one of Seamline's crates. The events of a dependency can hold headers and bodies.
pub(super) fn is_own_target(target: &str) -> bool {
    target.starts_with("seamline")
}

fn parse_level(word: &str) -> anyhow::Result<LevelFilter> {
    Ok(match word.to_ascii_lowercase().as_str() {
        "off" => LevelFilter::OFF,
        "error" => LevelFilter::ERROR,
        "warn" | "warning" => LevelFilter::WARN,
        "info" => LevelFilter::INFO,
        "debug" => LevelFilter::DEBUG,
        "trace" => LevelFilter::TRACE,
        _ => bail!(
            "{VARIABLE}: `{word}` is not a level; write off, error, warn, info, debug or trace, \
             or a list like warn,seamline_proxies=debug"
        ),
    })
}
