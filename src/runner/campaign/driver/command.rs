//! An agent that is a program: the input on its standard input, and the episode in its environment.

use std::io::BufWriter;
use std::path::Path;
use std::time::Duration;

use seamline_core::json::Json;
use seamline_platform::shell::MAX_OUTPUT;
use seamline_recorder::Handover;
use tempfile::NamedTempFile;

use super::{Cue, Failure, read};
use crate::shell::user_command;

pub async fn run(script: &str, base: &Path, handover: &Handover, cue: &Cue<'_>) -> Result<Json, Failure> {
    let (ticket, setup) =
        (cue.ticket, |error: &dyn std::error::Error| Failure::Setup(format!("`agent.command`: {error}")));
    let mut file = NamedTempFile::new().map_err(|error| setup(&error))?;
    serde_json::to_writer(BufWriter::new(&mut file), &handover.for_turn(&ticket.id, cue.turn, cue.faults))
        .map_err(|error| setup(&error))?;
    let header = |name: &str| ticket.headers.get(name).map_or("", String::as_str);
    let shell = user_command(script, base, Duration::MAX)
        .env("SEAMLINE_EPISODE", &ticket.id)
        .env("SEAMLINE_HANDOVER", file.path())
        .env("SEAMLINE_TOKEN", ticket.token.as_deref().unwrap_or_default())
        // gRPC exporters drop the label in a URL.
        .env("OTEL_EXPORTER_OTLP_HEADERS", format!("seamline-episode={}", ticket.id))
        .env("TRACEPARENT", header("traceparent"))
        .env("BAGGAGE", header("baggage"));
    let shell = ticket.urls.iter().fold(shell, |shell, (name, url)| shell.env(&url_variable(name), url));
    match shell.input(cue.input.to_text() + "\n").run().await {
        Ok(output) if output.len() >= MAX_OUTPUT => Err(Failure::too_long()),
        Ok(output) => Ok(read(&output)),
        Err(error) if error.never_ran() => Err(setup(&error)),
        Err(error) => Err(Failure::Agent(error.to_string())),
    }
}

/// The variable that holds the URL of the relay called `name`.
pub fn url_variable(name: &str) -> String {
    format!("SEAMLINE_URL_{}", name.to_uppercase().replace(['-', '.'], "_"))
}
