//! An empty folder to work in, with keys of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const TRANSCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/recorded/transcripts.jsonl");
pub const CATALOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/recorded/catalog.yaml");

pub struct Desk(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the recorded example in `evidence`.
    pub fn with_example() -> Self {
        let desk = Self::new();
        assert_eq!(desk.run(&["import", TRANSCRIPTS]).code, 0);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("SEAMLINE_CONFIG_DIR", self.path("keys"));
        command
    }

    pub fn seamline(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_seamline"));
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.seamline(args))
    }

    /// Imports one transcript, and gives its line of `log episodes`.
    pub fn episode_of(&self, transcript: &Value, flags: &[&str]) -> Value {
        self.write("in.jsonl", &transcript.to_string());
        let imported = self.run(&[&["import", "in.jsonl"], flags].concat());
        assert_eq!(imported.code, 0, "{imported:?}");
        self.run(&["log", "episodes", "evidence"]).json()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn is_refused_with(&self, words: &str) {
        assert!(self.code == 2 && self.out.is_empty() && self.err.contains(words), "{self:?}");
    }
}
