//! The limits on a probe, and its answer.

use std::time::Duration;

use seamline_core::json::Json;

use super::Error;
use super::scan::Object;
use super::table::Row;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const MAX_ITEMS: usize = 10_000;
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// Collects a probe's items. A result that is too large is refused, since a part of it could pass a check that the
/// whole would fail.
#[derive(Default)]
pub(crate) struct ProbeResult {
    items: Vec<Json>,
    bytes: usize,
}

impl ProbeResult {
    pub(crate) fn push(&mut self, item: Json) -> Result<(), Error> {
        self.bytes += item.to_raw().get().len();
        self.items.push(item);
        if self.items.len() > MAX_ITEMS || self.bytes > MAX_BYTES {
            let limits = format!("{MAX_ITEMS} items or {} MiB", MAX_BYTES >> 20);
            return Err(Error::Probe(format!("the answer has more than {limits}; ask for less")));
        }
        Ok(())
    }

    /// Adds a row as an object. Joins repeat names, so a second `id` becomes `id_2`.
    pub(crate) fn push_row(&mut self, names: &[impl AsRef<str>], row: &Row) -> Result<(), Error> {
        let mut object = Object::new();
        for (name, value) in names.iter().map(AsRef::as_ref).zip(row.values()) {
            let mut unique = name.to_owned();
            let mut nth = 1;
            while object.contains_key(&unique) {
                nth += 1;
                unique = format!("{name}_{nth}");
            }
            object.insert(unique, value);
        }
        self.push(Json::Object(object))
    }

    pub(crate) fn finish(self) -> Json {
        Json::Array(self.items)
    }
}
