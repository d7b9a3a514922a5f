//! Finds the calls that may fit a pattern without trying each, so that a long list of patterns costs its length.

use std::collections::HashMap;

use seamline_catalog::ToolName;
use seamline_catalog::matcher::Matcher;

use crate::case::Action;

/// Calls, by their tools and by the values of their arguments. Each index is made when it is first needed.
pub(super) struct Candidates<'a> {
    pub actions: &'a [&'a Action<'a>],
    by_name: Index,
    by_argument: HashMap<Vec<&'a str>, Index>,
}

/// The places of calls by a key. One that has no key may fit anything.
#[derive(Default)]
struct Index {
    keyed: HashMap<String, Vec<usize>>,
    unkeyed: Vec<usize>,
}

impl<'a> Candidates<'a> {
    pub fn new(actions: &'a [&'a Action<'a>]) -> Self {
        let mut by_name = Index::default();
        for (place, action) in actions.iter().enumerate() {
            for name in action.names() {
                by_name.add((!name.contains('[')).then(|| ToolName::key_of(name)), place);
            }
        }
        Self { actions, by_name, by_argument: HashMap::new() }
    }

    /// The places, in order, of all calls that may be of `tool` with `args`, and perhaps of others.
    pub fn of(&mut self, tool: &ToolName, args: Option<&'a Matcher>) -> Vec<usize> {
        // A parameter of a path template is an argument that the call itself does not have.
        let fixed = args.filter(|_| !tool.has_parameters()).map(Matcher::fixed_values).unwrap_or_default();
        for (path, _) in &fixed {
            self.by_argument.entry(path.clone()).or_insert_with(|| Index::of_argument(self.actions, path));
        }
        let by_argument = fixed.iter().map(|(path, key)| self.by_argument[path].lists(std::slice::from_ref(key)));
        let by_name = tool.keys().map(|keys| self.by_name.lists(&keys));
        let shortest =
            by_argument.chain(by_name).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut places = shortest.map_or_else(|| (0..self.actions.len()).collect(), |lists| lists.concat());
        places.sort_unstable();
        places.dedup();
        places
    }
}

impl Index {
    fn of_argument(actions: &[&Action<'_>], path: &[&str]) -> Self {
        let mut index = Self::default();
        for (place, action) in actions.iter().enumerate() {
            index.add(action.args().and_then(|args| Matcher::key_at(args, path)), place);
        }
        index
    }

    fn add(&mut self, key: Option<String>, place: usize) {
        match key {
            Some(key) => self.keyed.entry(key).or_default().push(place),
            None => self.unkeyed.push(place),
        }
    }

    fn lists(&self, keys: &[String]) -> Vec<&[usize]> {
        keys.iter().filter_map(|key| self.keyed.get(key)).chain([&self.unkeyed]).map(Vec::as_slice).collect()
    }
}
