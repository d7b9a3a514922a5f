//! The `seamline` program.

fn main() -> std::process::ExitCode {
    seamline::seamline()
}
