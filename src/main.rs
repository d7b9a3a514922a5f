//! The `seamline` program.

fn main() -> std::process::ExitCode {
    seamline::cli::seamline()
}
