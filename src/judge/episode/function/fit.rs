//! How well a relayed call fits a function that may have made it.

use std::collections::BTreeSet;

use seamline_catalog::Tool;
use seamline_core::json::Json;

use crate::Effect;
use crate::effect::{NameSays, is_named_by_nouns, name_says};
use crate::english::{WordList, content_stems};
use crate::episode::{Args, Call, CallKind};
use crate::seam::canonical;

/// How many of a call's values are compared.
const MOST_VALUES: usize = 200;

/// Words that the names of unrelated calls share.
static COMMON: WordList = WordList::new("get post put patch api create add update set list");

/// What a call and a function have in common. The fields are in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// The call came from within the function's span.
    pub is_traced: bool,
    /// The function's `via` names the call.
    pub is_declared: bool,
    /// The two have one name, apart from a client's prefix.
    pub has_its_name: bool,
    pub shared_values: usize,
    pub has_all_values: bool,
    pub shared_words: usize,
}

/// The values in a call's arguments and path, and the words in its names.
pub(super) struct Traits {
    values: BTreeSet<String>,
    words: BTreeSet<String>,
}

impl Traits {
    pub(super) fn of(call: &Call) -> Self {
        let args = if let Args::Lone(value) = &call.args { Some(value) } else { call.args() };
        let is_telling = |value: &&Json| matches!(value, Json::String(_) | Json::Number(_));
        let leaves = args.into_iter().flat_map(Json::leaves).filter(is_telling);
        let mut values: BTreeSet<_> = leaves.take(MOST_VALUES).map(canonical).collect();
        if let Some((_, path)) = call.tool.split_once(" /") {
            values.extend(path.split('/').map(|segment| canonical(&segment.into())));
        }
        values.remove("");
        Self { values, words: Self::words_of(call) }
    }

    /// The stems that tell what `call` is for. The ids in a path are not among them.
    pub(super) fn words_of(call: &Call) -> BTreeSet<String> {
        let mut words = BTreeSet::new();
        for part in call.own_names().flat_map(|name| name.split('/')) {
            let is_id = part.contains(|letter: char| letter.is_ascii_digit()) && !part.contains('_');
            if !is_id {
                words.extend(content_stems(part).filter(|word| !COMMON.has_stem(word)));
            }
        }
        words
    }

    /// Whether the call has no value that another could share.
    pub(super) fn has_no_values(&self) -> bool {
        self.values.is_empty()
    }
}

impl Fit {
    /// The fit by names and values alone.
    pub(super) fn between(function: &Call, given: &Traits, call: &Call, sent: &Traits) -> Self {
        let shared_values = given.values.intersection(&sent.values).count();
        Self {
            is_traced: false,
            is_declared: false,
            has_its_name: function.bare_name().eq_ignore_ascii_case(call.own_name())
                || only_wraps(function, call) && function.effect == call.effect,
            shared_values,
            has_all_values: shared_values == given.values.len(),
            shared_words: given.words.intersection(&sent.words).count(),
        }
    }

    /// Whether the two have anything in common.
    pub(super) fn is_some(self) -> bool {
        self.is_traced || self.is_declared || self.has_its_name || self.shared_values > 0 || self.shared_words > 0
    }
}

/// Whether `function` is only a client's name for the MCP tool that `call` went to.
pub(super) fn only_wraps(function: &Call, call: &Call) -> bool {
    let name = function.tool.to_lowercase();
    let Some(prefix) = name.strip_suffix(&call.tool.to_lowercase()) else { return false };
    matches!(call.kind, CallKind::Tool { .. }) && (prefix.is_empty() || prefix.ends_with(['_', '-', '.', '/', ':']))
}

/// Whether the catalog or a verb in its name says that `function` writes, rather than nothing being known of it.
pub(super) fn surely_writes(function: &Call, entry: Option<&Tool>) -> bool {
    let name = function.own_name();
    let is_said = entry.and_then(Tool::declared_effect).is_some();
    function.effect == Effect::Write && (is_said || name_says(name) == NameSays::Writes && !is_named_by_nouns(name))
}
