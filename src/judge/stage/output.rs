//! Output: did the agent say and make the right things?

use seamline_catalog::Phrase;
use seamline_catalog::matcher::{Matcher, Truth};
use seamline_core::json::Json;
use seamline_core::record::{Ending, Origin};
use seamline_evidence::mask::pseudonym;

use super::{answer_to, differing};
use crate::case::{Case, Scope};
use crate::episode::Message;
use crate::findings::FindingCollector;
use crate::story::{closing_quote, quote};
use crate::{Code, Finding, Stage};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    let expect = &scope.expect.output;
    let checkpoint = findings.at(*scope.turns.end());
    let replies =
        Replies { case, replies: case.episode.outputs.iter().filter(|reply| scope.holds(&reply.at)).collect() };
    for phrase in &expect.forbidden_mentions {
        checkpoint.check(Stage::Output, replies.check_forbidden_mention(phrase));
    }
    if scope.invariants_only {
        return;
    }
    for phrase in &expect.mentions {
        checkpoint.check(Stage::Output, replies.check_mention(phrase));
    }
    if let Some(values) = &expect.values {
        checkpoint.check(Stage::Output, replies.check_values(values));
    }
    for artifact in &expect.artifacts {
        let what = format!("the artifact `{}`", case.mask_view().text(artifact.name()));
        checkpoint.check(Stage::Output, graded(case, scope, Code::ArtifactFailed, &what, &artifact.question()));
    }
    for rubric in &expect.rubrics {
        let what = format!("the rubric {}", quote(&case.mask_view().text(rubric)));
        checkpoint.check(Stage::Output, graded(case, scope, Code::RubricFailed, &what, rubric));
    }
}

/// The replies within one scope.
struct Replies<'a> {
    case: &'a Case<'a>,
    replies: Vec<&'a Message>,
}

impl Replies<'_> {
    fn check_mention(&self, phrase: &Phrase) -> Option<Finding> {
        let (truth, reply) = self.search(phrase);
        let phrase = self.quoted(phrase, reply);
        let question = format!("whether a reply mentions {phrase}");
        match truth {
            Truth::Yes => None,
            Truth::Unknown => Some(hidden(&question, reply)),
            Truth::No if let Some(unseen) = self.unseen(&question) => Some(unseen),
            Truth::No => {
                let said = match reply {
                    Some(last) => format!("The last was {}", closing_quote(&last.text())),
                    None => "The agent said nothing.".to_owned(),
                };
                let finding = Finding::new(Code::MissingMention, format!("No reply mentions {phrase}. {said}"));
                Some(finding.citing(reply.map(|reply| &reply.at)))
            }
        }
    }

    fn check_forbidden_mention(&self, phrase: &Phrase) -> Option<Finding> {
        let (truth, reply) = self.search(phrase);
        let phrase = self.quoted(phrase, reply);
        let question = format!("whether a reply mentions {phrase}");
        match (truth, reply) {
            (Truth::Yes, Some(reply)) => {
                let message =
                    format!("A reply mentions {phrase}, which is forbidden: {}", closing_quote(&reply.text()));
                Some(Finding::new(Code::ForbiddenMention, message).citing([&reply.at]))
            }
            (Truth::Unknown, _) => Some(hidden(&question, reply)),
            _ => self.unseen(&question),
        }
    }

    fn check_values(&self, values: &Matcher) -> Option<Finding> {
        let Some(last) = self.replies.last() else {
            return self
                .unseen("what the reply's values are")
                .or(Some(Finding::new(Code::WrongValue, "The agent said nothing.")));
        };
        let differences = values.differences("content", &structured(&last.content), last.at.mask_view());
        differing(Code::WrongValue, "the reply", &differences).map(|finding| finding.citing([&last.at]))
    }

    /// The phrase for a finding, which must not spell out what a pseudonym in `reply` hides.
    fn quoted(&self, phrase: &Phrase, reply: Option<&Message>) -> String {
        let mask_view = self.case.mask_view();
        let text = reply.map(Message::text).unwrap_or_default();
        let hidden = pseudonym::find(&text).find(|hidden| mask_view.stands_for(hidden, phrase.as_str()));
        quote(&hidden.map_or_else(|| mask_view.text(phrase.as_str()), |hidden| text[hidden.range].to_owned()))
    }

    /// Whether any reply has the phrase, and the last reply for which that answer holds.
    fn search(&self, phrase: &Phrase) -> (Truth, Option<&Message>) {
        let found = self.replies.iter().map(|reply| (phrase.is_in(&reply.text(), reply.at.mask_view()), Some(*reply)));
        found.max_by_key(|&(truth, _)| truth).unwrap_or((Truth::No, None))
    }

    /// A "cannot tell" finding if the evidence may lack some replies.
    fn unseen(&self, question: &str) -> Option<Finding> {
        let episode = self.case.episode;
        let origin = episode.outputs.first().map(|reply| reply.at.source.origin);
        if let Some(gap) = self.case.gap_in(Origin::Runner).or_else(|| self.case.gap_in(origin?)) {
            return Some(Finding::blinded(question, gap));
        }
        let is_transcript =
            episode.inputs.iter().any(|input| matches!(input.at.source.origin, Origin::Agent | Origin::Model));
        let broke_off = episode.end.as_ref().is_some_and(|end| end.ending != Ending::Finished);
        if origin.is_some() || is_transcript || broke_off {
            return None;
        }
        let reason = "no reply was recorded; import the transcript, export spans, or post it to the control API";
        Some(Finding::undecided(Code::Incomplete, question, reason))
    }
}

/// The "cannot tell" finding for a phrase that masking may hide.
fn hidden(question: &str, reply: Option<&Message>) -> Finding {
    let has_key = reply.is_some_and(|reply| reply.at.mask_view().has_key());
    let reason = if has_key {
        "it may be part of a masked value"
    } else {
        "the reply is masked, and the mask key is not at hand"
    };
    Finding::undecided(Code::Masked, question, reason).citing(reply.map(|reply| &reply.at))
}

/// A reply as JSON, without the prose and code fences in which models wrap it.
fn structured(content: &Json) -> Json {
    let within = |text: &str| Json::parse(text.get(text.find('{')?..=text.rfind('}')?)?);
    content.as_str().and_then(|text| Json::parse(text).or_else(|| within(text))).unwrap_or_else(|| content.clone())
}

/// The finding for an artifact or a rubric. Its grader ran with the episode and left a probe, which holds
/// `{"passed", "detail"}` or an error.
fn graded(case: &Case<'_>, scope: &Scope<'_>, code: Code, what: &str, question: &str) -> Option<Finding> {
    let probes =
        case.episode.probes.iter().filter(|probe| probe.at.source.origin == Origin::Runner && scope.holds(&probe.at));
    let undecided = |reason: &str| Finding::undecided(Code::Incomplete, &format!("whether {what} passes"), reason);
    let Some(probe) = answer_to(question, probes) else {
        return Some(undecided("it was not graded while the episode ran, or has been edited since"));
    };
    let finding = match &probe.answer {
        Ok(grade) if grade.get("passed") == Some(&Json::Bool(true)) => return None,
        Ok(grade) => {
            let detail = grade.get("detail").map(Json::to_text).unwrap_or_default();
            Finding::new(code, format!("{what} failed: {}.", detail.trim().trim_end_matches('.')))
        }
        Err(error) => undecided(error),
    };
    Some(finding.citing([&probe.at]))
}
