//! The answers that `seamline annotate` stored, by the digest of what the model was shown.

use std::collections::HashMap;
use std::sync::Arc;

use seamline_core::record::Body;
use seamline_evidence::log::VerifiedLine;

use super::EpisodeIndex;
use crate::episode::{Annotation, Episode, RecordRef, Source, StoredAnswer, microseconds};

/// The answers in one stream.
#[derive(Default)]
pub(super) struct StreamAnswers {
    by_digest: HashMap<String, Vec<(RecordRef, StoredAnswer)>>,
    /// An annotation can support a pass, so it counts only once a seal has followed it.
    unsealed: Vec<(String, RecordRef, StoredAnswer)>,
}

impl EpisodeIndex {
    /// Every answer, usable or not, that a model gave when it was shown what has this digest. The earliest is first.
    pub fn answers_to(&self, digest: &str) -> Vec<&(RecordRef, StoredAnswer)> {
        let mut answers = Vec::new();
        for (index, stream) in self.streams.iter().enumerate() {
            if let Some(found) = stream.answers.by_digest.get(digest)
                && !self.survey.copies.contains(&index)
            {
                answers.extend(found);
            }
        }
        answers
    }

    /// The usable annotations of all the replies in `episode`.
    pub(super) fn annotations_for(&self, episode: &Episode) -> Vec<Annotation> {
        let mut annotations: Vec<Annotation> = Vec::new();
        if self.streams.iter().all(|stream| stream.answers.by_digest.is_empty()) {
            return annotations;
        }
        for reply in &episode.outputs {
            let (digest, turn) = (episode.shown_for(reply).digest(), reply.at.turn);
            if annotations.iter().any(|known| known.digest == digest && known.at.turn == turn) {
                continue;
            }
            for (at, answer) in self.answers_to(&digest) {
                // The quotes are checked again here, so that the judge takes no writer's word for them.
                if let Some(claims) = &answer.claims
                    && claims.iter().all(|claim| reply.has_quote(&claim.quote))
                {
                    annotations.push(Annotation {
                        at: RecordRef { turn, ..at.clone() },
                        model: answer.model.clone(),
                        claims: claims.clone(),
                        digest: digest.clone(),
                    });
                }
            }
        }
        annotations
    }
}

impl StreamAnswers {
    /// Takes the next record of a stream that holds annotations. A record that is no answer leaves its reply unread.
    pub(super) fn take(&mut self, source: &Arc<Source>, line: &VerifiedLine<'_>) {
        let record = &line.envelope;
        match &*record.kind {
            "probe" => {
                if let Ok(Body::Probe(probe)) = Body::parse(&record.kind, line.text)
                    && let Some(result) = probe.result
                    && let Ok(answer) = serde_json::from_str(result.get())
                {
                    if let Some(hints) = &record.hints {
                        source.mask_view.learn(hints);
                    }
                    let time = microseconds(&record.time);
                    let at = RecordRef { source: source.clone(), seq: record.seq, time, turn: 0 };
                    self.unsealed.push((probe.digest.to_string(), at, answer));
                }
            }
            "seal" => {
                for (digest, at, answer) in self.unsealed.drain(..) {
                    self.by_digest.entry(digest).or_default().push((at, answer));
                }
            }
            _ => {}
        }
    }
}
