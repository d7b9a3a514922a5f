//! Keeps Seamline's secrets from the programs that it starts.

use std::ffi::OsStr;
use std::process::Command;

/// Takes Seamline's keys and tokens out of the environment of `command`, which could forge or unmask evidence with them.
pub fn withhold_secrets(command: &mut Command) {
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let added = command.get_envs().map(|(name, _)| name.to_owned());
    let secrets: Vec<_> = inherited.chain(added).filter(|name| is_secret(name)).collect();
    for name in secrets {
        command.env_remove(name);
    }
}

fn is_secret(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy().to_ascii_uppercase();
    name.starts_with("SEAMLINE_") && ["KEY", "TOKEN", "SECRET"].iter().any(|word| name.contains(word))
}
