//! Reads a PostgreSQL database.
//!
//! Each snapshot and probe has a connection of its own. So a restart of the server does no harm, and no idle session
//! stops a reset script from dropping the database.
//!
//! No statement is prepared under a name. Behind a pooler in transaction mode it would stay on the server's connection,
//! and clash with the next client's. The driver prepares some itself on meeting a type that is not built in, so every
//! column is cast to one that is.

mod address;
mod tls;

use std::error::Error as _;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use seamline_core::json::Json;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::hash::Hasher;
use super::probe::{self, ProbeResult};
use super::scan::Scan;
use super::sql::{not_a_query, quote, unreadable_table};
use super::table::{Cell, Column, Row};
use super::{Backend, Error, SNAPSHOT_TIMEOUT, Spec, block_on};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// With `row_security` off, a policy that would hide rows is an error. The other settings make equal data read
/// alike, and in the same order, whatever the server's defaults are.
const BEGIN: &str = "
    begin isolation level repeatable read read only;
    set local row_security = off;
    set local lock_timeout = '10s';
    set local timezone = 'UTC';
    set local intervalstyle = 'iso_8601';
    set local extra_float_digits = 3;
    set local synchronize_seqscans = off;";

/// Plain, partitioned and foreign tables, and the materialized views that have been filled.
///
/// The catalog, unlike `information_schema`, also lists what we have no right to read.
const TABLES: &str = r"
    select n.nspname::text, c.relname::text, c.relkind = 'p', a.names, a.types, a.bases, a.defaults,
        array(select attname::text from pg_attribute join pg_index on indrelid = attrelid
              where attrelid = c.oid and indisprimary and attnum = any(indkey[:indnkeyatts - 1]) order by attnum)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace, lateral (
        select coalesce(array_agg(attname::text order by attnum), '{}') names,
            coalesce(array_agg(format_type(atttypid, atttypmod) order by attnum), '{}') types,
            coalesce(array_agg(coalesce(nullif(typbasetype, 0), atttypid) order by attnum), '{}') bases,
            coalesce(array_agg(atthasdef or attidentity <> '' order by attnum), '{}') defaults
        from pg_attribute join pg_type t on t.oid = atttypid where attrelid = c.oid and attnum > 0 and not attisdropped
    ) a
    where c.relkind in ('r', 'p', 'f', 'm') and c.relispopulated and not c.relispartition
        and n.nspname <> 'information_schema' and n.nspname not like 'pg\_%'
    order by 1, 2";
const ANY_LARGE_OBJECT: &str = "select 1 from pg_catalog.pg_largeobject_metadata limit 1";

struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
}

/// How a column is fetched. The server writes the JSON for all but the commonest types, so every type is known.
#[derive(Clone, Copy)]
enum Fetch {
    Text,
    Integer,
    Blob,
    Json,
}

/// A table as the catalog describes it.
struct Relation {
    name: String,
    /// What follows `from` to read each of its rows once.
    from: String,
    columns: Vec<(Column, Fetch)>,
    key: Vec<String>,
}

pub(crate) fn open(url: &str, _: &Spec, base_dir: &Path) -> Result<Box<dyn Backend>, Error> {
    let (config, trust) = address::parse(url, base_dir).map_err(|why| Error::spec("postgres", why))?;
    Ok(Box::new(Postgres { config, tls: tls::connector(&trust).map_err(|why| Error::spec("postgres", why))? }))
}

impl Backend for Postgres {
    fn read(&mut self, scan: &mut Scan<'_>) -> Result<(), Error> {
        block_on(CONNECT_TIMEOUT + SNAPSHOT_TIMEOUT, async {
            let client = self.begin(SNAPSHOT_TIMEOUT).await?;
            let listed = client.query_typed(TABLES, &[]).await.map_err(unreadable)?;
            let mut tables: Vec<_> = listed.iter().map(Relation::new).collect::<Result<_, _>>().map_err(unreadable)?;
            if !client.query_typed(ANY_LARGE_OBJECT, &[]).await.map_err(unreadable)?.is_empty() {
                tables.push(Relation::large_objects());
            }
            scan.check_names(&tables.iter().map(|table| table.name.as_str()).collect::<Vec<_>>());

            let filter = scan.filter;
            let hasher = scan.hasher;
            for Relation { name, from, mut columns, key } in tables {
                if !filter.wants_table(&name) {
                    continue;
                }
                columns.retain(|(column, _)| filter.wants_column(&name, &column.name));
                let (columns, fetches): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
                let list = select_list(columns.iter().map(|column| &column.name), &fetches);
                let mut rows = scan.table(&name, columns, &key)?;
                let failed = |error| unreadable_table(&name, explain(&error));
                each_row(&client, &format!("select {list} from {from}"), &fetches, hasher, failed, |row| {
                    rows.push(row)
                })
                .await?;
            }
            client.batch_execute("rollback").await.map_err(unreadable)
        })
    }

