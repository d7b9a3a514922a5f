//! The limits on a probe, and its answer.

use std::time::Duration;

use seamline_core::json::Json;

use super::Error;
use super::scan::Object;
use super::table::Row;

pub const TIMEOUT: Duration = Duration::from_secs(10);
pub const MAX_ITEMS: usize = 10_000;
pub const MAX_BYTES: usize = 16 << 20;

/// The items of an answer. One that is too large is refused, since a part of it could pass a check that it fails.
#[derive(Default)]
pub struct Answer {
    items: Vec<Json>,
    bytes: usize,
}

impl Answer {
    pub fn push(&mut self, item: Json) -> Result<(), Error> {
        self.bytes += item.to_raw().get().len();
        self.items.push(item);
        if self.items.len() > MAX_ITEMS || self.bytes > MAX_BYTES {
            let limits = format!("{MAX_ITEMS} items or {} MiB", MAX_BYTES >> 20);
            return Err(Error::Probe(format!("the answer has more than {limits}; ask for less")));
        }
        Ok(())
    }

    /// Adds a row as an object. Joins repeat names, so a second `id` becomes `id_2`.
    pub fn push_row(&mut self, names: &[impl AsRef<str>], row: &Row) -> Result<(), Error> {
        let mut object = Object::new();
        for (name, value) in names.iter().map(AsRef::as_ref).zip(row.values()) {
            let mut spellings = std::iter::once(name.to_owned()).chain((2..).map(|nth| format!("{name}_{nth}")));
            object.insert(spellings.find(|name| !object.contains_key(name)).unwrap_or_default(), value);
        }
        self.push(Json::Object(object))
    }

    pub fn finish(self) -> Json {
        Json::Array(self.items)
    }
}
