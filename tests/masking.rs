//! Masking, on model-labelled samples that were written blind to its rules. Every value in them is made up.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use serde::Deserialize;

#[derive(Deserialize)]
struct Sample {
    /// `masked` or `kept`.
    want: String,
    text: String,
    /// The part of the text that this is about.
    part: String,
}

impl Sample {
    fn is_handled(&self, masker: &Masker) -> bool {
        let masked = masker.json(&self.text.as_str().into()).to_text();
        if self.want == "kept" {
            return masked.contains(&self.part);
        }
        // A key's markers are no secret, and may stay.
        let rest = self.text.replace(&self.part, "");
        let lines = self.part.split(['\n', '\\']).filter(|line| !line.contains("-----"));
        let mut stretches = lines.flat_map(|line| (0..line.len()).filter_map(|start| line.get(start..start + 8)));
        !masked.contains(&self.part) && !stretches.any(|stretch| masked.contains(stretch) && !rest.contains(stretch))
    }
}

#[test]
fn values_are_masked_and_lookalikes_are_kept() {
    let masker = Masker::new(MaskKey::new("key"), Rules::default());
    for set in ["held-out", "tuned"] {
        let file = File::open(format!("{}/tests/data/masking/{set}.jsonl.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let lines = BufReader::new(GzDecoder::new(file)).lines();
        let samples: Vec<Sample> = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        for want in ["masked", "kept"] {
            let (handled, missed): (Vec<_>, Vec<_>) =
                samples.iter().filter(|sample| sample.want == want).partition(|sample| sample.is_handled(&masker));
            let all = handled.len() + missed.len();
            println!("{set}: {} of {all} {want}", handled.len());
            let missed: Vec<_> = missed.iter().map(|sample| &sample.text).collect();
            assert!(all >= 150 && missed.len() * 100 <= all * 2, "{set}, not {want}: {missed:#?}");
        }
    }
}
