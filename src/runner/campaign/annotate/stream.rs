//! Writes the model's answers to a stream of their own.

use std::path::Path;
use std::sync::Arc;

use seamline_core::json::Json;
use seamline_core::record::{Body, Origin, Probe};
use seamline_evidence::log::{Durability, Log, Source, WriteError, Writer};
use seamline_judge::episode::{ANNOTATION_SOURCE, StoredAnswer};
use seamline_recorder::ValidatedConfig;

/// These fields are masked when they come here. Masking them again would escape their pseudonyms, and then a quote
/// would no longer occur in its reply.
const MASKED_ALREADY: [&[&str]; 2] = [&["result", "claims"], &["result", "unusable"]];

/// A stream that is opened by the first answer, so that a command with nothing to add leaves the folder as it was.
pub(super) struct AnswerStream {
    log: Log,
    writer: Option<Writer>,
}

impl AnswerStream {
    pub(super) fn new(folder: &Path, validated: &ValidatedConfig) -> Result<Self, seamline_recorder::Error> {
        let log = Log {
            folder: folder.to_owned(),
            masker: Arc::new(validated.masker_keeping(&MASKED_ALREADY)?),
            signer: Arc::new(validated.settings.writing_keys()?.1),
            durability: Durability::Written,
            segment_bytes: Log::SEGMENT_BYTES,
        };
        Ok(Self { log, writer: None })
    }

    /// The name of `model` as the stream holds it.
    pub(crate) fn stored_name(&self, model: &str) -> String {
        self.log.masker.mask_view().value(&["result", "model"], &Json::from(model)).to_text()
    }

    /// Seals and writes `answer` at once, so that it outlives whatever happens to the next question.
    pub(super) fn append(&mut self, digest: &str, answer: &StoredAnswer) -> Result<(), WriteError> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unopened => unopened.insert(self.log.open(&Source::fixed(ANNOTATION_SOURCE, Origin::Runner))?),
        };
        let result = serde_json::value::to_raw_value(answer).expect("its keys are strings");
        let probe = Probe { digest: digest.into(), result: Some(&result), error: None };
        writer.append(&self.log.masker.mask(&Body::Probe(probe).into()));
        writer.seal();
        writer.flush()
    }

    pub(super) fn close(self) -> Result<(), WriteError> {
        self.writer.map_or(Ok(()), Writer::close)
    }
}
