//! Drafts a scenario from an episode. It expects only what the same agent would do again.

use std::collections::BTreeMap;
use std::fmt;

use seamline_core::json::Json;
use seamline_evidence::mask::pseudonym;
use seamline_judge::episode::{Call, Episode};

use super::yaml::{YamlName, YamlValue};
use super::{Effect, is_write, successes};

const MOST_CALLS: usize = 20;
const LONGEST_ARGUMENT: usize = 80;

pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    episode: &Episode,
    tools: &BTreeMap<String, Effect>,
) -> fmt::Result {
    writeln!(f, "  - id: {}", YamlName(name))?;
    match episode.inputs.first() {
        Some(input) => writeln!(f, "    task: {}", YamlValue(&input.content))?,
        None => writeln!(f, "    task: Say here what the agent is asked.")?,
    }
    let calls: Vec<_> = successes(episode).collect();
    let mut order = Vec::new();
    let mut unordered_reads = Vec::new();
    for batch in batches(episode, &calls).iter().take(MOST_CALLS) {
        // Calls that were made together have no order, so one of them stands for all.
        let step = batch.iter().find(|call| is_write(call, tools)).unwrap_or(&batch[0]);
        order.push(YamlName(step.name()).to_string());
        for call in batch.iter().filter(|call| !is_write(call, tools) && call.name() != step.name()) {
            if !unordered_reads.contains(&call.name()) && tools.get(call.name()) != Some(&Effect::ByCall) {
                unordered_reads.push(call.name());
            }
        }
    }
    writeln!(f, "    expect:\n      plan: {{ order: [{}] }}\n      action:", order.join(", "))?;

    let writes: Vec<_> = calls.iter().filter(|call| is_write(call, tools)).collect();
    if writes.len() <= MOST_CALLS {
        writeln!(f, "        other_writes: forbidden")?;
    }
    writeln!(f, "        required:{}", if writes.is_empty() && unordered_reads.is_empty() { " []" } else { "" })?;
    for tool in unordered_reads {
        writeln!(f, "          - {{ tool: {} }}", YamlName(tool))?;
    }
    for call in writes.iter().take(MOST_CALLS) {
        let context = Context::before(call, episode, &calls, tools);
        let args = call.args().into_iter().flat_map(Json::members);
        let args = args.filter(|(key, value)| is_literal(key, value) && context.would_give_again(value));
        let args = Json::object(args.map(|(key, value)| (key, value.clone())));
        writeln!(f, "          - {{ tool: {}, args: {} }}", YamlName(call.name()), YamlValue(&args))?;
    }
    Ok(())
}

/// `calls` in groups that were open at the same time, as are those that a model asks for in one reply.
fn batches<'a>(episode: &'a Episode, calls: &[&'a Call]) -> Vec<Vec<&'a Call>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut open_until = None;
    for &call in calls {
        let whole = episode.function_of(call).unwrap_or(call);
        match batches.last_mut() {
            Some(batch) if Some(whole.at.order()) < open_until => batch.push(call),
            _ => batches.push(vec![call]),
        }
        open_until = open_until.max(whole.closed_at.as_ref().map(|end| end.order()));
    }
    batches
}

/// What the agent had been told when it made a call.
struct Context<'a> {
    /// The user's words and the system prompt, in lower case.
    asked: String,
    /// The values in the results of reads.
    read: Vec<&'a Json>,
    /// The values that writes returned without having been given them, such as the ids of new rows.
    made: Vec<&'a Json>,
}

impl<'a> Context<'a> {
    fn before(call: &Call, episode: &Episode, calls: &[&'a Call], tools: &BTreeMap<String, Effect>) -> Self {
        let asked: Vec<_> = episode.inputs.iter().chain(&episode.instructions).map(|said| said.text()).collect();
        let mut context = Self { asked: asked.join("\n").to_lowercase(), read: Vec::new(), made: Vec::new() };
        for earlier in calls.iter().filter(|earlier| earlier.at.order() < call.at.order()) {
            let values = earlier.result.iter().flat_map(|result| result.content().leaves());
            if is_write(earlier, tools) {
                let is_new = |value: &&Json| !earlier.args().is_some_and(|args| args.leaves().any(|own| own == *value));
                context.made.extend(values.filter(is_new));
            } else {
                context.read.extend(values);
            }
        }
        context
    }

    /// Whether another episode would have the same argument. Prose, a date or a key that the agent made up would
    /// differ, and so would the id of something that it has just created.
    fn would_give_again(&self, value: &Json) -> bool {
        let text = value.to_text();
        let is_in = |told: &&Json| *told == value || told.as_str().is_some_and(|told| has_word(told, &text));
        if has_word(&self.asked, &text.to_lowercase()) {
            return true;
        }
        if self.made.iter().any(is_in) {
            return false;
        }
        let is_plain = value.as_str().is_none_or(|text| !text.contains(|c: char| c == ' ' || c.is_ascii_digit()));
        // With no request on record, nothing shows that the agent made a value up.
        is_plain || self.read.iter().any(is_in) || self.asked.is_empty()
    }
}

/// Whether `text` has `word` in it, and not as a part of a longer one.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Whether an argument, written in a catalog, would match itself and is short enough to read.
fn is_literal(key: &str, value: &Json) -> bool {
    let text = value.to_text();
    matches!(value, Json::String(_) | Json::Number(_) | Json::Bool(_))
        && !key.starts_with('$')
        && text.len() <= LONGEST_ARGUMENT
        && pseudonym::find(&text).next().is_none()
}
