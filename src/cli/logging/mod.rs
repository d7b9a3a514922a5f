//! Diagnostics on standard error: the flags that control them, and the `tracing` subscriber that shows them.
//!
//! An event passes the filter, becomes a masked line, and is handed to the writer's thread. Nothing but the
//! filter is set up until the first line is logged. `docs/logging.md` is the user's side of this.

mod filter;
mod line;
mod writer;

use std::sync::OnceLock;

use clap::{Arg, ArgAction, ArgMatches, Command};
use seamline_evidence::settings::Settings;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use self::line::{Line, Style};
pub use self::writer::flush;

const VERBOSE: &str = "verbose";
const FORMAT: &str = "log-format";
/// The crates whose events any client can cause. Those events never wait for standard error, not even briefly.
const TRAFFIC_TARGETS: [&str; 2] = ["seamline_platform", "seamline_proxies"];

static STYLE: OnceLock<Style> = OnceLock::new();

/// Adds the logging flags to `program`, for all of its commands.
pub fn with_flags(program: Command) -> Command {
    // `--verbose` is only an alias, since every long flag is also read from a variable, and a count cannot be.
    let verbose = Arg::new(VERBOSE)
        .short('v')
        .alias("verbose")
        .action(ArgAction::Count)
        .help("Log more: -v for info, -vv for debug. SEAMLINE_LOG sets a level for each target");
    let format = Arg::new(FORMAT)
        .long("log-format")
        .value_name("FORMAT")
        .value_parser(["text", "json"])
        .ignore_case(true)
        .default_value("text")
        .help("The form of the lines on standard error");
    program.args([verbose, format].map(|flag| flag.global(true).help_heading("Logging")))
}

/// Shows events from here on, as the flags in `matches` ask. It fails if `SEAMLINE_LOG` cannot be read.
pub(crate) fn start(matches: &ArgMatches, settings: &Settings) -> anyhow::Result<()> {
    let variable = settings.get(filter::VARIABLE).unwrap_or_default();
    let filter = filter::parse(&variable, matches.get_count(VERBOSE))?;
    let wants_json = matches.get_one::<String>(FORMAT).is_some_and(|format| format.eq_ignore_ascii_case("json"));
    let style = if wants_json {
        Style::Json
    } else if filter.is_verbose() {
        Style::Detailed
    } else {
        Style::Plain
    };
    STYLE.get_or_init(|| style);

    let only_ours = filter_fn(|metadata| filter::is_own_target(metadata.target()));
    let subscriber = tracing_subscriber::registry().with(ToStandardError(style)).with(only_ours).with(filter.targets);
    tracing::subscriber::set_global_default(subscriber)?;

    for target in filter.foreign_targets {
        tracing::warn!("{} names `{target}`, but only targets that start with `seamline` are logged", filter::VARIABLE);
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    Ok(())
}

/// Whether standard error is to hold nothing but JSON lines.
pub(crate) fn is_json() -> bool {
    STYLE.get() == Some(&Style::Json)
}

/// Writes a command's own message as a JSON line. The filter does not apply, as the message is shown in text too.
pub(crate) fn write_as_json(message: &str) {
    let level = match message.split_once(':') {
        Some(("error", _)) => Level::ERROR,
        Some(("warning", _)) => Level::WARN,
        _ => Level::INFO,
    };
    writer::send(Line::new(level, "seamline", message).render(Style::Json));
    writer::keep_order();
}

/// The layer that writes each event that passes the filter.
struct ToStandardError(Style);

impl<S: Subscriber> Layer<S> for ToStandardError {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        writer::send(Line::of(event).render(self.0));
        let target = event.metadata().target();
        if !TRAFFIC_TARGETS.iter().any(|traffic| target.starts_with(traffic)) {
            writer::keep_order();
        }
    }
}
