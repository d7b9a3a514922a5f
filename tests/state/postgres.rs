//! These need a server: `tests/postgres/run cargo test --test main state::postgres -- --ignored`.

use seamline_state::StateReader;
use tokio_postgres::{Client, NoTls};

use crate::state::rig::{assert_fails, assert_masked_like_a_call, changes, heads, observer, probe};

/// A database of its own for one test.
struct Database {
    name: String,
    /// The `HOST:PORT` of the server, and the `USER:PASSWORD` of its superuser.
    address: String,
    superuser: String,
    client: Client,
}

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run this under tests/postgres/run"))
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

impl Database {
    async fn new(sql: &str) -> Self {
        let url = setting("SEAMLINE_TEST_POSTGRES");
        let name = format!("test_{}", hex::encode(seamline_evidence::keys::random::<6>()));
        connect(&url).await.batch_execute(&format!("create database {name}")).await.unwrap();
        let (superuser, rest) = url.split_once("://").unwrap().1.split_once('@').unwrap();
        let address = rest.split('/').next().unwrap().to_owned();
        let client = connect(&format!("postgres://{superuser}@{address}/{name}")).await;
        client.batch_execute(sql).await.unwrap();
        Self { name, address, superuser: superuser.to_owned(), client }
    }

    fn observer(&self, settings: &str) -> StateReader {
        self.observer_as(&self.superuser, settings)
    }

    fn observer_as(&self, user: &str, settings: &str) -> StateReader {
        observer(&format!("postgres: postgresql+psycopg://{user}@{}/{}\n{settings}", self.address, self.name), ".")
    }

    async fn execute(&self, sql: &str) {
        self.client.batch_execute(sql).await.unwrap();
    }

    async fn changes(&self, sql: &str) -> Vec<String> {
        changes(&self.observer("ignore_columns: updated_at"), async || self.execute(sql).await).await
    }
}

