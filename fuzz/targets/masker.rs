//! A masked entry is one line of JSON, and no text around an address keeps it from being found.
#![no_main]

use std::sync::LazyLock;

use seamline_core::record::{Body, Message};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules, cut_before};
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
    let may_name_a_program = ["sh", "scp", "ftp", "sync"].iter().any(|part| text.contains(part));
    for masker in &*MASKERS {
        let masked = masker.mask(&Body::Output(Message::new(&content)).into());
        let masked = masked.as_str();
        assert!(serde_json::from_str::<&RawValue>(masked).is_ok() && !masked.contains(['\n', '\r']), "{masked}");
        // After a program such as `ssh`, it is a login.
        assert!(!masked.contains(ADDRESS) || may_name_a_program, "{masked}");

        // A reader holds known text against what was masked, and no answer of its may be a wrong no.
        let (masked, mask_view) = (masker.text(text), masker.mask_view());
        let known = &text[..text.floor_char_boundary(40)];
        mask_view.may_hide(&masked, known);
        mask_view.reveal(&masked, known);
        let is_escaped = masked.contains('!');
        assert!(text.len() > 200 || is_escaped || mask_view.is_text(&masked, text) != Some(false), "{masked}");
    }
    cut_before(text, text.floor_char_boundary(text.len() / 2));
});
