//! Compares a request with a recorded one, and finds either the first difference or all that has changed by itself.
//!
//! This file walks the two. `place.rs` knows what each place in a conversation is, and `text.rs` compares the texts.

mod change;
mod durations;
mod folders;
mod ids;
mod order;
mod place;
mod text;
pub(crate) mod times;
mod tool;

use std::collections::BTreeSet;
use std::sync::Arc;

use seamline_core::json::Json;
use seamline_proxies::replay::Shape;

pub(crate) use self::change::{Change, ChangeKind};
use self::place::Place;
pub(crate) use self::place::Zone;
pub(crate) use self::text::{lead_of, pattern};
use crate::entry::{Asked, Part};

/// Two requests that are being compared.
pub(crate) struct Comparison<'a> {
    old: &'a Asked,
    new: &'a Asked,
    /// What earlier requests of the episode have shown to have changed.
    learned: &'a [Change],
    /// Finds the call that has an id, as an object with its `name`.
    find_call: &'a dyn Fn(&str) -> Option<Json>,
    changes: Vec<Change>,
    path: String,
}

/// Where two requests differ in a way that a reply could depend on.
pub(crate) struct Difference {
    pub path: String,
    pub zone: Zone,
    /// The recorded value and the new one.
    pub values: [Option<Json>; 2],
    /// A recorded text with the changes made that come before the difference, which shows where that is.
    pub aligned: Option<String>,
    /// The objects that the two stand in, and their key there. The other members may show a value to be a secret.
    pub holders: Option<([Json; 2], String)>,
}

