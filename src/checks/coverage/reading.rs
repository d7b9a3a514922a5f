//! What an episode's calls show to have been read.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::ToolName;
use seamline_core::json::{Json, Path};
use seamline_core::record::{Outcome, word};
use seamline_judge::episode::{Call, Episode};

use super::Survey;
use crate::lookup::{is_blank, tells_of_absence};

/// Members by which a listing says that it has more.
const MORE: [&str; 7] =
    ["nextCursor", "next_cursor", "nextPageToken", "next_page_token", "has_more", "hasMore", "truncated"];

/// What an agent should read, and how to recognise its reads among its calls.
pub(super) struct Reading {
    /// What it should read.
    pub span: Span,
    /// The tool that reads.
    pub tool: ToolName,
    /// Where that tool's arguments name what is read.
    pub key: Path,
}

/// Where the keys that a task spans come from.
pub(super) enum Span {
    /// The user gave them.
    Given(Vec<String>),
    /// They are at this path in the results of this tool.
    Listed(ToolName, Path),
}

impl Reading {
    /// What `episode` read, and what it failed to read.
    pub(super) fn survey(&self, episode: &Episode) -> Survey {
        let mut survey = self.span.survey(episode);
        if let Some(reason) = episode.blind_spot() {
            survey.undetermined = reason.to_owned();
        }
        let mut reads = BTreeMap::<String, Vec<&Call>>::new();
        for call in calls_of(episode, &self.tool) {
            match call.args().map(|args| keys(&self.key, args)).filter(|keys| !keys.is_empty()) {
                Some(keys) => {
                    for key in keys {
                        reads.entry(key).or_default().push(call);
                    }
                }
                None => survey.unmatched.push(format!("{call}, which has nothing at {}", self.key)),
            }
        }
        let mut unclaimed: BTreeSet<_> = reads.keys().collect();
        for key in survey.expected.clone() {
            // A bare name stands for any path that ends with it.
            let by_name =
                || reads.iter().filter(|(path, _)| path.strip_suffix(&key).is_some_and(|folder| folder.ends_with('/')));
            let candidates: Vec<_> = reads.get_key_value(&key).map_or_else(|| by_name().collect(), |exact| vec![exact]);
            for (path, _) in &candidates {
                unclaimed.remove(path);
            }
            match candidates[..] {
                [] => {}
                [(_, calls)] => self.settle(key, calls, &mut survey),
                _ => {
                    survey.ambiguous.insert(key, candidates.into_iter().map(|(path, _)| path.clone()).collect());
                }
            }
        }
        survey.unmatched.extend(unclaimed.into_iter().cloned());
        survey
    }

    /// Records `key` as found if any of the `calls` that asked for it got content. Otherwise the last call says why not.
    fn settle(&self, key: String, calls: &[&Call], survey: &mut Survey) {
        let received = |call: &Call| call.received().map(|result| result.content().clone());
        let got_content = |call: &&Call| {
            call.seen == Outcome::Ok
                && call.outcome == Outcome::Ok
                && !received(call).is_some_and(|content| is_blank(&content))
        };
        if calls.iter().any(got_content) {
            survey.found.push(key);
            return;
        }
        let Some(last) = calls.last() else { return };
        let why = match last.seen {
            Outcome::Ok => "the answer was empty".to_owned(),
            seen => received(last).as_ref().map_or_else(|| word(seen), Json::brief),
        };
        let gaps = match self.span {
            _ if last.was_denied() || last.refused.is_some() => &mut survey.unauthorized,
            // "Not found" means "gone" only if a listing showed that the key once existed.
            Span::Listed(..) if tells_of_absence(&why) => &mut survey.gone,
            _ => &mut survey.unreadable,
        };
        gaps.insert(key, why);
    }
}

impl Span {
    /// A survey that has the expected keys, and nothing yet of what was read.
    fn survey(&self, episode: &Episode) -> Survey {
        let (tool, path) = match self {
            Self::Listed(tool, path) => (tool, path),
            Self::Given(keys) => {
                let mask_view = episode.sources.first().map(|source| source.mask_view.clone()).unwrap_or_default();
                let expected: Vec<_> = keys.iter().map(|key| mask_view.text(key)).collect();
                let is_lost = !mask_view.has_key() && expected != *keys;
                let undetermined = if is_lost { "some keys are masked, and the mask key is not at hand" } else { "" };
                return Survey { expected, undetermined: undetermined.into(), ..Survey::default() };
            }
        };
        let listings = || calls_of(episode, tool).filter(|call| call.outcome == Outcome::Ok);
        let pages: Vec<_> = listings().filter_map(|call| Some(call.result.as_ref()?.content().clone())).collect();
        let mut survey =
            Survey { expected: pages.iter().flat_map(|page| keys(path, page)).collect(), ..Survey::default() };
        let is_set = |value: &Json| ![Json::Null, Json::Bool(false), "".into()].contains(value);
        if let Some(member) =
            pages.last().and_then(|page| MORE.into_iter().find(|name| page.get(name).is_some_and(is_set)))
        {
            survey.truncated = format!("the last page that `{tool}` gave has `{member}`");
        }
        if listings().any(|call| call.result_lost) {
            survey.undetermined = format!("an answer of `{tool}` was too large to record");
        } else if survey.expected.is_empty() {
            survey.undetermined = format!("no answer of `{tool}` has anything at {path}");
        }
        survey
    }
}

fn calls_of<'a>(episode: &'a Episode, tool: &'a ToolName) -> impl Iterator<Item = &'a Call> {
    episode.observed_in_full().filter(|call| tool.names(&call.at.source.name, &call.tool))
}

fn keys(path: &Path, value: &Json) -> Vec<String> {
    path.select(value).into_iter().flat_map(Json::leaves).filter(|key| **key != Json::Null).map(Json::to_text).collect()
}
