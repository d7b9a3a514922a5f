use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use seamline_state::StateReader;
use tempfile::TempDir;

use crate::state::rig::{assert_fails, changes, heads, lines, observer, probe};

/// The observed folder `out`, which holds `a.txt` and `docs/b.md`, beside a file that is not observed.
struct Tree {
    folder: TempDir,
    observer: StateReader,
}

impl Tree {
    fn new(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let tree = Self { observer: observer(&format!("files: out\n{settings}"), &folder), folder };
        [("a.txt", "one"), ("docs/b.md", "two"), ("../outside", "")]
            .iter()
            .for_each(|(path, text)| tree.write(path, text));
        tree
    }

    fn at(&self, path: &str) -> PathBuf {
        self.folder.path().join("out").join(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), content).unwrap();
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.at(path)).unwrap();
    }

    async fn changes(&self, action: impl FnOnce()) -> Vec<String> {
        changes(&self.observer, async || action()).await
    }
}

#[tokio::test]
async fn files_are_compared_by_content() {
    let tree = Tree::new("");
    assert_eq!(tree.changes(|| tree.write("a.txt", "one")).await, [""; 0]);
    let changes = tree.changes(|| {
        tree.write("a.txt", "uno");
        tree.remove("docs/b.md");
        tree.write("new/big", "x".repeat(100_000));
        tree.write("new/binary", [0xff]);
    });
    assert_eq!(
        changes.await,
        [
            concat!(
                r#"Update File files {"path":"a.txt"} {"digest":#,"path":"a.txt","size":3,"text":"one"} "#,
                r#"{"digest":#,"path":"a.txt","size":3,"text":"uno"}"#
            ),
            r#"Delete File files {"path":"docs/b.md"} {"digest":#,"path":"docs/b.md","size":3,"text":"two"} -"#,
            r#"Insert File files {"path":"new/big"} - {"digest":#,"path":"new/big","size":100000}"#,
            r#"Insert File files {"path":"new/binary"} - {"digest":#,"path":"new/binary","size":1}"#,
        ]
    );
    assert_eq!(tree.changes(|| tree.write("new/big", "x".repeat(99_999) + "y")).await.len(), 1);
}

#[tokio::test]
async fn a_file_written_and_removed_is_transient_however_often_we_look() {
    let tree = Tree::new("ignore: '*.log'");
    let before = tree.observer.snapshot().await.unwrap();
    for path in ["docs/export.csv", "debug.log"] {
        tree.write(path, "x");
        tree.remove(path);
    }
    tree.observer.snapshot().await.unwrap();
    let after = tree.observer.snapshot().await.unwrap();
    assert_eq!(lines(&before, &after), [r#"Transient File files {"path":"docs/export.csv"} - -"#]);
    assert_eq!(lines(&after, &tree.observer.snapshot().await.unwrap()), [""; 0]);
}

#[tokio::test]
async fn saving_through_a_draft_is_one_update() {
    let tree = Tree::new("");
    let changes = tree.changes(|| {
        tree.write("a.txt.tmp", "new");
        fs::rename(tree.at("a.txt.tmp"), tree.at("a.txt")).unwrap();
    });
    assert_eq!(heads(&changes.await), [r#"Update File files {"path":"a.txt"}"#]);
}

#[tokio::test]
async fn links_are_not_followed_and_special_files_not_opened() {
    let tree = Tree::new("");
    let changes = tree.changes(|| {
        symlink("..", tree.at("up")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(tree.at("pipe")).status().unwrap().success());
        UnixListener::bind(tree.at("socket")).unwrap();
    });
    assert_eq!(
        changes.await,
        [
            r#"Insert File files {"path":"pipe"} - {"path":"pipe","special":true}"#,
            r#"Insert File files {"path":"socket"} - {"path":"socket","special":true}"#,
            r#"Insert File files {"path":"up"} - {"link":"..","path":"up"}"#,
        ]
    );
    assert_eq!(tree.changes(|| tree.write("../outside", "changed")).await, [""; 0]);
    assert_eq!(probe(&tree.observer, "up/outside").await, "[]");
}

#[tokio::test]
async fn patterns_work_as_in_gitignore() {
    let tree = Tree::new("include: [docs, '*.txt']\nignore: [cache/, docs/*.tmp]");
    let paths = ["c.rs", "docs/cache/x", "docs/d.tmp", "docs/sub/d.tmp", "src/e.txt"];
    assert_eq!(
        heads(&tree.changes(|| paths.iter().for_each(|path| tree.write(path, ""))).await),
        [r#"Insert File files {"path":"docs/sub/d.tmp"}"#, r#"Insert File files {"path":"src/e.txt"}"#]
    );
    assert_eq!(tree.observer.snapshot().await.unwrap().warnings(), [""; 0]);
    assert!(Tree::new("include: dcos").observer.snapshot().await.unwrap().warnings()[0].contains("`dcos`"));
}

#[tokio::test]
async fn a_root_that_went_is_empty_and_one_that_never_was_is_an_error() {
    let tree = Tree::new("");
    assert_fails(observer("files: otu", &tree.folder).snapshot().await, "is not a folder");
    assert_eq!(tree.changes(|| fs::remove_dir_all(tree.at("")).unwrap()).await.len(), 2);

    tree.write("a.txt", "again");
    let changes = tree.changes(|| {
        tree.write("brief", "");
        tree.remove("brief");
    });
    assert_eq!(heads(&changes.await), [r#"Transient File files {"path":"brief"}"#]);
}

#[tokio::test]
async fn a_probe_finds_files_inside_the_root() {
    let tree = Tree::new("");
    for query in ["docs/b.md", "./docs/*.md", "**/*.md", "docs"] {
        assert_eq!(probe(&tree.observer, query).await, r#"[{"digest":#,"path":"docs/b.md","size":3,"text":"two"}]"#);
    }
    assert_eq!(probe(&tree.observer, "b.md").await, "[]");
    for query in ["../outside", "docs/../../outside", tree.at("a.txt").to_str().unwrap(), ""] {
        assert_fails(tree.observer.probe(query).await, "starts in the observed folder");
    }
}
