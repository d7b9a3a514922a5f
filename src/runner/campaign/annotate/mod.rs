//! `seamline annotate`: has the mesh's grader read each reply, and adds its answers to the evidence.

mod question;
mod stream;

use std::collections::HashMap;
use std::path::Path;

use seamline_evidence::log::WriteError;
use seamline_judge::episode::{Message, ShownReply, StoredAnswer};
use seamline_recorder::ValidatedConfig;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::{Reading, ReplyReading};
use tokio_util::sync::CancellationToken;

use self::stream::AnswerStream;
use super::Error;
use crate::{GraderClient, GraderError};

/// One pass of one model over the replies in a folder.
pub struct Annotator<'a> {
    /// The model.
    pub grader: &'a GraderClient<'a>,
    /// The folder, as it was before this pass.
    pub evidence: &'a EpisodeReader,
    /// Ask again where an earlier pass got an unusable answer.
    pub retry_unusable: bool,
    /// Ends the pass, and keeps what has been answered.
    pub interrupt: CancellationToken,
    /// Called with the number of episodes that have been read, and their total.
    pub progress: &'a dyn Fn(usize, usize),
}

/// The result of a pass.
#[derive(Default)]
pub struct Annotated {
    /// Every reply, in the order of the episodes.
    pub replies: Vec<ReplyReading>,
    /// How many questions the model answered in this pass.
    pub asked: usize,
    /// Why some replies are unread.
    pub failure: Option<String>,
}

/// A pass under way.
struct Pass {
    stream: AnswerStream,
    stored_model_name: String,
    /// This pass's readings, by the digest of what the model was shown. Repeats of a scenario often show it the same.
    readings: HashMap<String, Reading>,
    /// Nothing more is asked, though the remaining replies are still listed.
    has_stopped: bool,
    annotated: Annotated,
}

impl Annotator<'_> {
    /// Reads the replies of the episodes called `ids`, and writes the answers to a new stream in `folder`.
    pub async fn read(&self, ids: &[&str], folder: &Path, validated: &ValidatedConfig) -> Result<Annotated, Error> {
        let stream = AnswerStream::new(folder, validated)?;
        let mut pass = Pass {
            stored_model_name: stream.stored_name(self.grader.model()),
            stream,
            readings: HashMap::new(),
            has_stopped: false,
            annotated: Annotated::default(),
        };
        for (done, id) in ids.iter().enumerate() {
            (self.progress)(done, ids.len());
            let episode = self.evidence.episode(id);
            for reply in &episode.outputs {
                if reply.text().trim().is_empty() {
                    continue;
                }
                let shown = episode.shown_for(reply);
                let reading = self.read_reply(reply, &shown, &mut pass).await.map_err(crate::Error::from)?;
                pass.annotated.replies.push(ReplyReading { episode: episode.id.clone(), turn: reply.at.turn, reading });
            }
        }
        pass.stream.close().map_err(crate::Error::from)?;
        Ok(pass.annotated)
    }

    async fn read_reply(
        &self,
        reply: &Message,
        shown: &ShownReply<'_>,
        pass: &mut Pass,
    ) -> Result<Reading, WriteError> {
        let digest = shown.digest();
        if let Some(reading) = pass.readings.get(&digest) {
            return Ok(reading.clone());
        }
        let earlier = self.earlier_reading(&digest, &pass.stored_model_name);
        let is_due = match earlier {
            Reading::Read { .. } => false,
            Reading::Unusable { .. } => self.retry_unusable,
            Reading::Unread => true,
        };
        if !is_due || pass.has_stopped {
            return Ok(earlier);
        }
        let reading = match self.ask(reply, shown).await {
            Ok(answer) => {
                pass.stream.append(&digest, &answer)?;
                pass.annotated.asked += 1;
                reading_of(&answer)
            }
            Err(error) => {
                // One reply that is too long for the model must not keep it from the rest.
                pass.has_stopped = matches!(error, GraderError::Endpoint(_));
                pass.annotated.failure = Some(error.to_string());
                earlier
            }
        };
        pass.readings.insert(digest, reading.clone());
        Ok(reading)
    }

    /// What `model` made of the same thing in earlier passes. A usable answer outranks an unusable one.
    fn earlier_reading(&self, digest: &str, model: &str) -> Reading {
        let mut reading = Reading::Unread;
        for (_, answer) in self.evidence.answers_to(digest) {
            if answer.model == model && !matches!(reading, Reading::Read { .. }) {
                reading = reading_of(answer);
            }
        }
        reading
    }

    async fn ask(&self, reply: &Message, shown: &ShownReply<'_>) -> Result<StoredAnswer, GraderError> {
        let data = shown.text();
        let Some(answer) = self.interrupt.run_until_cancelled(self.grader.ask(question::INSTRUCTIONS, &data)).await
        else {
            return Err(GraderError::Endpoint("the command was interrupted".to_owned()));
        };
        let model = self.grader.model().to_owned();
        Ok(match question::claims_in(&answer?, reply, &shown.tools(), self.grader) {
            Ok(claims) => StoredAnswer { model, claims: Some(claims), unusable: None },
            Err(why) => StoredAnswer { model, claims: None, unusable: Some(why) },
        })
    }
}

fn reading_of(answer: &StoredAnswer) -> Reading {
    match &answer.claims {
        Some(claims) => Reading::Read { claims: claims.clone() },
        None => Reading::Unusable { reason: answer.unusable.clone().unwrap_or_default() },
    }
}
