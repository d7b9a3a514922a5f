//! The files in `tests/episodes`: one for each code, holding pairs of a defect and its honest twin.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_evidence::keys::MaskKey;
use seamline_judge::{Code, Judge, Stage, Verdict};
use seamline_runs::EpisodeReader;
use serde::Deserialize;

use crate::play::Step;

pub const KEY: &str = "mask key";

/// Two episodes: `given`, then either `defect` or `honest`, then `then`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pair {
    pub about: String,
    /// Where the defect first fails, unless that is its code's stage.
    pub stage: Option<Stage>,
    /// Codes that the same defect must bring with it.
    pub also: Vec<Code>,
    /// The defect only earns a warning.
    pub warns: bool,
    /// Words that its finding has.
    pub tells: Vec<String>,
    /// Entries that replace those of `shop.yaml`.
    tools: Option<Json>,
    /// The scenario's keys. A pair that has neither this nor `expect` is judged with no catalog.
    scenario: Option<Json>,
    expect: Option<Json>,
    /// Sources that are set up although no step names them.
    pub sources: Vec<String>,
    /// Nothing is masked, to show what the verdict on the clear text would be.
    pub unmasked: bool,
    given: Vec<Step>,
    defect: Vec<Step>,
    honest: Vec<Step>,
    then: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Twin {
    Defect,
    Honest,
}

impl Pair {
    /// Every pair, with the code that its file is named after.
    pub fn all() -> &'static [(Code, Self)] {
        static ALL: LazyLock<Vec<(Code, Pair)>> = LazyLock::new(|| {
            let mut all = Vec::new();
            // Parity is a matter of two runs, and is tried both ways in tests/reports.
            for &code in Code::ALL.iter().filter(|code| **code != Code::ParityBroken) {
                all.extend(Pair::of(code, str::to_owned).into_iter().map(|pair| (code, pair)));
            }
            all
        });
        &ALL
    }

    /// The pairs of `code`, with `edit` applied to the text of their file.
    pub fn of(code: Code, edit: impl Fn(&str) -> String) -> Vec<Self> {
        let text = fs::read_to_string(file(code.about().name)).unwrap_or_else(|_| panic!("{code} has no pair"));
        let pairs = Document::parse(code.to_string(), edit(&text)).and_then(|document| document.read());
        pairs.unwrap_or_else(|problems| panic!("{problems}"))
    }

    pub fn steps(&self, twin: Twin) -> impl Iterator<Item = &Step> {
        self.given.iter().chain(if twin == Twin::Defect { &self.defect } else { &self.honest }).chain(&self.then)
    }

    pub fn catalog(&self) -> Catalog {
        if self.scenario.is_none() && self.expect.is_none() {
            return Catalog::default();
        }
        static SHOP: LazyLock<Json> = LazyLock::new(|| Document::open(&file("shop")).unwrap().read().unwrap());
        let owned = |(key, value): (_, &Json)| (key, value.clone());
        let tools = Json::object(SHOP.members().chain(self.tools.iter().flat_map(Json::members)).map(owned));
        let keys =
            self.scenario.iter().flat_map(Json::members).chain(self.expect.iter().map(|expect| ("expect", expect)));
        let scenario = Json::object(keys.map(owned).chain([("id", "scenario".into())]));
        let text = Json::object([("tools", tools), ("scenarios", Json::Array(vec![scenario]))]).to_string();
        let read = Document::parse(&self.about, text).and_then(|document| Catalog::read(&document));
        read.unwrap_or_else(|problems| panic!("{problems}")).0
    }

    /// The verdict on the one episode in `folder`, if anything is left of it.
    pub fn judge(&self, folder: &Path, key: Option<&str>) -> Option<Verdict> {
        let evidence = EpisodeReader::read(folder, key.map(MaskKey::new), Vec::new()).unwrap();
        evidence.verdicts(&Judge::new(&self.catalog()), &evidence.ids()).pop()
    }
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/episodes/{name}.yaml"))
}
