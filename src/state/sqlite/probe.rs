//! Runs a probe on SQLite, and refuses any query that is not one statement that only reads.

use std::time::Instant;

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode};
use seamline_core::json::Json;

use super::{INSTRUCTIONS, encode, holds_json};
use crate::Error;
use crate::hash::Hasher;
use crate::probe::{MAX_BYTES, ProbeResult, TIMEOUT};
use crate::sql::not_a_query;

/// The pragmas whose argument names what to describe, rather than a new setting.
const DESCRIBING: [&str; 6] =
    ["table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list"];

/// The rows of `query`, as an array of objects.
pub(super) fn answer(mut connection: Connection, query: &str, hasher: &Hasher) -> Result<Json, Error> {
    let start = Instant::now();
    connection.progress_handler(INSTRUCTIONS, Some(move || start.elapsed() > TIMEOUT)).map_err(failed)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_BYTES as i32).map_err(failed)?;
    connection.authorizer(Some(authorize)).map_err(failed)?;

    let mut statement = connection.prepare(query).map_err(failed)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(not_a_query());
    }
    let describe =
        |column: rusqlite::Column<'_>| (column.name().to_owned(), column.decl_type().is_some_and(holds_json));
    let (names, json): (Vec<_>, Vec<_>) = statement.columns().map(describe).unzip();
    let mut rows = statement.query([]).map_err(failed)?;
    let mut answer = ProbeResult::default();
    while let Some(values) = rows.next().map_err(failed)? {
        answer.push_row(&names, &encode(values, &json, hasher).map_err(failed)?)?;
    }
    Ok(answer.finish())
}

/// Refuses the changes that SQLite counts as read-only, or that take effect while a statement is being prepared.
fn authorize(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Attach { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, pragma_value: Some(_) }
            if !DESCRIBING.iter().any(|name| name.eq_ignore_ascii_case(pragma_name)) =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

fn failed(error: rusqlite::Error) -> Error {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::AuthorizationForStatementDenied), _)
        | (_, rusqlite::Error::MultipleStatement | rusqlite::Error::Empty) => not_a_query(),
        (Some(ErrorCode::OperationInterrupted), _) => Error::Probe(format!("the query took more than {TIMEOUT:?}")),
        (_, error) => Error::Probe(format!("the query failed: {error}")),
    }
}
