//! `seamline up`: runs every relay and observer of a mesh file.

use std::path::PathBuf;

use anyhow::ensure;
use seamline::Exit;
use seamline::output::say;
use seamline_evidence::settings::Settings;
use seamline_platform::signals::interruption;
use seamline_recorder::ValidatedConfig;
use seamline_runner::{Listening, Mesh};

use super::serve::Workers;

/// Run every relay and observer of a mesh, in one process
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline up -c seamline.yaml --catalog catalog.yaml")]
pub(super) struct Args {
    /// The mesh file. It is reloaded when it changes
    #[arg(short, long, value_name = "FILE", default_value = "seamline.yaml")]
    config: PathBuf,
    /// The catalog to take scenarios from and judge by, instead of the file's
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The evidence folder, instead of the file's
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// Let listeners bind addresses that other hosts can reach
    #[arg(long)]
    allow_remote: bool,
    /// If there is no control token, make one beside the keys
    #[arg(long)]
    make_token: bool,
    #[command(flatten)]
    workers: Workers,
}

impl Args {
    pub(super) fn run(self, _: &Settings) -> anyhow::Result<Exit> {
        let here = std::env::current_dir()?;
        let load = || {
            ValidatedConfig::load(&self.config, |config| {
                config.allow_remote |= self.allow_remote;
                if let Some(catalog) = &self.catalog {
                    config.catalog = Some(here.join(catalog));
                }
                if let Some(folder) = &self.evidence {
                    config.evidence = here.join(folder);
                }
            })
        };
        let validated = load()?;
        for warning in &validated.warnings {
            say(warning);
        }
        if self.make_token {
            validated.settings.make_control_token()?;
        }
        let file = self.config.display();
        let config = &validated.config;
        ensure!(config.addresses().next().is_some(), "{file}: nothing listens; add `relays` or `control`");
        if config.control.is_none() && !config.state.is_empty() {
            say(
                "without `control` nothing begins an episode, so the state is read at intervals, and only its losses are judged",
            );
        }

        self.workers.block_on(async {
            let interrupted = interruption()?;
            let mesh = Mesh::start(validated).await?;
            mesh.read_state_at_intervals().await;
            mesh.keep_evidence_in_bounds();
            for Listening { name, origin, .. } in mesh.listening().await {
                say(format_args!("{name}: listening on {origin}"));
            }
            tokio::select! {
                () = interrupted => {}
                never = mesh.follow(load) => match never {},
            }
            mesh.stop().await?;
            Ok(Exit::Passed)
        })
    }
}
