//! Files that are made from the code. `UPDATE=1 cargo test -p seamline-judge generated` rewrites them.

use std::fs;
use std::path::Path;

use seamline_catalog::{Catalog, document};
use seamline_runs::report::CodeList;

fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == expected, "{file} is out of date; run this test with UPDATE=1");
}

#[test]
fn the_list_of_codes_is_current() {
    assert_current("docs/codes.md", &CodeList.to_string());
}

#[test]
fn the_catalog_schema_is_current() {
    assert_current("config/catalog.schema.json", &document::schema::<Catalog>());
}
