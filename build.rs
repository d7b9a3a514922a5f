//! Gives the build a digest of the code that decides verdicts, for runs to record.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

const JUDGE: [&str; 5] = ["src/judge", "src/catalog", "src/telemetry", "src/json", "src/evidence"];

fn main() -> io::Result<()> {
    let mut files = Vec::new();
    for folder in JUDGE {
        println!("cargo::rerun-if-changed={folder}");
        list(folder.as_ref(), &mut files)?;
    }
    files.sort();
    let mut digest = Sha256::new();
    for file in files {
        digest.update(fs::read(file)?);
    }
    let hex: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=SEAMLINE_JUDGE_DIGEST={hex}");
    Ok(())
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { list(&path, files)? } else { files.push(path) }
    }
    Ok(())
}
