//! Observers made from YAML, and changes as lines of text.

use std::path::Path;

use seamline_catalog::document::Document;
use seamline_core::json::Json;
use seamline_core::record::{Body, Call};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{Masker, Rules};
use seamline_state::{Change, Error, Snapshot, Spec, StateReader};
use tempfile::TempDir;

pub fn try_observer(yaml: &str, base_dir: &Path) -> Result<StateReader, Error> {
    let spec: Spec = Document::parse("seamline.yaml", yaml).unwrap().read().unwrap();
    StateReader::new(&spec, base_dir, MaskKey::new("test key"))
}

pub fn observer(yaml: &str, base_dir: impl AsRef<Path>) -> StateReader {
    try_observer(yaml, base_dir.as_ref()).unwrap()
}

/// The changes that `action` makes. The digest must differ exactly when something lasting does.
pub async fn changes(observer: &StateReader, action: impl AsyncFnOnce()) -> Vec<String> {
    let before = observer.snapshot().await.unwrap();
    action().await;
    let after = observer.snapshot().await.unwrap();
    let lines = lines(&before, &after);
    assert_eq!(before.digest() == after.digest(), lines.iter().all(|line| line.starts_with("Transient")), "{lines:?}");
    lines
}

pub fn lines(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    let changes = before.changes_to(after);
    assert_eq!(changes.incomplete, None);
    changes.list.iter().map(line).collect()
}

/// Such as `Update Row orders {"id":1} {"id":1,"n":1} {"id":1,"n":2}`, with `#` for each digest.
fn line(change: &Change) -> String {
    let change = change.record();
    let [key, before, after] =
        [change.key, change.before, change.after].map(|part| part.map_or("-", |json| json.get()));
    without_digests(&format!("{:?} {:?} {} {key} {before} {after}", change.op, change.entity, change.table))
}

/// Lines cut after their keys.
pub fn heads(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| line.splitn(5, ' ').take(4).collect::<Vec<_>>().join(" ")).collect()
}

pub async fn probe(observer: &StateReader, query: &str) -> String {
    without_digests(&observer.probe(query).await.unwrap().to_string())
}

fn without_digests(text: &str) -> String {
    regex::Regex::new(r#""[0-9a-f]{32,64}""#).unwrap().replace_all(text, "#").into_owned()
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("it should have failed with `{expected}`")).to_string();
    assert!(message.contains(expected), "{message}");
}

/// Checks that `action` inserts a row whose `email` is masked as it would be in a call, and whose `password` is too.
pub async fn assert_masked_like_a_call(observer: &StateReader, action: impl AsyncFnOnce()) {
    let masker = Masker::new(MaskKey::new("test key"), Rules::default());
    let mask = |body: Body<'_>| Json::parse(masker.mask(&body.into()).as_str()).unwrap();
    let args = Json::parse(r#"{"email": "ada@example.com", "password": "hunter2"}"#).unwrap().to_raw();
    let call = mask(Body::Call(Call { args: Some(&args), ..Call::default() }));

    let before = observer.snapshot().await.unwrap();
    action().await;
    let change = mask(Body::Change(before.changes_to(&observer.snapshot().await.unwrap()).list[0].record()));
    assert_eq!(change.get("after"), call.get("args"));
    assert_eq!(change.get("key").unwrap().get("email"), call.get("args").unwrap().get("email"));
    assert!(!["ada@", "hunter2"].iter().any(|secret| change.to_string().contains(secret)), "{change}");
}

/// A SQLite database, held open as an agent would hold it.
pub struct Database {
    pub folder: TempDir,
    pub connection: rusqlite::Connection,
    pub observer: StateReader,
}

impl Database {
    pub fn new(settings: &str, sql: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let connection = rusqlite::Connection::open(folder.path().join("app.db")).unwrap();
        connection.execute_batch(&format!("pragma synchronous = off; {sql}")).unwrap();
        Self { observer: observer(&format!("sqlite: app.db\n{settings}"), &folder), folder, connection }
    }

    pub async fn changes(&self, sql: &str) -> Vec<String> {
        changes(&self.observer, async || self.connection.execute_batch(sql).unwrap()).await
    }
}

/// A query for the numbers from 1 to `count`, as `i`.
pub fn series(count: usize) -> String {
    format!("(with recursive n(i) as (select 1 union all select i + 1 from n where i < {count}) select i from n)")
}
