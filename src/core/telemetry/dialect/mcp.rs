//! The spans of MCP's own libraries, on either side of the connection.

use super::{Reading, Role};
use crate::telemetry::Span;

const CALL: &str = "tools/call";

pub(super) fn read(span: &Span) -> Option<Reading> {
    if span.text("mcp.method.name")? != CALL {
        return None;
    }
    Some(Reading {
        name: span.name.split_once(CALL).map(|(_, tool)| tool.trim().to_owned()).filter(|tool| !tool.is_empty()),
        mcp: true,
        ..Reading::of(Role::Tool)
    })
}
