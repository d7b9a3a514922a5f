//! One table of paths, held against every place where a user writes one.

use seamline_catalog::Column;
use seamline_core::json::{Json, Path, PathError};
use seamline_core::record::{Body, Call};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, RuleError, Rules};

use crate::state::http::Server;
use crate::state::rig::{assert_fails, probe};

/// Each address is named by the letter before its `@`.
const DOCUMENT: &str = r#"{
    "a": {"b c": ["p@x.example", "q@x.example"], "d.e": "r@x.example", "f-g": "s@x.example"},
    "list": [{"b": "t@x.example", "c": "u@x.example"}, {"b": "v@x.example"}]
}"#;

/// A path, and the letters of the addresses that it leads to.
const PATHS: [(&str, &str); 10] = [
    ("$.a['b c'][0]", "p"),
    ("$.a['b c'][-1]", "q"),
    ("$.a['b c']", "pq"),
    (r#"$["a"]["d.e"]"#, "r"),
    ("$.a.d.e", ""),
    ("$.a.f-g", "s"),
    ("$.a.*", "pqrs"),
    ("$.list[*].b", "tv"),
    ("$.a['*']", ""),
    ("$.*", "pqrstuv"),
];
const NOT_PATHS: [&str; 3] = ["$.a[", "$.a.", "$.a['b"];

fn letters(text: &str) -> String {
    text.match_indices("@x.example").map(|(at, _)| &text[at - 1..at]).collect()
}

fn selected_by(path: &Path) -> String {
    path.select(&Json::parse(DOCUMENT).unwrap()).iter().map(|value| letters(&value.to_string())).collect()
}

#[test]
fn flags_and_extract_read_the_table() {
    for (path, expected) in PATHS {
        assert_eq!(selected_by(&path.parse().unwrap()), expected, "{path}");
        assert_eq!(selected_by(&serde_json::from_value(path.into()).unwrap()), expected, "{path}");
    }
    for text in NOT_PATHS {
        assert_eq!(text.parse::<Path>(), Err(PathError), "{text}");
    }
}

#[test]
fn the_columns_of_a_change_read_the_table() {
    for (path, expected) in PATHS {
        let Ok(Column::Argument(column)) = Column::try_from(Json::from(path)) else { panic!("{path}") };
        assert_eq!(selected_by(&column), expected, "{path}");
    }
    for text in NOT_PATHS {
        assert_eq!(Column::try_from(Json::from(text)).unwrap_err(), PathError.to_string(), "{text}");
    }
}

#[test]
fn keep_reads_the_table_and_refuses_an_index() {
    let left_unmasked = |path: &str| -> Result<String, RuleError> {
        let rules = Rules::new(Vec::new(), &[path.replacen('$', "$.args", 1)])?;
        let call = Call { args: Some(serde_json::from_str(DOCUMENT).unwrap()), ..Call::default() };
        Ok(letters(Masker::new(MaskKey::new("key"), rules).mask(&Body::Call(call).into()).as_str()))
    };
    for (path, expected) in PATHS {
        if path.ends_with("[0]") || path.ends_with("[-1]") {
            assert!(left_unmasked(path).unwrap_err().to_string().contains("write `[*]`"), "{path}");
        } else {
            assert_eq!(left_unmasked(path).unwrap(), expected, "{path}");
        }
    }
    for text in NOT_PATHS {
        assert!(left_unmasked(text).unwrap_err().to_string().ends_with(&PathError.to_string()), "{text}");
    }
}

#[tokio::test]
async fn questions_to_an_http_resource_read_the_table() {
    let server = Server::new(DOCUMENT).await;
    let observer = server.observer("");
    for (path, expected) in PATHS {
        let answer = observer.probe(path).await.unwrap();
        assert_eq!(letters(&answer.to_string()), expected, "{path}");
    }
    for text in NOT_PATHS {
        assert_fails(observer.probe(text).await, &PathError.to_string());
    }
    assert_eq!(letters(&probe(&observer, r"$.a ['d\u002ee']").await), "r");
}
