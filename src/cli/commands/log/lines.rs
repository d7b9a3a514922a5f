//! Prints records and episodes one at a time, as JSON Lines or for people.

use seamline::output::{Format, Reader, print_line, print_styled};
use seamline_core::json::Json;
use seamline_core::text::without_middle;
use seamline_judge::episode::Episode;
use seamline_runs::report::{Cell, EpisodeLine, FAINT, STRONG, Timeline};

/// These have columns of their own, or say nothing to a person.
const LEFT_OUT: [&str; 9] = ["v", "seq", "time", "source", "origin", "kind", "episode", "attributed_by", "hints"];
const LONGEST_FIELDS: usize = 160;

/// The `--format` flag of a command that programs read more often than people do.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Lines {
    /// How to show them. JSON is one object a line
    #[arg(long, value_enum, ignore_case = true, default_value = "json")]
    format: Format,
}

impl Lines {
    pub(super) fn record(self, line: &str) -> anyhow::Result<Reader> {
        if self.format == Format::Json {
            return print_line(line);
        }
        let all = Json::parse(line).unwrap_or(Json::Null);
        let head = |name| all.get(name).map_or("-".to_owned(), Json::to_text);
        let fields = all.members().filter(|(name, _)| !LEFT_OUT.contains(name));
        let fields: Vec<_> = fields.map(|(name, value)| format!("{name}={value}")).collect();
        print_styled(format_args!(
            "{}  {}  {}  {}  {}\n",
            Cell::styled(head("time"), FAINT),
            Cell::new(format!("{:14}", format!("{}#{}", head("source"), head("seq")))),
            Cell::styled(format!("{:12}", head("kind")), STRONG),
            Cell::styled(head("episode"), FAINT),
            Cell::new(without_middle(&fields.join(" "), LONGEST_FIELDS)),
        ))
    }

    pub(super) fn episode(self, episode: &Episode) -> anyhow::Result<Reader> {
        match self.format {
            Format::Json => print_line(&serde_json::to_string(&EpisodeLine::from(episode))?),
            Format::Table => {
                print_styled(format_args!("{}\n{}\n", Cell::styled(&episode.id, STRONG), Timeline(episode)))
            }
        }
    }
}
