//! Holds the tools of a replay to what they did to the state when they were recorded.
//!
//! With no catalog, nothing else says that a refund adds one row. So a recording keeps what `seamline init` would draft.

use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_evidence::log::ReadError;
use seamline_judge::{Judge, Verdict};
use seamline_replay::StateRules;
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Results;
use seamline_runs::archive::Run;
use seamline_runs::report::Draft;

use super::Prepared;

impl Prepared {
    /// Adds to the recording of `run` what its tools changed, unless it has that already or a catalog says it.
    pub fn keep_state_rules(&self, run: &Run, results: &Results) -> Result<(), ReadError> {
        if !self.replayer.mode().records || self.has_catalog() || self.is_held_to_recording {
            return Ok(());
        }
        let evidence = EpisodeReader::read(&run.evidence(), Some(self.masker.key().clone()), Vec::new())?;
        if let Some(tools) = self.drafted_tools(&evidence, &results.judgement.episodes) {
            self.replayer.keep_state_rules(StateRules { states: self.states.clone(), tools });
        }
        Ok(())
    }

    /// The rules that `evidence` shows. `None` if they would change any of its `verdicts`, which a replay must repeat.
    fn drafted_tools(&self, evidence: &EpisodeReader, verdicts: &[Verdict]) -> Option<Json> {
        let drafted = Draft::of(evidence)?.state_rules();
        let tools: Json = Document::parse("the draft", drafted).ok()?.read().ok().filter(|it| *it != Json::Null)?;
        let catalog = with_tools(self.catalog.clone(), tools.clone());
        let (catalog, _) = Catalog::read(&Document::parse("the draft", catalog.to_string()).ok()?).ok()?;
        let ids: Vec<_> = verdicts.iter().map(|verdict| verdict.id.as_str()).collect();
        let again = evidence.verdicts(&Judge::new(&catalog), &ids);
        let is_same =
            |(again, first): (&Verdict, &Verdict)| (again.status, &again.codes) == (first.status, &first.codes);
        again.iter().zip(verdicts).all(is_same).then_some(tools)
    }
}

pub(super) fn with_tools(mut catalog: Json, tools: Json) -> Json {
    if let Json::Object(members) = &mut catalog {
        members.insert("tools".into(), tools);
    }
    catalog
}
