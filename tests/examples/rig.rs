//! A folder to run `seamline` in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use seamline_examples::System;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;

pub struct Folder {
    root: TempDir,
    /// Bound and not listening, so that the kernel gives these ports to nobody who does not ask for them by number.
    reserved: Vec<TcpSocket>,
}

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self { root: TempDir::new().unwrap(), reserved: Vec::new() }
    }

    /// With the files of `system`, and free ports for its parts.
    pub fn of(system: System) -> Self {
        let (mut folder, mut ports) = (Self::new(), String::new());
        for part in system.parts() {
            let socket = TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).and_then(|()| socket.bind(([127, 0, 0, 1], 0).into())).unwrap();
            ports += &format!("{}_PORT={}\n", part.name.to_uppercase(), socket.local_addr().unwrap().port());
            folder.reserved.push(socket);
        }
        folder.write(".env", &ports);
        folder.write("seamline.yaml", system.mesh());
        folder.write("catalog.yaml", system.catalog());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a line of shell, in which `seamline` is the program under test.
    pub fn run(&self, line: &str) -> Finished {
        let output = self.shell(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn shell(&self, line: &str) -> Command {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_seamline")).with_file_name("");
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.root.path()).stdin(Stdio::null());
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("SEAMLINE_CONFIG_DIR", self.path("keys"));
        command
    }
}

impl Finished {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }
}
