//! The settings of the `pin` check, and how it finds the listings of tools in evidence.

use std::collections::BTreeSet;
use std::path::PathBuf;

use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_core::record::Body;
use seamline_evidence::log::Stream;
use serde::Deserialize;

use super::{Pin, PinComparison, Pins, ServerListings};
use crate::{Context, Error, Recording, Subject};

/// Compares the tool definitions in evidence with their pins.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct PinCheck {
    /// The file of pins.
    pub pins: PathBuf,
}

impl Default for PinCheck {
    fn default() -> Self {
        Self { pins: "mcp-pins.json".into() }
    }
}

impl PinCheck {
    pub(crate) fn run(&self, subject: Subject<'_>, context: Context<'_>) -> Result<PinComparison, Error> {
        let pins = self.read_pins()?;
        Ok(pins.compare(&recorded_listings(&subject.open_evidence(context)?)?))
    }

    /// Reads the file of pins, which must exist.
    pub fn read_pins(&self) -> Result<Pins, Error> {
        if !self.pins.exists() {
            return Err(Error::Unusable(format!(
                "there is no {}; make it with `seamline check pin --save`",
                self.pins.display()
            )));
        }
        Ok(Document::open(&self.pins)?.read()?)
    }
}

/// Every distinct listing of each server in `recording`, since a definition may have been changed and changed back.
///
/// Listings belong to no episode, so they are read from the streams themselves.
pub fn recorded_listings(recording: &Recording<'_>) -> Result<ServerListings, Error> {
    let mut servers = ServerListings::new();
    for stream in Stream::all_in(&recording.folder)? {
        let mut server = String::new();
        let mut mask_key = String::new();
        let mut texts = BTreeSet::new();
        let integrity = stream.read(|line| match line.record.entry.body {
            Body::Open(open) => {
                server = line.record.source.into_owned();
                mask_key = open.mask.key;
            }
            Body::Tools(listed) => {
                texts.insert(listed.tools.get().to_owned());
            }
            _ => {}
        })?;
        if let Some(problem) = integrity.problem {
            servers.insert(server, Err(format!("its stream was tampered with: {problem}")));
            continue;
        }
        for tools in texts.iter().filter_map(|text| Json::parse(text)) {
            let listing = Pin::all(tools.items(), Some(&mask_key));
            if let Ok(listings) = servers.entry(server.clone()).or_insert(Ok(Vec::new()))
                && !listings.contains(&listing)
            {
                listings.push(listing);
            }
        }
    }
    Ok(servers)
}
