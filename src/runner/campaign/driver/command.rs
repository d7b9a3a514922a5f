//! An agent that is a program: the input on its standard input, and the episode in its environment.

use std::path::Path;
use std::time::Duration;

use seamline_core::json::Json;
use seamline_evidence::mask;
use seamline_platform::shell::MAX_OUTPUT;
use seamline_recorder::Handover;

use super::{Failure, TurnInput, read_reply};
use crate::redirect::Redirects;
use crate::shell::user_command;

/// Runs `script` in `base` for one turn, and returns what it printed.
pub(super) async fn run(
    script: &str,
    base: &Path,
    redirects: &Redirects,
    input: &TurnInput<'_>,
) -> Result<Json, Failure> {
    let ticket = input.ticket;
    let setup = |error: &dyn std::error::Error| Failure::Setup(format!("`agent.command`: {error}"));
    let header = |name: &str| ticket.headers.get(name).map_or("", String::as_str);
    let mut shell = user_command(script, base, Duration::MAX)
        .env("SEAMLINE_EPISODE", &ticket.id)
        .env(Handover::VARIABLE, Handover::to_this_run(Some(&ticket.id)).to_string())
        .env("SEAMLINE_TOKEN", ticket.token.as_deref().unwrap_or_default())
        // gRPC exporters ignore a URL's path, so they get the episode as a header.
        .env("OTEL_EXPORTER_OTLP_HEADERS", format!("seamline-episode={}", ticket.id))
        .env("TRACEPARENT", header("traceparent"))
        .env("BAGGAGE", header("baggage"));
    for (name, url) in &ticket.urls {
        shell = shell.env(&url_variable(name), url);
    }
    for (variable, url) in redirects.variables(&ticket.urls) {
        shell = shell.env(&variable, url);
    }
    match shell.input(input.content.to_text() + "\n").run().await {
        Ok(output) if output.len() >= MAX_OUTPUT => Err(Failure::too_long()),
        Ok(output) => Ok(read_printed(&output)),
        Err(error) if error.never_ran() => Err(setup(&error)),
        Err(error) => Err(Failure::Agent(error.to_string())),
    }
}

/// The reply that a program printed. A console may have wrapped its text, which masking would not see through.
pub(crate) fn read_printed(output: &str) -> Json {
    match read_reply(output) {
        Json::String(text) => Json::String(mask::mend(&text)),
        structured => structured,
    }
}

/// The variable that holds the URL of the relay called `name`.
pub(crate) fn url_variable(name: &str) -> String {
    format!("SEAMLINE_URL_{}", name.to_uppercase().replace(['-', '.'], "_"))
}
