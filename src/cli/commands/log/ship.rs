//! `seamline log ship`: copies an evidence folder to a store.

use std::path::PathBuf;

use seamline::Exit;
use seamline::output::{Output, say};
use seamline_evidence::settings::Settings;
use seamline_platform::store::Address;
use seamline_recorder::ship::{Afterwards, Shipment, Shipper};

use super::forget::forget;

/// Copy finished segments to S3-compatible storage. What the store has already is not sent again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamline log ship evidence s3://bucket/prefix")]
pub(super) struct Args {
    /// The evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Such as s3://evidence/nightly
    #[arg(value_name = "URL")]
    to: Address,
    /// Delete each stream that has ended from the folder, once the store has given the same bytes back
    #[arg(long)]
    delete_shipped: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let afterwards = if self.delete_shipped { Afterwards::Delete } else { Afterwards::Keep };
        let mut shipper = Shipper::new(self.folder.clone(), self.to.open(&settings.variables())?);
        let shipment = shipper.ship(afterwards);
        // The note is signed even after an error, since some streams may have been deleted before it.
        if !shipper.deleted().is_empty() && self.folder.exists() {
            forget(&self.folder, settings, |id| shipper.deleted().contains(id))?;
        }
        let shipment = shipment?;
        let Shipment { segments, bytes, whole, live, problems } = &shipment;
        for problem in problems {
            say(problem);
        }
        let deleted = if self.delete_shipped { ", and deleted here" } else { "" };
        let table = format!(
            "segments sent: {segments} ({bytes} bytes)\nstreams whole in {}{deleted}: {whole}\n\
             streams still being written: {live}\n",
            self.to
        );
        self.output.show(&shipment, table)?;
        Ok(Exit::passed_if(problems.is_empty()))
    }
}