type Compared = Result<(), Box<Difference>>;

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        old: &'a Asked,
        new: &'a Asked,
        learned: &'a [Change],
        find_call: &'a dyn Fn(&str) -> Option<Json>,
    ) -> Self {
        Self { old, new, learned, find_call, changes: Vec::new(), path: String::new() }
    }

    /// What has changed by itself, if nothing else has.
    pub(crate) fn run(mut self) -> Result<Vec<Change>, Box<Difference>> {
        let (old, new) = (self.old, self.new);
        for part in new.parts.iter().chain(old.parts.iter().filter(|part| new.part(&part.name).is_none())) {
            self.path.clone_from(&part.name);
            self.part(old.part(&part.name), new.part(&part.name), part.shape)?;
        }
        match self.changes.iter().find(|change| !self.is_consistent(change)) {
            Some(Change { path, old, new, .. }) => {
                let values = [old, new].map(|value| Some(value.as_str().into()));
                Err(Box::new(Difference {
                    path: path.clone(),
                    zone: Zone::Setting,
                    values,
                    aligned: None,
                    holders: None,
                }))
            }
            None => Ok(self.changes),
        }
    }

    fn part(&mut self, old: Option<&Part>, new: Option<&Part>, shape: Shape) -> Compared {
        let [old, new] = [old, new].map(|part| part.map_or(&[][..], |part| &part.values));
        let read = |values: &[Arc<str>], index: usize| Json::parse(values.get(index)?);
        let is_same =
            |index: &usize| old.get(*index).zip(new.get(*index)).is_some_and(|(old, new)| Arc::ptr_eq(old, new));
        let differing: Vec<_> = (0..old.len().max(new.len())).filter(|index| !is_same(index)).collect();
        let [old, new] =
            [old, new].map(|values| differing.iter().map(|&index| read(values, index)).collect::<Vec<_>>());
        let [old, new] = [&old, &new].map(|values| values.iter().map(Option::as_ref).collect());
        let is_list = matches!(shape, Shape::Messages | Shape::Tools);
        self.items(old, new, differing.into_iter().map(|index| is_list.then_some(index)), Place::of(shape))
    }

    /// Compares the items of two lists. `indices` has the number that each goes by, if any.
    fn items(
        &mut self,
        mut old: Vec<Option<&Json>>,
        new: Vec<Option<&Json>>,
        indices: impl Iterator<Item = Option<usize>>,
        place: Place<'_>,
    ) -> Compared {
        if self.reorder(&mut old, &new, place) {
            self.note(ChangeKind::Order, "", "");
        }
        for ((old, new), index) in old.into_iter().zip(new).zip(indices) {
            let step = index.map(|index| format!("[{index}]")).unwrap_or_default();
            self.within(&step, old, new, place)?;
        }
        Ok(())
    }

    fn within(&mut self, step: &str, old: Option<&Json>, new: Option<&Json>, place: Place<'_>) -> Compared {
        let length = self.path.len();
        self.path.push_str(step);
        match (place.meaningful(old), place.meaningful(new)) {
            (Some(old), Some(new)) => self.values(old, new, place)?,
            (None, None) => {}
            (old, new) => return Err(self.difference(old.cloned(), new.cloned(), place)),
        }
        self.path.truncate(length);
        Ok(())
    }

    fn values(&mut self, old: &Json, new: &Json, place: Place<'_>) -> Compared {
        match (old, new) {
            _ if old == new => Ok(()),
            (Json::Object(_), Json::Object(_)) => self.objects(old, new, place.inside(new)),
            (Json::Array(old), Json::Array(new)) => {
                let length = old.len().max(new.len());
                let [old, new] = [old, new].map(|items| (0..length).map(|index| items.get(index)).collect());
                self.items(old, new, (0..length).map(Some), place)
            }
            (Json::String(old), Json::String(new)) if place.is_text() => match (container(old), container(new)) {
                (Some(old), Some(new)) => self.values(&old, &new, place.in_payload()),
                _ => self.texts(old, new, place).map_err(|aligned| {
                    let mut difference = self.difference(Some(old.as_str().into()), Some(new.as_str().into()), place);
                    difference.aligned = Some(aligned);
                    difference
                }),
            },
            (Json::Number(_), Json::Number(_))
                if place.is_text() && self.texts(&old.to_string(), &new.to_string(), place).is_ok() =>
            {
                Ok(())
            }
            _ => Err(self.difference(Some(old.clone()), Some(new.clone()), place)),
        }
    }

    fn objects(&mut self, old: &Json, new: &Json, place: Place<'_>) -> Compared {
        let keys: BTreeSet<_> = old.members().chain(new.members()).map(|(key, _)| key).collect();
        for key in keys.into_iter().filter(|key| !place.ignores(key)) {
            if place.has_call_id_at(key, new) {
                if let (Some(Json::String(old)), Some(Json::String(new))) = (old.get(key), new.get(key))
                    && old != new
                {
                    self.note(ChangeKind::CallId, old, new);
                }
                continue;
            }
            self.within(&format!(".{key}"), old.get(key), new.get(key), place.at(key)).map_err(|mut difference| {
                difference.holders.get_or_insert_with(|| ([old.clone(), new.clone()], key.to_owned()));
                difference
            })?;
        }
        Ok(())
    }

    fn note(&mut self, kind: ChangeKind, old: &str, new: &str) {
        self.changes.push(Change { kind, old: old.to_owned(), new: new.to_owned(), path: self.path.clone() });
    }

    fn difference(&self, old: Option<Json>, new: Option<Json>, place: Place<'_>) -> Box<Difference> {
        Box::new(Difference {
            path: self.path.clone(),
            zone: place.zone,
            values: [old, new],
            aligned: None,
            holders: None,
        })
    }

    /// Whether an id has been renamed everywhere, and to a name of its own. Otherwise things that were one are now two,
    /// or the other way round.
    fn is_consistent(&self, change: &Change) -> bool {
        let Change { kind, old, new, .. } = change;
        let others = || self.changes.iter().filter(|other| other.kind == *kind);
        let is_one_to_one = || others().all(|other| (other.old == *old) == (other.new == *new));
        match kind {
            ChangeKind::CallId => {
                // Some clients number their calls, so that the new id of one may be the old id of another.
                let is_gone = !self.new.has_text(&format!("\"{old}\"")) || others().any(|other| other.new == *old);
                is_one_to_one() && is_gone
            }
            ChangeKind::Id => {
                let was_renamed_so = self.learned.iter().all(|known| known.old != *old || known.new == *new);
                is_one_to_one() && was_renamed_so && !self.new.has_text(old) && !self.old.has_text(new)
            }
            ChangeKind::Counter { .. } => is_one_to_one(),
            _ => true,
        }
    }
}

/// The object or array that `text` spells, as the arguments of a call and most results do.
pub(crate) fn container(text: &str) -> Option<Json> {
    if text.trim_start().starts_with(['{', '[']) { Json::parse(text) } else { None }
}
