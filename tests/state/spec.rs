use std::path::Path;

use crate::state::rig::{Database, assert_fails, try_observer};

#[test]
fn a_wrong_entry_is_refused_with_its_remedy() {
    for (yaml, expected) in [
        ("ignore: [a]", "give one of `sqlite`"),
        ("{sqlite: a.db, git: .}", "both `sqlite` and `git`"),
        ("files: ' '", "`files` is empty"),
        ("{sqlite: a.db, headers: {a: b}}", "only by `http`"),
        ("{files: ., keys: {files: size}}", "known by its path"),
        ("{sqlite: a.db, ignore: '[a'}", "unclosed character class"),
        ("http: ftp://127.0.0.1", "starts with http://"),
        ("git: .\npaged: false", "only `http` has pages"),
        ("http: http://a:b@127.0.0.1", "in `headers` instead"),
        ("postgres: postgres://127.0.0.1/a?sslmode=verify", "`sslmode` must be"),
        ("postgres: postgres://127.0.0.1/a?sslmode=verify-ca", "needs `sslrootcert"),
        ("postgres: postgres://127.0.0.1/a?sslrootcert=missing.pem", "missing.pem"),
    ] {
        assert_fails(try_observer(yaml, Path::new(".")), expected);
    }
}

#[test]
fn a_malformed_url_is_not_quoted() {
    for url in ["postgres://a:hunter2@127.0.0.1:x/a", "postgres://a:x@y?hunter2=1@127.0.0.1", "hunter2"] {
        let error = try_observer(&format!("postgres: '{url}'"), Path::new(".")).err().unwrap();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_name_that_fits_nothing_is_a_warning() {
    let warnings = async |settings| {
        let database = Database::new(settings, "create table orders(reference)");
        database.observer.snapshot().await.unwrap().warnings().join("\n")
    };
    assert_eq!(warnings("include: Order*\nkeys: {ORDERS: Reference}").await, "");
    assert!(warnings("include: ordres").await.contains("`ordres`, but there is no such table; did you mean `orders`"));
    assert!(warnings("keys: {ordres: reference}").await.contains("`keys` names `ordres`"));
    assert!(warnings("keys: {orders: refrence}").await.contains("did you mean `reference`"));
    assert_eq!(warnings("ignore: '*'").await, "there is no table to observe");
}
