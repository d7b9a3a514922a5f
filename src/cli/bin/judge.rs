//! The `judge` program, which is `seamline judge` by itself. It contains no code that relays or records.

fn main() -> std::process::ExitCode {
    seamline::start(seamline::judge::Args::run)
}
