//! Any bytes can be read and judged as evidence, and nothing passes beside a damaged stream. NUL parts the streams.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use seamline_catalog::Catalog;
use seamline_catalog::document::Document;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::StreamStatus;
use seamline_judge::Judge;
use seamline_runs::EpisodeReader;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let document = Document::parse("catalog.yaml", include_str!("../../examples/systems/claims/catalog.yaml"));
    document.and_then(|document| document.read()).expect("it is valid")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for (segment, number) in bytes.split(|&byte| byte == 0).zip(0..6) {
        let stream = folder.path().join(number.to_string());
        fs::create_dir(&stream).and_then(|()| fs::write(stream.join("000000.jsonl"), segment)).expect("it has room");
    }
    let Ok(evidence) = EpisodeReader::read(folder.path(), Some(MaskKey::new("fixture")), Vec::new()) else { return };
    let is_damaged = evidence.integrity().any(|stream| stream.status == StreamStatus::Tampered);
    for id in evidence.ids() {
        assert!(!(Judge::new(&CATALOG).verdict(&evidence.episode(id)).passed && is_damaged));
    }
});
