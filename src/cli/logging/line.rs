//! Turns an event into one line of text or JSON. Every value is masked here, and control characters are escaped.

use std::fmt::{Debug, Write};

use jiff::Timestamp;
use seamline_evidence::mask::diagnostics::mask;
use seamline_runs::report::Harmless;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level};

/// How lines are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// `seamline: message (name=value)`
    Plain,
    /// `2026-01-02T03:04:05.678Z WARN  target: message (name=value)`
    Detailed,
    /// One object with `time`, `level`, `target`, `message` and a member for each field.
    Json,
}

/// An event whose message and fields have been masked.
pub(super) struct Line {
    level: Level,
    target: &'static str,
    message: String,
    fields: Vec<(&'static str, Value)>,
}

impl Line {
    pub(super) fn new(level: Level, target: &'static str, message: &str) -> Self {
        Self { level, target, message: mask(message), fields: Vec::new() }
    }

    pub(super) fn of(event: &Event<'_>) -> Self {
        let mut line = Self::new(*event.metadata().level(), event.metadata().target(), "");
        event.record(&mut line);
        line
    }

    /// The text to write, with its line end.
    pub(super) fn render(&self, style: Style) -> String {
        let time = format!("{:.3}", Timestamp::now());
        match style {
            Style::Plain => format!("seamline: {}\n", self.text()),
            Style::Detailed => format!("{time} {:<5} {}: {}\n", self.level, self.target, self.text()),
            Style::Json => self.json(&time),
        }
    }

    /// The message and the fields. A message keeps its line breaks, as some quote a configuration file.
    fn text(&self) -> String {
        let lines: Vec<_> = self.message.lines().map(|line| Harmless(line).to_string()).collect();
        let message = lines.join("\n");
        if self.fields.is_empty() {
            return message;
        }
        let mut fields = Vec::new();
        for (name, value) in &self.fields {
            fields.push(match value {
                Value::String(text) => format!("{name}={}", Harmless(text)),
                other => format!("{name}={other}"),
            });
        }
        format!("{message} ({})", fields.join(", "))
    }

    fn json(&self, time: &str) -> String {
        let level = self.level.as_str().to_ascii_lowercase();
        let message = Value::from(self.message.as_str());
        let mut json = format!(r#"{{"time":"{time}","level":"{level}","target":"{}","message":{message}"#, self.target);
        for (name, value) in &self.fields {
            let _ = write!(json, r#","{name}":{value}"#);
        }
        escape_remaining_controls(&json) + "}\n"
    }

    /// Adds a number or a flag. It keeps its JSON type unless the masker has replaced it.
    fn record_scalar(&mut self, field: &Field, value: Value) {
        let text = value.to_string();
        let masked = mask(&text);
        self.fields.push((field.name(), if masked == text { value } else { masked.into() }));
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message = mask(value),
            name => self.fields.push((name, mask(value).into())),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record_scalar(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.record_scalar(field, value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.record_scalar(field, value.into());
    }
}

/// JSON escapes only the first 32 characters. Others also command a terminal, end a line or reorder its text.
fn escape_remaining_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_in_every_style() {
        let hostile = "a\x1b[2J\r\u{9b}\u{2028}b";
        let mut line = Line::new(Level::WARN, "seamline", hostile);
        line.fields.push(("listener", format!("{hostile}\n").into()));
        for style in [Style::Plain, Style::Detailed, Style::Json] {
            let text = line.render(style);
            assert!(text.trim_end().chars().all(|c| c.is_ascii() && !c.is_control()), "{text:?}");
        }
        assert_eq!(serde_json::from_str::<Value>(&line.render(Style::Json)).unwrap()["message"], hostile);
    }
}
