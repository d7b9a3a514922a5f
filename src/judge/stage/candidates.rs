//! Narrows down the calls that may fit a pattern, so that many patterns need not each be tried on every call.

use std::collections::HashMap;

use seamline_catalog::ToolName;
use seamline_catalog::matcher::Matcher;

use crate::case::Action;

/// Calls, by their tools and by the values of their arguments. Each index is made when it is first needed.
pub(super) struct Candidates<'a> {
    pub actions: &'a [&'a Action<'a>],
    by_name: CallsByKey,
    by_argument: HashMap<Vec<&'a str>, CallsByKey>,
}

/// Indexes into the actions, by a key. A call whose key is masked or missing may fit any pattern.
#[derive(Default)]
struct CallsByKey {
    keyed: HashMap<String, Vec<usize>>,
    unkeyed: Vec<usize>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(actions: &'a [&'a Action<'a>]) -> Self {
        let mut by_name = CallsByKey::default();
        for (index, action) in actions.iter().enumerate() {
            for name in action.names() {
                let is_masked = name.contains('[');
                by_name.add(if is_masked { None } else { Some(ToolName::key_of(name)) }, index);
            }
        }
        Self { actions, by_name, by_argument: HashMap::new() }
    }

    /// The indexes, in order, of all the calls that may be of `tool` with `args`. Some of them may turn out not to be.
    pub(super) fn of(&mut self, tool: &ToolName, args: Option<&'a Matcher>) -> Vec<usize> {
        // A parameter of a path template is an argument that the call itself does not have.
        let fixed = match args {
            Some(matcher) if !tool.has_parameters() => matcher.fixed_values(),
            _ => Vec::new(),
        };
        for (path, _) in &fixed {
            self.by_argument.entry(path.clone()).or_insert_with(|| CallsByKey::of_argument(self.actions, path));
        }
        let by_argument = fixed.iter().map(|(path, key)| self.by_argument[path].lists(std::slice::from_ref(key)));
        let by_name = tool.keys().map(|keys| self.by_name.lists(&keys));
        let shortest =
            by_argument.chain(by_name).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut indexes = shortest.map_or_else(|| (0..self.actions.len()).collect(), |lists| lists.concat());
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }
}

impl CallsByKey {
    fn of_argument(actions: &[&Action<'_>], path: &[&str]) -> Self {
        let mut calls = Self::default();
        for (index, action) in actions.iter().enumerate() {
            // A pattern may speak of the call's arguments, or of its function's.
            let args = action.args().filter(|_| action.stands_for().is_none());
            calls.add(args.and_then(|args| Matcher::key_at(args, path)), index);
        }
        calls
    }

    fn add(&mut self, key: Option<String>, index: usize) {
        match key {
            Some(key) => self.keyed.entry(key).or_default().push(index),
            None => self.unkeyed.push(index),
        }
    }

    /// The lists of the calls that may have one of `keys`.
    fn lists(&self, keys: &[String]) -> Vec<&[usize]> {
        keys.iter().filter_map(|key| self.keyed.get(key)).chain([&self.unkeyed]).map(Vec::as_slice).collect()
    }
}
