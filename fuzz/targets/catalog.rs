//! Any text is either refused with a reason, or is a catalog that can be judged by.
#![no_main]

use std::sync::LazyLock;

use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_evidence::keys::MaskKey;
use seamline_judge::Judge;
use seamline_runs::EpisodeReader;

static EVIDENCE: LazyLock<EpisodeReader> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/format-1/run/evidence");
    EpisodeReader::read(folder.as_ref(), Some(MaskKey::new("fixture")), Vec::new()).expect("the fixture is there")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Document::parse("catalog.yaml", text).and_then(|document| Catalog::read(&document)) {
        Err(problems) => assert!(problems.to_string().contains("catalog.yaml")),
        Ok((catalog, _)) => {
            let mut episode = EVIDENCE.episode(EVIDENCE.ids()[0]);
            episode.begin.scenario = catalog.scenarios.first().map(|scenario| scenario.id.clone());
            assert!(!Judge::new(&catalog).verdict(&episode).checkpoints.is_empty());
        }
    }
});
