//! Snapshots a table of a million rows twice and diffs it, and fails past 10 s or 256 MiB.
//!
//! `tests/postgres/run cargo bench --bench state`. Each case has a process of its own, so its peak memory is its own.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use seamline_evidence::keys::MaskKey;
use seamline_state::{Spec, StateReader};

const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_MIB: u64 = 256;
const CASE: &str = "SEAMLINE_BENCH_CASE";

// About 220 bytes a row, of which 144 are random hex digits.
const SQLITE: &str = "
    create table orders(id integer primary key, reference text, email text, status text, amount real,
                        quantity integer, created_at text, note text);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000000)
    insert into orders select i, hex(randomblob(16)), hex(randomblob(8)) || '@example.com', 'paid',
        abs(random() % 100000) / 100.0, i % 9, datetime(1700000000 + abs(random() % 30000000), 'unixepoch'),
        hex(randomblob(48)) from n;";
const POSTGRES: &str = "
    create table orders(id bigint primary key, reference uuid, email text, status text, amount numeric(10, 2),
                        quantity integer, created_at timestamptz, note text);
    insert into orders select i, gen_random_uuid(), left(md5(random()::text), 16) || '@example.com', 'paid',
        random() * 1000, i % 9, to_timestamp(1700000000 + random() * 30000000),
        md5(random()::text) || md5(random()::text) || md5(random()::text) from generate_series(1, 1000000) i;";
const TEN_CHANGES: &str = "
    update orders set status = 'refunded' where id in (7, 200007, 400007, 600007, 800007, 999999);
    delete from orders where id in (300000, 700000);
    insert into orders(id, status) values (1000001, 'new'), (1000002, 'new');";
/// The worst case: the snapshots share no block, so every row is held twice and compared.
const NEW_COLUMN: &str = "alter table orders add column coupon text;";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Ok(case) = env::var(CASE) else {
        for case in ["sqlite", "postgres"] {
            ensure!(Command::new(env::current_exe()?).env(CASE, case).status()?.success(), "{case} failed");
        }
        return Ok(());
    };
    if case == "sqlite" {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("orders.db");
        let database = rusqlite::Connection::open(&path)?;
        database.execute_batch(SQLITE)?;
        let spec = Spec { sqlite: Some(path.display().to_string()), ..Spec::default() };
        return measure(&case, &spec, async |sql| Ok(database.execute_batch(sql)?)).await;
    }
    let Ok(url) = env::var("SEAMLINE_TEST_POSTGRES") else {
        println!("postgres: skipped, since SEAMLINE_TEST_POSTGRES is not set");
        return Ok(());
    };
    let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    client.batch_execute(&format!("create schema bench; set search_path = bench; {POSTGRES}")).await?;
    let spec = Spec { postgres: Some(url), include: vec!["bench.*".into()], ..Spec::default() };
    let measured = measure(&case, &spec, async |sql| Ok(client.batch_execute(sql).await?)).await;
    client.batch_execute("drop schema bench cascade").await?;
    measured
}

async fn measure(case: &str, spec: &Spec, execute: impl AsyncFn(&str) -> Result<()>) -> Result<()> {
    let observer = StateReader::new(spec, Path::new("."), MaskKey::new("bench"))?;
    let run = async |what: &str, sql: &str, expected: usize| {
        let start = Instant::now();
        let before = observer.snapshot().await?;
        execute(sql).await?;
        let changes = before.changes_to(&observer.snapshot().await?);
        let (time, mib) = (start.elapsed(), peak_mib()?);
        println!("{case}, {what}: {time:.1?}, {mib} MiB at peak");
        ensure!(changes.list.len() == expected, "found {} changes, not {expected}", changes.list.len());
        Ok((time, mib))
    };
    let (time, mib) = run("ten changed rows", TEN_CHANGES, 10).await?;
    ensure!(time < MAX_TIME && mib < MAX_MIB, "the target is {MAX_TIME:?} and {MAX_MIB} MiB");
    run("a column added", NEW_COLUMN, 1).await.map(drop)
}

fn peak_mib() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status").context("peak memory is measured only on Linux")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kib.map(|kib: u64| kib / 1024).context("no peak was reported")
}
