//! `seamline completions`: prints a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;
use seamline::Exit;
use seamline::output::print;
use seamline_evidence::settings::Settings;

use super::Command;

/// Print the script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:
  seamline completions bash > ~/.local/share/bash-completion/completions/seamline
  seamline completions fish > ~/.config/fish/completions/seamline.fish")]
pub(super) struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut seamline::logging::with_flags(Command::command()),
            "seamline",
            &mut script,
        );
        print(String::from_utf8(script)?)?;
        Ok(Exit::Passed)
    }
}
