//! `seamline keys`: prints the public key, and makes the keys if there are none.

use seamline::Exit;
use seamline::output::Output;
use seamline_evidence::settings::Settings;
use serde_json::json;

/// Print the public key that verifies evidence. Keys and a control token are made first, if there are none
#[derive(clap::Args)]
#[command(after_help = "Example:
  seamline keys

They are kept in SEAMLINE_CONFIG_DIR, or else in ~/.config/seamline.")]
pub(super) struct Args {
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let (mask, signer) = settings.writing_keys()?;
        settings.make_control_token()?;
        let public = signer.public().to_string();
        let json = json!({ "public_key": public, "mask_key_fingerprint": mask.fingerprint() });
        self.output.show(&json, format_args!("{public}\n"))?;
        Ok(Exit::Passed)
    }
}
