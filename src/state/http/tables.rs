//! Reads a JSON document as tables.

use seamline_core::json::Json;
use seamline_core::record::Entity;

use crate::Error;
use crate::filter::Filter;
use crate::scan::{Object, Scan, object};

/// A table that was found in the document.
enum Found {
    /// The objects of an array.
    Items(Vec<Object>),
    /// The plain values of one object. It needs no key, being the only row.
    Single(Object),
}

/// Adds the tables of `document`. If that is no object, it is called `name`.
pub(super) fn add(scan: &mut Scan<'_>, name: &str, document: Json) -> Result<(), Error> {
    let filter = scan.filter;
    let members = match document {
        Json::Object(members) => members,
        other => object([(name, other)]),
    };
    // Each plain value at the top is a table of its own, so that `ignore` can name a total or a time.
    let mut tables = Vec::new();
    for (name, value) in members {
        if let Some(plain) = collect(&name, value, filter, &mut tables)
            && filter.wants_column(&name, &name)
        {
            tables.push((name.clone(), Found::Single(Object::from([(name, plain)]))));
        }
    }

    scan.check_names(&tables.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
    let id = ["id".to_owned()];
    for (name, found) in tables.into_iter().filter(|(name, _)| filter.wants_table(name)) {
        let (key, rows) = match found {
            Found::Items(items) => (filter.key(&name).unwrap_or(&id), items),
            Found::Single(row) => (&[][..], vec![row]),
        };
        let lacking = |member: &&String| rows.iter().any(|row| !row.contains_key(*member));
        if let Some(member) = filter.key(&name).unwrap_or_default().iter().find(lacking) {
            scan.warnings.insert(format!("`keys` names `{member}`, which an item of `{name}` does not have"));
        }
        scan.objects(&name, Entity::Row, key, rows.into_iter().map(Ok))?;
    }
    Ok(())
}

/// Adds the tables in `value`, which is at `path`, or gives it back if it is plain.
fn collect(path: &str, value: Json, filter: &Filter, tables: &mut Vec<(String, Found)>) -> Option<Json> {
    let is_object = |value: &Json| matches!(value, Json::Object(_));
    let found = match value {
        Json::Array(items) if items.iter().all(is_object) => Found::Items(objects(items)),
        // Only `keys` can tell a map of records from a record whose members are objects.
        Json::Object(members) if filter.key(path).is_some() && members.values().all(is_object) => {
            Found::Items(objects(members.into_values()))
        }
        Json::Object(members) => {
            let mut row = Object::new();
            for (name, value) in members {
                if filter.wants_column(path, &name)
                    && let Some(plain) = collect(&format!("{path}.{name}"), value, filter, tables)
                {
                    row.insert(name, plain);
                }
            }
            if row.is_empty() {
                return None;
            }
            Found::Single(row)
        }
        plain => return Some(plain),
    };
    tables.push((path.to_owned(), found));
    None
}

fn objects(values: impl IntoIterator<Item = Json>) -> Vec<Object> {
    let members = |value| if let Json::Object(members) = value { Some(members) } else { None };
    values.into_iter().filter_map(members).collect()
}
