//! The `judge` program, which is `seamline judge` by itself.

fn main() -> std::process::ExitCode {
    seamline::judge()
}
