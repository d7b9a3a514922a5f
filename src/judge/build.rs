//! Gives the build a digest of the code that decides verdicts, for runs to record.

use std::error::Error;
use std::{env, fs};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The variables that name this crate's folder, and those of the crates that it judges with.
const FOLDERS: [&str; 4] =
    ["CARGO_MANIFEST_DIR", "DEP_SEAMLINE_CORE_SOURCE", "DEP_SEAMLINE_EVIDENCE_SOURCE", "DEP_SEAMLINE_CATALOG_SOURCE"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut digest = Sha256::new();
    for variable in FOLDERS {
        let folder = env::var(variable)?;
        println!("cargo::rerun-if-changed={folder}");
        // A package has no `tests` folder, and must give the same digest as a checkout.
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "tests") {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                digest.update(fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=SEAMLINE_JUDGE_DIGEST={}", hex::encode(digest.finalize()));
    Ok(())
}
