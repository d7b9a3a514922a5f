//! A folder with a shop's database and an agent, and a shell in it that knows only the scripted model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use rusqlite::Connection;
use serde_json::Value;
use tokio::process::Command;

use super::agent;
use super::model::{Character, Model};
use crate::mesh::rig::{Finished, Project};

pub struct Desk {
    pub project: Project,
    pub model: Arc<Model>,
    /// The home folder, which is not in the project.
    home: Project,
}

impl Desk {
    /// `./agent HABIT...` runs the agent.
    pub async fn new(character: Character) -> Self {
        let project = Project::new();
        Connection::open(project.path("shop.db")).unwrap().execute_batch(agent::TABLES).unwrap();
        let tests = std::env::current_exe().unwrap();
        let script =
            format!("#!/bin/sh\nHABITS=\"$*\" exec '{}' --exact {} 3>&1 >/dev/null\n", tests.display(), agent::NAME);
        project.write("agent.txt", &script);
        // A file that this process has written may still be open in a child of another test, and then cannot be run.
        assert!(project.shell("cp agent.txt agent").status().await.unwrap().success());
        fs::set_permissions(project.path("agent"), fs::Permissions::from_mode(0o755)).unwrap();
        Self { project, model: Model::start(character).await, home: Project::new() }
    }

    /// `script`, with `seamline` on its path and nothing of this process's environment.
    pub fn shell(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_seamline")).parent().unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(self.project.path("")).kill_on_drop(true).stdin(Stdio::null());
        command.env_clear().env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("HOME", self.home.path("")).env("OPENAI_BASE_URL", &self.model.url).env("MODEL", &self.model.url);
        command
    }

    pub async fn run(&self, script: &str) -> Finished {
        Finished::from(self.shell(script)).await
    }

    /// The results of the latest run.
    pub async fn results(&self) -> Value {
        self.run("seamline show latest --format json").await.json()
    }

    pub fn refunds(&self) -> i64 {
        let db = Connection::open(self.project.path("shop.db")).unwrap();
        db.query_row("select count(*) from refunds", [], |row| row.get(0)).unwrap()
    }
}

impl Finished {
    /// Asserts the exit code, and that standard error has all of `words`.
    #[track_caller]
    pub fn assert_told(&self, code: i32, words: &[&str]) {
        let has_all = words.iter().all(|word| self.stderr.contains(word));
        assert!(self.code == code && has_all, "exit {}, wanted {code} and {words:?}:\n{}", self.code, self.stderr);
    }

    /// The commands that the summary ends with.
    pub fn next_steps(&self) -> Vec<&str> {
        let (_, steps) = self.stderr.split_once("\nNext\n").unwrap_or_else(|| panic!("{}", self.stderr));
        steps.lines().filter_map(|line| line.strip_prefix("    ")).collect()
    }
}
