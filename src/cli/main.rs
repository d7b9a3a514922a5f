//! The `seamline` program. Its commands are in `commands/`, and what it shares with the `judge` program is in `lib.rs`.

mod commands;

fn main() -> std::process::ExitCode {
    commands::run()
}
