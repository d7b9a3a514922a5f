//! A masked entry is one line of JSON, and no text around an address keeps it from being found.
#![no_main]

use std::sync::LazyLock;

use seamline::evidence::keys::MaskKey;
use seamline::evidence::mask::{Masker, Rules};
use seamline::evidence::record::{Body, Message};
use serde_json::value::{RawValue, to_raw_value};

/// Put in place of each `~`.
const ADDRESS: &str = " lovelace@example.com ";

static MASKERS: LazyLock<[Masker; 2]> = LazyLock::new(|| {
    let own = Rules::new(vec![r"policy=P-\d+".parse().expect("it is valid")], &[]).expect("it keeps nothing");
    [Rules::default(), own].map(|rules| Masker::new(MaskKey::new("fuzz"), rules))
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let planted = text.replace('~', ADDRESS);
    let content = RawValue::from_string(planted.clone()).or_else(|_| to_raw_value(&planted)).expect("text is JSON");
    for masker in &*MASKERS {
        let masked = masker.mask(&Body::Output(Message { content: &content }).into());
        let masked = masked.as_str();
        assert!(serde_json::from_str::<&RawValue>(masked).is_ok() && !masked.contains(['\n', '\r']), "{masked}");
        assert!(!masked.contains(ADDRESS), "{masked}");
    }
});
