//! A system's SQLite database.

use std::error::Error as StdError;
use std::fs;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::{Error, Setup};

/// A database that can be put back to how it began. Its errors are text, as that is what a tool answers with.
#[derive(Clone)]
pub(crate) struct Store {
    connection: Arc<Mutex<Connection>>,
    seed: &'static str,
}

impl Store {
    /// Opens `file` in the data folder, and fills it from the script `seed`.
    pub(crate) fn open(setup: &Setup, file: &str, seed: &'static str) -> Result<Self, Error> {
        let open = || -> Result<_, Box<dyn StdError>> {
            fs::create_dir_all(&setup.data)?;
            let connection = Connection::open(setup.data.join(file))?;
            // The data is thrown away before each episode, so it is not worth a wait for the disk.
            connection.pragma_update(None, "synchronous", "off")?;
            let store = Self { connection: Arc::new(Mutex::new(connection)), seed };
            store.reset()?;
            Ok(store)
        };
        open().map_err(|error| Error::Data(setup.data.clone(), error.to_string()))
    }

    pub(crate) fn reset(&self) -> Result<(), String> {
        let mut connection = self.connection.lock();
        let refill = connection.transaction().and_then(|all| all.execute_batch(self.seed).and_then(|()| all.commit()));
        refill.map_err(|error| error.to_string())
    }

    /// The row that `sql` finds for `id`.
    pub(crate) fn find<T>(&self, sql: &str, id: &str, read: fn(&Row<'_>) -> rusqlite::Result<T>) -> Result<T, String> {
        let found = self.connection.lock().query_row(sql, [id], read).optional();
        found.map_err(|error| error.to_string())?.ok_or_else(|| format!("there is no record of {id}"))
    }

    pub(crate) fn execute(&self, sql: &str, values: impl Params) -> Result<(), String> {
        self.connection.lock().execute(sql, values).map(drop).map_err(|error| error.to_string())
    }
}
