//! Tells what an evidence folder already has from earlier imports.

use std::collections::HashMap;
use std::path::Path;

use seamline_core::chat::Step;
use seamline_core::record::{Body, Origin, word};
use seamline_core::session::Event;
use sha2::{Digest, Sha256};

use crate::log::{ReadError, Stream};
use crate::mask::Masker;

/// The masked ids of the imported episodes. One that came from an agent's log has the digest of its content.
#[derive(Default)]
pub(super) struct Present(HashMap<String, Option<String>>);

/// Digests the content of a session, by which it is known when it is imported again.
#[derive(Default)]
pub(super) struct Content(Sha256);

impl Present {
    pub(super) fn in_folder(folder: &Path) -> Result<Self, ReadError> {
        let mut present = Self::default();
        for stream in Stream::all_in(folder)? {
            stream.read(|line| {
                let entry = line.record.entry;
                let Some(id) = entry.episode.filter(|_| line.record.origin == Origin::Agent) else { return };
                match entry.body {
                    Body::Begin(_) => drop(present.0.entry(id.into()).or_default()),
                    Body::End(end) => drop(present.0.insert(id.into(), end.digest.map(Into::into))),
                    _ => {}
                }
            })?;
        }
        Ok(present)
    }

    pub(super) fn has(&self, id: &str, masker: &Masker) -> bool {
        self.0.contains_key(&*masker.text(id))
    }

    pub(super) fn add(&mut self, id: &str, digest: Option<String>, masker: &Masker) {
        self.0.insert(masker.text(id).into_owned(), digest);
    }

    /// The id to give a session, or `None` if it is present as it stands. Evidence is never changed, so a session that
    /// has gone on since is a new episode: `ID+2`, then `ID+3`.
    pub(super) fn free_id(&self, id: &str, digest: &str, masker: &Masker) -> Option<String> {
        let mut candidate = id.to_owned();
        let mut version = 1;
        while let Some(known) = self.0.get(&*masker.text(&candidate)) {
            if known.as_deref() == Some(digest) {
                return None;
            }
            version += 1;
            candidate = format!("{id}+{version}");
        }
        Some(candidate)
    }
}

impl Content {
    pub(super) fn add(&mut self, event: &Event) {
        let (head, content) = match event {
            Event::Step(Step::Call(call)) | Event::Outer(call) => (call.tool.clone(), call.args.captured()),
            Event::Step(Step::Result { outcome, content, .. }) => (word(outcome), Some(content)),
            Event::Step(step) => (String::new(), step.content()),
            Event::Skip(skip) if skip.may_hide_calls => (skip.what.clone(), None),
            Event::Skip(_) => return,
        };
        self.0.update(serde_json::to_vec(&(head, content)).expect("keys are strings and numbers are valid"));
    }

    /// The digest is keyed, so that it cannot confirm a guess at what was masked.
    pub(super) fn digest(self, masker: &Masker) -> String {
        masker.key().digest(&self.0.finalize())
    }
}
