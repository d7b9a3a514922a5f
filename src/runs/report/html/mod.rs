//! The report: one HTML file that fetches nothing.
//!
//! The run travels in it as gzipped JSON, in base64. That keeps the file small, and puts nothing that an agent wrote
//! where a parser could take it for markup. The script makes only text nodes of it.

mod index;
mod timeline;

use std::io::{self, Write};

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};
use seamline_judge::{Code, Judge};
use serde::Serialize;

pub use self::index::{Listed, index};
use self::timeline::Row;
use super::Escaped;
use crate::analysis::{
    Case, CaseKey, Comparison, Defect, LoadedRun, Rate, Results, Scorecard, Severities, Stability, Tally,
};
use crate::gate::Gate;

const STYLE: &str =
    concat!(include_str!("style/page.css"), include_str!("style/parts.css"), include_str!("style/episode.css"),);
const SCRIPT: &str = concat!(
    include_str!("script/parts.js"),
    include_str!("script/charts.js"),
    include_str!("script/overview.js"),
    include_str!("script/lists.js"),
    include_str!("script/reply.js"),
    include_str!("script/timeline.js"),
    include_str!("script/episode.js"),
    include_str!("script/decisions.js"),
    include_str!("script/main.js"),
);

/// What a report is made from.
#[allow(missing_docs)]
pub struct Report<'a> {
    pub run: &'a LoadedRun,
    pub severities: &'a Severities,
    pub scorecard: Scorecard,
    pub comparison: Option<Comparison>,
    pub gate: Option<Gate>,
    /// The digest of the evidence.
    pub digest: &'a str,
    /// The command that makes the report again.
    pub command: &'a str,
    /// The command that judges the evidence again.
    pub judge_command: String,
}

/// What the script is given.
#[derive(Serialize)]
struct Data<'a> {
    results: &'a Results,
    damage: Option<String>,
    /// The summary's notes, with each thing said once.
    not_tested: Vec<String>,
    cases: Vec<CaseLine>,
    /// The rows of each episode, in the order of the verdicts.
    timelines: Vec<Vec<Row>>,
    defects: Vec<Defect<'a>>,
    scorecard: &'a Scorecard,
    comparison: &'a Option<Comparison>,
    gate: &'a Option<Gate>,
}

#[derive(Serialize)]
struct CaseLine {
    name: CaseKey,
    scenario: String,
    standing: Stability,
    passed: usize,
    rate: Option<Rate>,
    codes: Vec<Code>,
    episodes: Vec<String>,
}

impl Report<'_> {
    /// The whole HTML file.
    pub fn html(&self) -> io::Result<String> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(&serde_json::to_vec(&self.data())?)?;
        let Results { run, judgement, .. } = &self.run.results;
        let body = format!(
            include_str!("report.html"),
            run = Escaped(run),
            passed = judgement.summary.passed,
            episodes = judgement.summary.episodes,
            digest = self.digest,
            command = Escaped(self.command),
            judge_command = Escaped(&self.judge_command),
            version = env!("CARGO_PKG_VERSION"),
            data = BASE64_STANDARD.encode(packed.finish()?),
            script = SCRIPT,
        );
        Ok(page(&format!("Run {run}"), &body))
    }

    fn data(&self) -> Data<'_> {
        let LoadedRun { results, evidence, catalog, damage } = self.run;
        let verdicts = &results.judgement.episodes;
        let judge = Judge::new(catalog);
        let line = |case: Case<'_>| CaseLine {
            scenario: case.key.scenario.clone(),
            standing: case.stability(),
            passed: case.passed(),
            rate: Tally::of(case.verdicts.iter().copied()).rate(),
            codes: case.codes().into_iter().collect(),
            episodes: case.verdicts.iter().map(|verdict| verdict.id.clone()).collect(),
            name: case.key,
        };
        Data {
            results,
            damage: damage.as_ref().map(ToString::to_string),
            not_tested: super::not_tested(&results.judgement.summary.not_tested),
            cases: Case::all(verdicts).into_iter().map(line).collect(),
            timelines: verdicts.par_iter().map(|verdict| timeline::rows(verdict, evidence, &judge)).collect(),
            defects: Defect::all(results, self.severities),
            scorecard: &self.scorecard,
            comparison: &self.comparison,
            gate: &self.gate,
        }
    }
}

/// Wraps `body` in a page whose content security policy allows only the built-in script and style, and no fetching.
fn page(title: &str, body: &str) -> String {
    let hash = |source: &str| BASE64_STANDARD.encode(digest(&SHA256, source.as_bytes()));
    format!(
        include_str!("page.html"),
        script_hash = hash(SCRIPT),
        style_hash = hash(STYLE),
        title = Escaped(title),
        style = STYLE,
        body = body,
    )
}