    fn probe(&mut self, query: &str, hasher: &Hasher) -> Result<Json, Error> {
        block_on(CONNECT_TIMEOUT + probe::TIMEOUT, async {
            let client = self.begin(probe::TIMEOUT).await?;
            let query = query.trim_end_matches([';', ' ', '\t', '\r', '\n']);
            let names = column_names(&client, query).await?;
            let aliases: Vec<_> = (0..names.len()).map(|at| format!("c{at}")).collect();
            let with = format!("with seamline_probe({}) as ({query}\n)", aliases.join(", "));
            let fetches = column_fetches(&client, &with, &aliases).await?;
            let list = select_list(&aliases, &fetches);
            let wrapped = format!("{with} select {list} from seamline_probe limit {}", probe::MAX_ITEMS + 1);
            let mut answer = ProbeResult::default();
            each_row(&client, &wrapped, &fetches, hasher, query_failed, |row| answer.push_row(&names, row)).await?;
            client.batch_execute("rollback").await.map_err(unreadable)?;
            Ok(answer.finish())
        })
    }
}

impl Postgres {
    /// A client in a read-only transaction, whose statements may each take `limit`.
    async fn begin(&self, limit: Duration) -> Result<Client, Error> {
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.config.connect(self.tls.clone())).await;
        let silent = |_| Error::Unreadable(format!("PostgreSQL did not answer within {CONNECT_TIMEOUT:?}"));
        let (client, connection) = connecting.map_err(silent)?.map_err(unreadable)?;
        tokio::spawn(connection);
        let begin = format!("{BEGIN} set local statement_timeout = {}", limit.as_millis());
        client.batch_execute(&begin).await.map_err(unreadable)?;
        Ok(client)
    }
}

impl Relation {
    /// Reads one row of the [`TABLES`] query.
    fn new(row: &tokio_postgres::Row) -> Result<Self, tokio_postgres::Error> {
        let schema: &str = row.try_get(0)?;
        let table: &str = row.try_get(1)?;
        let partitioned: bool = row.try_get(2)?;
        let names: Vec<String> = row.try_get(3)?;
        let kinds: Vec<String> = row.try_get(4)?;
        let types: Vec<u32> = row.try_get(5)?;
        let defaults: Vec<bool> = row.try_get(6)?;
        let columns = names.into_iter().zip(kinds).zip(defaults);
        let columns = columns.map(|((name, kind), has_default)| Column { name, kind, has_default });
        Ok(Self {
            name: if schema == "public" { table.to_owned() } else { format!("{schema}.{table}") },
            // A partition is read through its parent, and a table that merely inherits is read by itself.
            from: format!("{}{}.{}", if partitioned { "" } else { "only " }, quote(schema), quote(table)),
            columns: columns.zip(types.into_iter().map(Fetch::new)).collect(),
            key: row.try_get(7)?,
        })
    }

    /// The large objects, as a table. They must be read separately, since a row that owns one holds only its number.
    fn large_objects() -> Self {
        let column = |name: &str, kind: &str| Column { name: name.into(), kind: kind.into(), has_default: false };
        Self {
            name: "pg_largeobject".into(),
            from: "(select oid, pg_catalog.lo_get(oid) as data from pg_catalog.pg_largeobject_metadata) objects".into(),
            columns: vec![(column("oid", "oid"), Fetch::Integer), (column("data", "bytea"), Fetch::Blob)],
            key: vec!["oid".into()],
        }
    }
}

