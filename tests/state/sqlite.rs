use std::fs;

use crate::state::rig::{Database, assert_fails, assert_masked_like_a_call, changes, heads, observer, probe, series};

const ORDERS: &str = "
    create table orders(id integer primary key autoincrement, total real);
    insert into orders values (1, 10.5), (2, 20), (3, 30);";

#[tokio::test]
async fn inserts_updates_and_deletes_appear_as_exactly_those() {
    for mode in ["delete", "wal"] {
        let database = Database::new("", &format!("pragma journal_mode = {mode}; {ORDERS}"));
        let sql = "insert into orders values (10, null); update orders set total = 42.5 where id = 1;
                   update orders set total = total; delete from orders where id = 2";
        assert_eq!(
            database.changes(sql).await,
            [
                r#"Update Row orders {"id":1} {"id":1,"total":10.5} {"id":1,"total":42.5}"#,
                r#"Delete Row orders {"id":2} {"id":2,"total":20.0} -"#,
                r#"Insert Row orders {"id":10} - {"id":10,"total":null}"#,
            ]
        );
        assert_eq!(database.changes("begin; delete from orders").await, [""; 0], "it is not committed");
        let snapshot = database.observer.snapshot().await.unwrap();
        assert_eq!(snapshot.record().tables.unwrap().get(), r#"{"orders":3}"#);
    }
}

#[tokio::test]
async fn a_row_is_masked_like_a_call() {
    let database = Database::new("", "create table users(email primary key, password)");
    let insert = "insert into users values ('ada@example.com', 'hunter2')";
    assert_masked_like_a_call(&database.observer, async || database.connection.execute_batch(insert).unwrap()).await;
}

#[tokio::test]
async fn every_kind_of_table_and_value_is_read() {
    let tables = r#"
        create table "a""b;"("select" text, "c.d" int, primary key ("select", "c.d")) without rowid;
        create table kinds(b blob, j json, broken json, t text, big int, r real, twice as (big / 2));
        create virtual table search using fts5(body);
        create view seen as select * from kinds;"#;
    let rows = r#"
        insert into "a""b;" values (char(30, 31, 10), 1);
        insert into kinds values (x'00ff', '{"b": [1.50]}', '{', cast(x'ff' as text), 9007199254740993, 1e999);
        insert into search values ('hello');"#;
    assert_eq!(
        Database::new("", tables).changes(rows).await,
        [
            r#"Insert Row a"b; {"c.d":1,"select":"\u001e\u001f\n"} - {"c.d":1,"select":"\u001e\u001f\n"}"#,
            concat!(
                r#"Insert Row kinds - - {"b":{"digest":#,"size":2},"big":9007199254740993,"broken":"{","#,
                r#""j":{"b":[1.50]},"r":"Infinity","t":{"digest":#,"size":1},"twice":4503599627370496}"#
            ),
            r#"Insert Row search - - {"body":"hello"}"#,
        ]
    );
}

#[tokio::test]
async fn bookkeeping_raises_no_alarm() {
    let settings = "ignore: checkpoint*\nignore_columns: [updated_at, a.seen]";
    let tables = "create table Checkpoints(n); create table a(updated_at, seen); create table b(updated_at, seen);
                  insert into a values (0, 0); insert into b values (0, 0)";
    let database = Database::new(settings, tables);
    let noise = "insert into checkpoints values (1); update a set seen = 1; update b set updated_at = 1";
    assert_eq!(database.changes(noise).await, [""; 0]);
    assert_eq!(
        database.changes("insert into a values (2, 2); insert into b values (2, 2)").await,
        ["Insert Row a - - {}", r#"Insert Row b - - {"seen":2}"#]
    );
}

#[tokio::test]
async fn a_replaced_file_is_followed_and_a_missing_one_is_not_made() {
    let (database, other) =
        (Database::new("", ORDERS), Database::new("", &format!("{ORDERS} delete from orders where id = 3")));
    let path = database.folder.path().join("app.db");
    let replace = async || fs::rename(other.folder.path().join("app.db"), &path).unwrap();
    assert_eq!(heads(&changes(&database.observer, replace).await), [r#"Delete Row orders {"id":3}"#]);

    assert_fails(other.observer.snapshot().await, "there is no such file");
    assert_eq!(fs::read_dir(&other.folder).unwrap().count(), 0);
    fs::write(other.folder.path().join("notes.txt"), "not a database at all").unwrap();
    assert_fails(observer("sqlite: notes.txt", &other.folder).snapshot().await, "not a database");
}

/// Locks are between processes, so the test runs itself again as the writer.
#[tokio::test]
async fn a_long_read_gives_way_to_a_writer() {
    const WRITE_TO: &str = "SEAMLINE_TEST_WRITE_TO";
    if let Ok(path) = std::env::var(WRITE_TO) {
        let writer = rusqlite::Connection::open(path).unwrap();
        writer.busy_timeout(std::time::Duration::ZERO).unwrap();
        // Until a reader is seen to hold its lock. A commit that then has to wait is what the reader must notice.
        let unopposed = |_: &u32| writer.execute_batch("begin exclusive; rollback").is_ok();
        let pause = |_| std::thread::sleep(std::time::Duration::from_millis(5));
        for _ in 0..3 {
            (0..2000).take_while(unopposed).for_each(pause);
            pause(0);
        }
        writer.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
        return writer.execute_batch("insert into a values (1)").unwrap();
    }
    let tables = format!("create table a(n); create table b(n); insert into b select i from {}", series(500_000));
    let Database { folder, observer, .. } = Database::new("", &tables);
    let mut writer = tokio::process::Command::new(std::env::current_exe().unwrap());
    writer
        .args(["--exact", "state::sqlite::a_long_read_gives_way_to_a_writer"])
        .env(WRITE_TO, folder.path().join("app.db"));
    let (written, snapshot) = tokio::join!(writer.output(), observer.snapshot());
    assert!(written.unwrap().status.success());
    // A read that had kept its lock would have ended before the write.
    assert_eq!(snapshot.unwrap().record().tables.unwrap().get(), r#"{"a":1,"b":500000}"#);
}

#[tokio::test]
async fn a_probe_answers_with_named_columns() {
    let Database { observer, folder: _folder, .. } = Database::new("", ORDERS);
    assert_eq!(probe(&observer, "select count(*) as n from orders; -- all").await, r#"[{"n":3}]"#);
    assert_eq!(
        probe(&observer, "select a.id, b.id from orders a, orders b where a.id > b.id + 1").await,
        r#"[{"id":3,"id_2":1}]"#
    );
    assert_eq!(probe(&observer, "select value from json_each('[7]')").await, r#"[{"value":7}]"#);
    assert_eq!(probe(&observer, "select * from orders where id = 9").await, "[]");
    assert_fails(observer.probe("select * from ordres").await, "no such table: ordres");
    assert_fails(observer.probe(&format!("select * from {}", series(10_001))).await, "more than 10000 items");
}

#[tokio::test]
async fn a_probe_cannot_write() {
    let database = Database::new("", ORDERS);
    let copy = database.folder.path().join("copy.db").display().to_string();
    let attempts = async || {
        for sql in [
            "delete from orders returning id",
            "select 1; delete from orders",
            "select 1; select 2",
            "pragma user_version = 3",
            "create temp table t(n)",
            "begin",
            "",
            &format!("attach '{copy}' as copy"),
            &format!("vacuum into '{copy}'"),
        ] {
            assert_fails(database.observer.probe(sql).await, "one statement that only reads");
        }
    };
    assert_eq!(changes(&database.observer, attempts).await, [""; 0]);
    assert_eq!(fs::read_dir(&database.folder).unwrap().count(), 1);
}

#[tokio::test]
async fn an_endless_probe_is_stopped() {
    let endless = "with recursive n(i) as (select 1 union all select i from n) select count(*) from n";
    assert_fails(Database::new("", ORDERS).observer.probe(endless).await, "took more than 10s");
}

#[tokio::test]
async fn a_virtual_table_without_its_module_is_read_by_its_shadows_or_is_an_error() {
    let table = "pragma writable_schema = on;
        insert into sqlite_schema values ('table', 'far', 'far', 0, 'create virtual table far using unknown(a)')";
    assert_fails(Database::new("", table).observer.snapshot().await, "`far` cannot be read: no such module");
    let shadowed = Database::new("", &format!("create table far_data(n); {table}"));
    assert_eq!(shadowed.changes("insert into far_data values (1)").await, [r#"Insert Row far_data - - {"n":1}"#]);
}