const ORDERS: &str = "
    create table orders(id int, total numeric, updated_at timestamptz, primary key (id) include (total));
    insert into orders values (1, 10.50), (2, 20), (3, 30);";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn inserts_updates_and_deletes_appear_as_exactly_those() {
    let database = Database::new(ORDERS).await;
    let sql = "insert into orders values (10, 12345678901234567890.10); update orders set total = 42.50 where id = 1;
               update orders set updated_at = now(); delete from orders where id = 2";
    assert_eq!(
        database.changes(sql).await,
        [
            r#"Update Row orders {"id":1} {"id":1,"total":10.50} {"id":1,"total":42.50}"#,
            r#"Delete Row orders {"id":2} {"id":2,"total":20} -"#,
            r#"Insert Row orders {"id":10} - {"id":10,"total":12345678901234567890.10}"#,
        ]
    );
    assert_eq!(heads(&database.changes("alter table orders add n serial").await), ["Update Schema orders -"]);
    assert_eq!(database.changes("begin; delete from orders").await, [""; 0], "it is not committed");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_row_is_masked_like_a_call() {
    let database = Database::new("create table users(email text primary key, password text)").await;
    let insert = async || database.execute("insert into users values ('ada@example.com', 'hunter2')").await;
    assert_masked_like_a_call(&database.observer(""), insert).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_kind_of_table_and_value_is_read_once() {
    let tables = r#"
        create schema "Shop"; create table "Shop"."a""b"("select" int); insert into "Shop"."a""b" values (1);
        create table bare();
        create table events(n int) partition by range (n); create table low partition of events default;
        create table parent(n int); create table child() inherits (parent);
        create type mood as enum ('ok'); create domain picture as bytea;
        create table kinds(a int[], b picture, e mood, f float8, j json, k jsonb, t timestamptz, y bool);
        create view seen as select * from kinds;"#;
    let rows = r#"
        insert into "Shop"."a""b" values (1); insert into bare default values;
        insert into events values (1); insert into child values (1);
        insert into kinds values ('{1,2}', 'ab', 'ok', 'NaN', '{"a": 1.50}', '[null]', '2026-01-01 02:00+02', true)"#;
    let database = Database::new(tables).await;
    assert_eq!(
        database.changes(rows).await,
        [
            r#"Insert Row Shop.a"b - - {"select":1}"#,
            "Insert Row bare - - {}",
            r#"Insert Row child - - {"n":1}"#,
            r#"Insert Row events - - {"n":1}"#,
            concat!(
                r#"Insert Row kinds - - {"a":[1,2],"b":{"digest":#,"size":2},"e":"ok","f":"NaN","j":{"a":1.50},"#,
                r#""k":[null],"t":"2026-01-01T00:00:00+00:00","y":true}"#
            ),
        ]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn all_tables_are_read_as_of_one_moment() {
    let database = Database::new("create table a(n int); create table b(n int)").await;
    database.execute("begin; lock b; insert into a values (1); insert into b values (1)").await;
    let observer = database.observer("");
    let commit_midway = async {
        let waiting = "select from pg_locks where relation = 'b'::regclass and not granted";
        for _ in 0..1000 {
            if !database.client.query(waiting, &[]).await.unwrap().is_empty() {
                return database.execute("commit").await;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    let (snapshot, ()) = tokio::join!(observer.snapshot(), commit_midway);
    assert_eq!(snapshot.unwrap().record().tables.unwrap().get(), r#"{"a":0,"b":0}"#);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn rows_that_are_hidden_from_us_are_an_error() {
    let database = Database::new(ORDERS).await;
    let role = &database.name;
    database.execute(&format!("create role {role} login password 'hunter2'")).await;
    let observer = database.observer_as(&format!("{role}:hunter2"), "");
    assert_fails(observer.snapshot().await, "`orders` cannot be read: permission denied");
    database.observer_as(&format!("{role}:hunter2"), "ignore: orders").snapshot().await.unwrap();

    database.execute(&format!("grant select on orders to {role}")).await;
    observer.snapshot().await.unwrap();
    database.execute("alter table orders enable row level security").await;
    assert_fails(observer.snapshot().await, "row-level security");
    assert_fails(observer.probe("select count(*) from orders").await, "row-level security");

    let refused = database.observer_as(&format!("{role}:hunter3"), "").snapshot().await.unwrap_err().to_string();
    assert!(refused.contains("authentication failed") && !refused.contains("hunter"), "{refused}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn observing_goes_on_after_the_database_is_made_anew() {
    let database = Database::new(ORDERS).await;
    let (observer, name) = (database.observer(""), &database.name);
    let server = connect(&setting("SEAMLINE_TEST_POSTGRES")).await;
    let reset = async || {
        server.batch_execute(&format!("drop database {name} with (force)")).await.unwrap();
        assert_fails(observer.snapshot().await, "does not exist");
        server.batch_execute(&format!("create database {name}")).await.unwrap();
    };
    assert_eq!(changes(&observer, reset).await.len(), 4);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sslmode_means_what_it_does_in_libpq() {
    let authority = setting("SEAMLINE_TEST_POSTGRES_CA");
    let database = Database::new("").await;
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(authority, folder.path().join("ca.pem")).unwrap();
    let stranger = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    std::fs::write(folder.path().join("other.pem"), stranger.cert.pem()).unwrap();

    let port = database.address.rsplit(':').next().unwrap();
    for (host, parameters, expected) in [
        ("127.0.0.1", "", "true"),
        ("127.0.0.1", "sslmode=disable", "false"),
        ("127.0.0.1", "sslmode=require", "true"),
        ("127.0.0.1", "sslmode=require&sslrootcert=other.pem", "UnknownIssuer"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.pem", "true"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name"),
        ("localhost", "sslmode=verify-full&connect_timeout=5&sslrootcert=ca.pem", "true"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
    ] {
        let yaml = format!("postgres: postgres://{}@{host}:{port}/{}?{parameters}", database.superuser, database.name);
        let answer = observer(&yaml, &folder).probe("select ssl from pg_stat_ssl where pid = pg_backend_pid()").await;
        let answer = answer.map_or_else(|error| error.to_string(), |answer| answer.to_string());
        assert!(answer.contains(expected), "{parameters}: {answer}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_probe_reads_and_cannot_write() {
    let database = Database::new(&format!("{ORDERS} create sequence numbers")).await;
    let observer = database.observer("");
    assert_eq!(probe(&observer, "select sum(total), count(*) from orders;").await, r#"[{"count":3,"sum":60.50}]"#);
    assert_eq!(
        probe(&observer, "select id from orders order by id desc limit 2 -- last").await,
        r#"[{"id":3},{"id":2}]"#
    );
    let attempts = async || {
        for (sql, expected) in [
            ("delete from orders", "only reads"),
            ("delete from orders returning id", "only reads"),
            ("select nextval('numbers')", "read-only transaction"),
            ("with gone as (delete from orders returning id) select * from gone", "data-modifying"),
            ("select 1; commit; delete from orders", "multiple commands"),
            ("select 1) select 2 --", "syntax error"),
            ("select generate_series(1, 10001)", "more than 10000 items"),
            ("select pg_sleep(60)", "statement timeout"),
        ] {
            assert_fails(observer.probe(sql).await, expected);
        }
    };
    assert_eq!(changes(&observer, attempts).await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn foreign_tables_materialized_views_and_large_objects_are_read() {
    let books = Database::new("create table ledger(id int)").await;
    let ((host, port), (user, password)) = books.address.split_once(':').zip(books.superuser.split_once(':')).unwrap();
    let tables = format!(
        "create extension postgres_fdw;
        create server books foreign data wrapper postgres_fdw options (host '{host}', port '{port}', dbname '{}');
        create user mapping for current_user server books options (user '{user}', password '{password}');
        create foreign table ledger(id int) server books;
        create materialized view sums as select sum(id) from ledger;
        create materialized view unfilled as select 1 with no data;
        select lo_from_bytea(7, 'a')",
        books.name
    );
    let database = Database::new(&tables).await;
    assert_eq!(database.changes("select * from ledger").await, [""; 0]);
    assert_eq!(database.changes("insert into ledger values (1)").await, [r#"Insert Row ledger - - {"id":1}"#]);
    assert_eq!(
        heads(&database.changes("refresh materialized view sums").await),
        ["Delete Row sums -", "Insert Row sums -"]
    );
    assert_eq!(heads(&database.changes("select lo_put(7, 0, 'b')").await), [r#"Update Row pg_largeobject {"oid":7}"#]);

    books.execute("drop table ledger").await;
    assert_fails(database.observer("").snapshot().await, "`ledger` cannot be read");
    database.observer("ignore: ledger").snapshot().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn behind_a_pooler_no_prepared_statement_is_left_or_clashed_with() {
    let pooler = setting("SEAMLINE_TEST_PGBOUNCER");
    let tables = "create type mood as enum ('ok'); create domain picture as bytea;
        create table kinds(e mood, b picture, j json); insert into kinds values ('ok', 'ab', '[1]')";
    let database = Database::new(tables).await;
    let url = format!("postgres://{}@{pooler}/{}", database.superuser, database.name);
    // The pool has one connection, and another client has left the driver's usual names on it.
    let other = connect(&url).await;
    other.batch_execute(&(0..500).map(|nth| format!("prepare s{nth} as select;")).collect::<String>()).await.unwrap();

    let observer = observer(&format!("postgres: {url}?pgbouncer=true"), ".");
    assert_eq!(changes(&observer, async || database.execute("insert into kinds default values").await).await.len(), 1);
    assert_eq!(
        probe(&observer, "select * from kinds where e = 'ok'").await,
        r#"[{"b":{"digest":#,"size":2},"e":"ok","j":[1]}]"#
    );
    assert_eq!(probe(&observer, "select count(*) from pg_prepared_statements").await, r#"[{"count":500}]"#);
}
