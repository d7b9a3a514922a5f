//! Reads a SQLite database. It is opened anew for each snapshot, so a file that has been replaced is read too.

mod probe;
mod writers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use seamline_core::json::Json;
use serde::de::IgnoredAny;

use self::writers::Writers;
use super::hash::Hasher;
use super::scan::Scan;
use super::sql::{quote, unreadable_table};
use super::table::{Cell, Column, Row};
use super::{Backend, Error, Spec};

/// How long to wait for a writer to finish.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a snapshot keeps starting again for the sake of writers.
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);
/// How many of SQLite's instructions run between two checks of the clock or the locks.
const INSTRUCTIONS: i32 = 10_000;

/// Lists each table, and whether it is virtual. Shadow tables, which hold a virtual table's data, are left out.
const TABLES: &str = r"
    select name, type = 'virtual' from pragma_table_list
    where schema = 'main' and type in ('table', 'virtual') and name not like 'sqlite\_%' escape '\'";
const COLUMNS: &str = "
    select name, type, dflt_value is not null or hidden > 1, pk from pragma_table_xinfo(?1)
    where hidden <> 1 order by cid";

struct Sqlite {
    path: PathBuf,
}

pub(crate) fn open(path: &str, _: &Spec, base_dir: &Path) -> Result<Box<dyn Backend>, Error> {
    Ok(Box::new(Sqlite { path: base_dir.join(path) }))
}

impl Backend for Sqlite {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        let start = Instant::now();
        loop {
            let mut connection = self.connect()?;
            let writers = Writers::give_way(&mut connection, &self.path).map_err(|error| self.unreadable(error))?;
            match self.read_tables(&connection, scan) {
                Err(_) if writers.interrupted() && start.elapsed() < RETRY_TIMEOUT => scan.restart(),
                Err(_) if writers.interrupted() => {
                    return Err(self.unreadable("it is written too often; set `pragma journal_mode = wal`"));
                }
                done => return done,
            }
        }
    }

    fn probe(&mut self, query: &str, hasher: &Hasher) -> Result<Json, Error> {
        probe::answer(self.connect()?, query, hasher)
    }
}

impl Sqlite {
    fn connect(&self) -> Result<Connection, Error> {
        if !self.path.is_file() {
            return Err(self.unreadable("there is no such file; check the path, or create the database first"));
        }
        let connection = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(|error| self.unreadable(error))?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(|error| self.unreadable(error))?;
        Ok(connection)
    }

    fn read_tables(&self, connection: &Connection, scan: &mut Scan<'_>) -> Result<(), Error> {
        let list = || -> rusqlite::Result<Vec<(String, bool)>> {
            // The transaction ends with the connection.
            connection.execute_batch("begin")?;
            connection.prepare(TABLES)?.query_map([], |row| row.try_into())?.collect()
        };
        let tables = list().map_err(|error| self.unreadable(error))?;
        scan.check_names(&tables.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
        let filter = scan.filter;
        let has_shadow = |name: &str| {
            let prefix = format!("{name}_");
            tables
                .iter()
                .any(|(other, is_virtual)| !is_virtual && other.starts_with(&prefix) && filter.wants_table(other))
        };
        for (name, is_virtual) in tables.iter().filter(|(name, _)| filter.wants_table(name)) {
            match columns(connection, name) {
                // This virtual table's module is missing, so SQLite lists its shadow tables as ordinary ones. They are
                // observed in its place.
                Err(error) if *is_virtual && error.to_string().contains("no such module") && has_shadow(name) => {}
                Err(error) => return Err(unreadable_table(name, error)),
                Ok((columns, key)) => read_rows(connection, scan, name, columns, &key)?,
            }
        }
        Ok(())
    }

    fn unreadable(&self, why: impl std::fmt::Display) -> Error {
        Error::Unreadable(format!("{} cannot be read: {why}", self.path.display()))
    }
}

/// The columns of a table, and its primary key. A rowid is no key: `vacuum` renumbers them.
fn columns(connection: &Connection, table: &str) -> rusqlite::Result<(Vec<Column>, Vec<String>)> {
    let mut columns = Vec::new();
    let mut key = Vec::new();
    for column in connection.prepare(COLUMNS)?.query_map([table], |row| row.try_into())? {
        let (name, kind, has_default, place_in_key): (String, String, bool, i64) = column?;
        if place_in_key > 0 {
            key.push(name.clone());
        }
        columns.push(Column { name, kind, has_default });
    }
    Ok((columns, key))
}

fn read_rows(
    connection: &Connection,
    scan: &mut Scan<'_>,
    name: &str,
    mut columns: Vec<Column>,
    key: &[String],
) -> Result<(), Error> {
    columns.retain(|column| scan.filter.wants_column(name, &column.name));
    let json: Vec<_> = columns.iter().map(|column| holds_json(&column.kind)).collect();
    // The `0` at the end of the list keeps the statement valid when every column is ignored.
    let selected: String = columns.iter().map(|column| quote(&column.name) + ", ").collect();
    let failed = |error| unreadable_table(name, error);
    let mut statement = connection.prepare(&format!("select {selected}0 from {}", quote(name))).map_err(failed)?;
    let mut found = statement.query([]).map_err(failed)?;

    let hasher = scan.hasher;
    let mut rows = scan.table(name, columns, key)?;
    while let Some(values) = found.next().map_err(failed)? {
        rows.push(&encode(values, &json, hasher).map_err(failed)?)?;
    }
    Ok(())
}

fn holds_json(declared_type: &str) -> bool {
    declared_type.to_ascii_lowercase().contains("json")
}

/// `json` says for each column whether it is declared to hold JSON, which SQLite does not enforce.
fn encode(values: &rusqlite::Row<'_>, json: &[bool], hasher: &Hasher) -> rusqlite::Result<Row> {
    let mut row = Row::default();
    for (at, &json) in json.iter().enumerate() {
        let cell = match values.get_ref(at)? {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Integer(number),
            ValueRef::Real(number) => Cell::Real(number),
            ValueRef::Blob(bytes) => Cell::Blob(bytes),
            ValueRef::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) if json && serde_json::from_str::<IgnoredAny>(text).is_ok() => Cell::Json(text),
                Ok(text) => Cell::Text(text),
                Err(_) => Cell::Blob(bytes),
            },
        };
        row.push(cell, hasher);
    }
    Ok(row)
}
