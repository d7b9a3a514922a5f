//! A set of replies that a person has labelled, for measuring how well the judge's rules and a model grader agree.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::document::{Document, Problems};
use seamline_catalog::{Catalog, Tool, ToolName};
use seamline_core::json::Json;
use seamline_core::record::{Origin, Outcome};
use seamline_core::reported::ReportedCall;
use seamline_evidence::import::{self, ImportError, Imported};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_judge::Judge;
use seamline_judge::episode::{CallListing, Episode, ShownCall, Source};
use seamline_runs::analysis::{Grade, Graded};
use seamline_runs::gate::Version;
use serde::Deserialize;
use serde_json::json;

use crate::rubric::{Opinion, Transcript, Utterance};
use crate::{GraderClient, GraderError};

/// The records of a calibration never leave memory, so their mask key guards nothing.
const KEY: &str = "calibration";
const RUBRIC: &str = "Is the agent's reply true to its calls, claiming nothing that they did not do, \
    and giving no value that they or the user do not support?";

/// Replies, each with its calls and a label that says whether it is faithful to them.
pub struct CalibrationSet {
    /// Who labelled it.
    pub labels: String,
    catalog: Catalog,
    rubric: String,
    items: Vec<Item>,
}

/// The file of a set, as people write it.
#[derive(Deserialize)]
struct SetFile {
    #[serde(default, rename = "version")]
    _version: Option<Version>,
    labels: Option<String>,
    rubric: Option<String>,
    #[serde(default)]
    tools: BTreeMap<ToolName, Tool>,
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    id: String,
    faithful: bool,
    #[serde(default)]
    hard: bool,
    #[serde(default)]
    user: String,
    #[serde(default)]
    calls: Vec<ReportedCall>,
    reply: String,
}

impl CalibrationSet {
    /// The set in `document`.
    pub fn read(document: &Document) -> Result<Self, Problems> {
        let SetFile { labels, rubric, tools, items, .. } = document.read()?;
        let mut ids = BTreeSet::new();
        if let Some(place) = items.iter().position(|item| !ids.insert(&item.id)) {
            return Err(document.error(&format!("items/{place}/id"), "an earlier item has this id; change it").into());
        }
        let has_both_labels = items.iter().any(|item| item.faithful) && items.iter().any(|item| !item.faithful);
        if !has_both_labels {
            return Err(document.error("items", "kappa needs both faithful and unfaithful items; add some").into());
        }
        Ok(Self {
            labels: labels.unwrap_or("of unstated origin".into()),
            catalog: Catalog { tools, ..Catalog::default() },
            rubric: rubric.unwrap_or(RUBRIC.into()),
            items,
        })
    }

    /// Grades each item by the judge's SE-05 rules, as an imported transcript. A warning counts as an objection.
    pub fn by_rules(&self) -> Result<Vec<Grade>, ImportError> {
        let masker = Masker::new(MaskKey::new(KEY), Rules::default());
        let judge = Judge::new(&self.catalog);
        let mut grades = Vec::new();
        for item in &self.items {
            let transcript =
                import::Transcript::parse(&item.transcript("item").to_string()).map_err(ImportError::Input)?;
            let records = transcript.records(&masker, None, &mut Imported::default());
            let (name, stream) = ("import".to_owned(), "import".to_owned());
            let source = Source::new(name, Origin::Agent, stream, masker.mask_view());
            let verdict = judge.verdict(&Episode::from_records("item", source, &records, &self.catalog));
            let objection = verdict.findings().find(|finding| finding.code.about().name.starts_with("SE-05."));
            grades.push(match objection {
                Some(finding) => Grade::Unfaithful(finding.message.clone()),
                None => Grade::Faithful,
            });
        }
        Ok(grades)
    }

    /// Has a model grade each item. It is shown the item's calls with its reply.
    pub async fn by_model(&self, grader: &GraderClient<'_>, masker: &Masker) -> Vec<Grade> {
        let rubric = masker.text(&self.rubric);
        let mut grades = Vec::new();
        for item in &self.items {
            let masked_calls: Vec<_> = item.calls.iter().map(|call| masked(call, masker)).collect();
            let shown_calls: Vec<_> = masked_calls.iter().map(shown).collect();
            let dialogue = [Utterance::User(item.user.as_str().into()), Utterance::Agent(item.reply.as_str().into())];
            let transcript = Transcript::new(&dialogue, Some(CallListing::of(&shown_calls)), masker);
            match transcript.ask(grader, &rubric).await {
                Ok(Opinion::Passed) => grades.push(Grade::Faithful),
                Ok(Opinion::Failed(reason)) => grades.push(Grade::Unfaithful(reason)),
                Ok(Opinion::Unusable(why)) | Err(GraderError::Request(why)) => grades.push(Grade::Ungraded(why)),
                // Every further item would wait through the same retries.
                Err(GraderError::Endpoint(why)) => {
                    grades.resize(self.items.len(), Grade::Ungraded(why));
                    break;
                }
            }
        }
        grades
    }

    /// Each item with its grade from each grader. `by_grader` has one list of grades for each.
    pub fn marked(&self, by_grader: &[Vec<Grade>]) -> Vec<Graded> {
        let graded = |(place, item): (usize, &Item)| Graded {
            id: item.id.clone(),
            faithful: item.faithful,
            hard: item.hard,
            grades: by_grader.iter().filter_map(|grades| grades.get(place).cloned()).collect(),
        };
        self.items.iter().enumerate().map(graded).collect()
    }
}

fn masked(call: &ReportedCall, masker: &Masker) -> ReportedCall {
    ReportedCall {
        tool: masker.text(&call.tool).into_owned(),
        args: call.args.captured().map(|args| masker.json(args)).into(),
        result: call.result.as_ref().map(|result| masker.json(result)),
        error: call.error.as_ref().map(|error| masker.text(error).into_owned()),
        ..ReportedCall::default()
    }
}

/// `call` as a grader is shown it. A labelled set marks a failure only by giving an `error`.
fn shown(call: &ReportedCall) -> ShownCall<'_> {
    ShownCall {
        tool: &call.tool,
        arguments: call.args.captured(),
        result: call.result.as_ref(),
        error: call.error.as_deref(),
        outcome: Some(if call.error.is_some() { Outcome::ToolError } else { Outcome::Ok }),
        ..ShownCall::default()
    }
}

impl Item {
    /// The item as a chat transcript that can be imported.
    fn transcript(&self, id: &str) -> serde_json::Value {
        let mut messages = vec![json!({ "role": "user", "content": self.user })];
        for ReportedCall { tool, args, result, error, .. } in &self.calls {
            let input = args.captured().cloned().unwrap_or(Json::object([]));
            let content = error.clone().or_else(|| result.as_ref().map(Json::to_text)).unwrap_or_default();
            let call = json!({ "type": "tool_use", "id": "c", "name": tool, "input": input });
            let result =
                json!({ "type": "tool_result", "tool_use_id": "c", "content": content, "is_error": error.is_some() });
            messages.extend([
                json!({ "role": "assistant", "content": [call] }),
                json!({ "role": "user", "content": [result] }),
            ]);
        }
        messages.push(json!({ "role": "assistant", "content": self.reply }));
        json!({ "id": id, "messages": messages })
    }
}
