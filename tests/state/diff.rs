//! The shared diff, seen through SQLite.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use seamline_core::record::ChangeKind;
use seamline_state::MAX_CHANGES;

use crate::state::rig::{Database, heads, series};

type Row = (u16, u8);

/// What the diff should find, by the slowest and plainest means.
fn model(before: &[Row], after: &[Row], keyed: bool) -> Vec<String> {
    let mut gone = before.to_vec();
    let mut come = after.to_vec();
    come.retain(|row| gone.iter().position(|old| old == row).map(|at| gone.remove(at)).is_none());
    let mut by_key = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, rows) in [gone, come].iter().enumerate() {
        for (k, v) in rows {
            let key = if keyed { format!(r#"{{"k":{k}}}"#) } else { "-".into() };
            by_key.entry(key).or_default()[side].push(format!(r#"{{"k":{k},"v":{v}}}"#));
        }
    }
    let mut lines = Vec::new();
    for (key, [gone, come]) in by_key {
        if let (true, [old], [new]) = (keyed, &gone[..], &come[..]) {
            lines.push(format!("Update Row t {key} {old} {new}"));
        } else {
            lines.extend(gone.iter().map(|old| format!("Delete Row t {key} {old} -")));
            lines.extend(come.iter().map(|new| format!("Insert Row t {key} - {new}")));
        }
    }
    lines.sort();
    lines
}

fn fill(rows: &[Row]) -> String {
    let inserts: String = rows.iter().map(|(k, v)| format!("insert into t values ({k}, {v});")).collect();
    format!("begin; delete from t; {inserts} commit;")
}

#[test]
fn the_diff_agrees_with_a_naive_model() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let config = Config { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    // Enough rows for several blocks, and few enough values for repeated keys and repeated rows.
    let row = || (0..600u16, 0..3u8);
    let cases = (vec(row(), 0..1500), vec((0..1500usize, 0..4u8, row()), 0..30), proptest::bool::ANY);
    let outcome = TestRunner::new(config).run(&cases, |(before, edits, keyed)| {
        let mut after = before.clone();
        for (at, edit, row) in edits {
            match (edit, at % after.len().max(1)) {
                (1, at) if at < after.len() => after[at].1 = row.1,
                (2, at) if at < after.len() => drop(after.remove(at)),
                (3, at) => after.rotate_left(at),
                (_, at) => after.insert(at, row),
            }
        }
        let settings = if keyed { "keys: {t: k}" } else { "" };
        let database = Database::new(settings, &format!("create table t(k, v); {}", fill(&before)));
        let mut found = runtime.block_on(database.changes(&fill(&after)));
        found.sort();
        proptest::prop_assert_eq!(found, model(&before, &after, keyed));
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn the_order_of_rows_is_no_change() {
    let database = Database::new("", &format!("create table t(n); insert into t select i from {}", series(2000)));
    let reverse = format!("delete from t; insert into t select 2001 - i from {}", series(2000));
    assert_eq!(database.changes(&reverse).await, [""; 0]);
}

#[tokio::test]
async fn a_change_of_columns_is_not_a_change_of_every_row() {
    let table = format!("create table t(id primary key, a, b); insert into t select i, i, i from {}", series(900));
    let database = Database::new("", &table);
    for alter in ["add column c", "add column d default 'x'", "rename column a to e", "drop column b"] {
        assert_eq!(heads(&database.changes(&format!("alter table t {alter}")).await), ["Update Schema t -"], "{alter}");
    }
    let changes =
        database.changes("alter table t add f; update t set f = 1 where id = 5; update t set e = 0 where id = 10");
    assert_eq!(heads(&changes.await), ["Update Schema t -", r#"Update Row t {"id":5}"#, r#"Update Row t {"id":10}"#]);
}

#[tokio::test]
async fn a_table_comes_and_goes_with_its_rows() {
    let database = Database::new("", "");
    let schema = r#"{"columns":[{"name":"id","type":"INT","has_default":false}],"key":["id"]}"#;
    assert_eq!(
        database.changes("create table t(id int primary key); insert into t values (1)").await,
        [&format!("Insert Schema t - - {schema}"), r#"Insert Row t {"id":1} - {"id":1}"#]
    );
    assert_eq!(heads(&database.changes("drop table t").await), ["Delete Schema t -", r#"Delete Row t {"id":1}"#]);
}

#[tokio::test]
async fn past_the_limit_the_list_is_incomplete_but_true() {
    let table =
        format!("create table t(id primary key, v); insert into t select i, 0 from {}", series(MAX_CHANGES + 1));
    let database = Database::new("", &table);
    let before = database.observer.snapshot().await.unwrap();
    database.connection.execute_batch("update t set v = 1").unwrap();
    let changes = before.changes_to(&database.observer.snapshot().await.unwrap());
    assert!(changes.incomplete.unwrap().contains("more than 100000 changes"));
    assert_eq!(changes.list.len(), MAX_CHANGES);
    assert!(changes.list.iter().all(|change| change.record().op == ChangeKind::Update));
}
