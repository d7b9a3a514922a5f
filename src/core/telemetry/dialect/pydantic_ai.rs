//! Pydantic AI, which follows the conventions but for the result of a run.

use super::Reading;
use crate::json::Json;
use crate::telemetry::Span;

pub(super) fn read(span: &Span) -> Option<Reading> {
    if !span.has("agent_name") && !span.has("pydantic_ai.all_messages") {
        return None;
    }
    Some(Reading { reply: span.value("final_result").map(Json::to_text), ..Reading::default() })
}