impl Fetch {
    fn new(oid: u32) -> Self {
        match Type::from_oid(oid) {
            Some(Type::TEXT | Type::VARCHAR | Type::UUID) => Self::Text,
            Some(Type::INT2 | Type::INT4 | Type::INT8) => Self::Integer,
            Some(Type::BYTEA) => Self::Blob,
            _ => Self::Json,
        }
    }

    fn expression(self, column: &str) -> String {
        match self {
            Self::Text => format!("{column}::text"),
            Self::Integer => format!("{column}::int8"),
            Self::Blob => format!("{column}::bytea"),
            Self::Json => format!("pg_catalog.to_json({column})::text"),
        }
    }

    fn cell(self, row: &tokio_postgres::Row, at: usize) -> Result<Cell<'_>, tokio_postgres::Error> {
        let cell = match self {
            Self::Text => row.try_get::<_, Option<_>>(at)?.map(Cell::Text),
            Self::Integer => row.try_get::<_, Option<_>>(at)?.map(Cell::Integer),
            Self::Blob => row.try_get::<_, Option<_>>(at)?.map(Cell::Blob),
            Self::Json => row.try_get::<_, Option<_>>(at)?.map(Cell::Json),
        };
        Ok(cell.unwrap_or(Cell::Null))
    }
}

/// The names of the columns of `query`.
///
/// They come from a cursor. Declaring one runs nothing, and proves that `query` is one whole statement that only reads.
async fn column_names(client: &Client, query: &str) -> Result<Vec<String>, Error> {
    let declared = client.execute_typed(&format!("declare seamline_cursor cursor for {query}"), &[]).await;
    declared.map_err(|error| match error.code() {
        Some(&SqlState::SYNTAX_ERROR) => Error::Probe(format!("{}: {}", not_a_query(), explain(&error))),
        _ => query_failed(error),
    })?;
    let described = client.simple_query("fetch 0 from seamline_cursor").await.map_err(query_failed)?;
    match described.first() {
        Some(SimpleQueryMessage::RowDescription(columns)) if !columns.is_empty() => {
            Ok(columns.iter().map(|column| column.name().to_owned()).collect())
        }
        _ => Err(not_a_query()),
    }
}

/// How to fetch each column of the query in `with`.
///
/// The types are taken from a row of nulls, so that the query does not run. `coalesce` gives a domain's base type.
async fn column_fetches(client: &Client, with: &str, aliases: &[String]) -> Result<Vec<Fetch>, Error> {
    let types: Vec<_> = aliases.iter().map(|alias| format!("pg_typeof(coalesce({alias}, null))::oid")).collect();
    let query =
        format!("{with} select array[{}] from (select) one left join seamline_probe on false", types.join(", "));
    let row = client.query_typed_one(&query, &[]).await.map_err(query_failed)?;
    Ok(row.try_get::<_, Vec<u32>>(0).map_err(query_failed)?.into_iter().map(Fetch::new).collect())
}

fn select_list<'a>(names: impl IntoIterator<Item = &'a String>, fetches: &[Fetch]) -> String {
    names.into_iter().zip(fetches).map(|(name, fetch)| fetch.expression(&quote(name))).collect::<Vec<_>>().join(", ")
}

/// Streams the rows of `query`, so that they are never all held uncompressed.
async fn each_row(
    client: &Client,
    query: &str,
    fetches: &[Fetch],
    hasher: &Hasher,
    failed: impl Fn(tokio_postgres::Error) -> Error,
    mut visit: impl FnMut(&Row) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut found = pin!(client.query_typed_raw::<i32, _>(query, []).await.map_err(&failed)?);
    let mut row = Row::default();
    while let Some(values) = found.try_next().await.map_err(&failed)? {
        row.clear();
        for (at, fetch) in fetches.iter().enumerate() {
            row.push(fetch.cell(&values, at).map_err(&failed)?, hasher);
        }
        visit(&row)?;
    }
    Ok(())
}

fn query_failed(error: tokio_postgres::Error) -> Error {
    Error::Probe(format!("the query failed: {}", explain(&error)))
}

fn unreadable(error: tokio_postgres::Error) -> Error {
    Error::Unreadable(format!("PostgreSQL cannot be read: {}", explain(&error)))
}

/// The server's message without its detail, which can quote whole rows.
fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
