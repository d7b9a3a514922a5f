//! Notices an agent that has its model write calls as text, which a model relay does not see as calls.

use std::sync::LazyLock;

use super::Episode;
use crate::english::{Pattern, pattern};

/// The ways in which frameworks have a model ask for a tool: a labelled line, a tag, or a JSON object.
static CALL: LazyLock<Pattern> = LazyLock::new(|| {
    let object = r#"^\s*\{[^}]*"(?:action|tool|tool_name|function|arguments)"\s*:"#;
    pattern(&format!(r"(?m)^\W*Action(?: Input)?\W*:|<(?:tool_call|function_calls|invoke|code)\b|<function=|{object}"))
});

/// Adds a blind spot if the model was offered no tool, called none, and wrote something that reads as a call.
pub(super) fn note(episode: &mut Episode) {
    if !episode.calls.is_empty() || episode.tools.listed().next().is_some() {
        return;
    }
    let mut of_model = episode.outputs.iter().filter(|output| output.at.source.origin.vouches_for_calls());
    if let Some(output) = of_model.find(|output| CALL.is_match(&output.content.to_text())) {
        episode.add_blind_spot(output.at.clone(), |name| {
            format!("the model behind `{name}` seems to write its calls as text; put a relay in front of the tools, or export spans")
        });
    }
}
