use std::fs;
use std::process::Command;

use seamline_state::StateReader;
use tempfile::TempDir;

use crate::state::rig::{assert_fails, changes, heads, observer, probe};

struct Repository {
    folder: TempDir,
    observer: StateReader,
}

const FIRST_COMMIT: &str = "echo one > a.txt; echo build > .gitignore; git add .; git commit -m First";

impl Repository {
    fn new(script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let repository = Self { observer: observer("git: repo", &folder), folder };
        fs::create_dir(repository.folder.path().join("repo")).unwrap();
        repository.run("git init -b main; git config user.name Ada; git config user.email ada@example.com");
        repository.run(script);
        repository
    }

    fn run(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = shell.args(["-ec", script]).current_dir(self.folder.path().join("repo")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    async fn changes(&self, script: &str) -> Vec<String> {
        changes(&self.observer, async || self.run(script)).await
    }
}

#[tokio::test]
async fn a_commit_shows_with_its_ref_and_its_files() {
    let repository = Repository::new(FIRST_COMMIT);
    let changes =
        repository.changes("echo two > a.txt; touch é; git add .; git commit -m Second -m Why; touch draft").await;
    assert_eq!(
        changes[0],
        concat!(
            r#"Insert Commit commits {"commit":#} - {"author":"Ada <ada@example.com>","commit":#,"#,
            r#""files":["a.txt","é"],"message":"Second\n\nWhy","parents":[#]}"#
        )
    );
    assert_eq!(
        heads(&changes[1..]),
        [
            r#"Update File files {"path":"a.txt"}"#,
            r#"Insert File files {"path":"draft"}"#,
            r#"Insert File files {"path":"é"}"#,
            r#"Update Ref refs {"name":"refs/heads/main"}"#,
        ]
    );
    assert_eq!(repository.changes("mkdir build; touch build/out; git gc").await, [""; 0]);
}

#[tokio::test]
async fn refs_are_followed_from_an_empty_repository_on() {
    let repository = Repository::new("");
    let commits =
        repository.changes("for n in 1 2; do git commit --allow-empty --allow-empty-message -m ''; done").await;
    assert_eq!(commits.iter().filter(|line| line.contains(r#""files":[],"message":"""#)).count(), 2, "{commits:?}");
    assert_eq!(
        repository.changes("git tag -a v1 -m One; git checkout --detach").await,
        [
            r#"Update Ref refs {"name":"HEAD"} {"branch":"refs/heads/main","name":"HEAD"} {"commit":#,"name":"HEAD"}"#,
            r#"Insert Ref refs {"name":"refs/tags/v1"} - {"commit":#,"name":"refs/tags/v1"}"#,
        ]
    );
}

#[tokio::test]
async fn a_repository_that_was_made_anew_or_is_bare_is_read() {
    let repository = Repository::new(&format!("{FIRST_COMMIT}; git clone --bare . ../bare"));
    let bare = observer("git: bare", &repository.folder);
    let pushed = changes(&bare, async || repository.run("git push ../bare main:other")).await;
    assert_eq!(heads(&pushed), [r#"Insert Ref refs {"name":"refs/heads/other"}"#]);

    let anew = "mv .git/config ..; rm -rf .git; git init -b main; mv ../config .git; git add .; git commit -m Other";
    assert_eq!(
        heads(&repository.changes(anew).await),
        [r#"Insert Commit commits {"commit":#}"#, r#"Update Ref refs {"name":"refs/heads/main"}"#]
    );
}

#[tokio::test]
async fn a_folder_inside_a_repository_is_not_taken_for_it() {
    let repository = Repository::new("mkdir inner");
    assert_fails(observer("git: repo/inner", &repository.folder).snapshot().await, "not a git repository");
}

#[tokio::test]
async fn observing_runs_none_of_the_repositorys_programs_and_writes_nothing() {
    let repository = Repository::new(FIRST_COMMIT);
    repository.observer.snapshot().await.unwrap();
    repository.run(
        r#"echo two > a.txt; git commit -am Second; echo six > a.txt
        printf '#!/bin/sh\ntouch "%s/../ran"\n' "$PWD" > ../program; chmod +x ../program
        echo '* filter=x diff=x' > .gitattributes
        cp ../program .git/hooks/post-index-change
        for key in core.fsmonitor core.pager filter.x.clean diff.x.textconv diff.external; do
            git config $key "$PWD/../program"
        done"#,
    );
    let git_folder = observer("files: repo/.git", &repository.folder);
    let observe = async || {
        repository.observer.snapshot().await.unwrap();
        repository.observer.probe("HEAD").await.unwrap();
    };
    assert_eq!(changes(&git_folder, observe).await, [""; 0]);
    let ran = repository.folder.path().join("ran");
    assert!(!ran.exists());
    repository.run("git status");
    assert!(ran.exists(), "an ordinary command does run them");
}

#[tokio::test]
async fn a_probe_describes_a_revision() {
    let repository =
        Repository::new(&format!("{FIRST_COMMIT}; git tag -a v1 -m One; git commit --allow-empty -m Next"));
    let first = r#"{"author":"Ada <ada@example.com>","commit":#,"files":[".gitignore","a.txt"],"message":"First","parents":[]}"#;
    for revision in ["main~1", "v1", ":/First"] {
        assert_eq!(probe(&repository.observer, revision).await, first);
    }
    for revision in ["missing", "HEAD~5", "HEAD:a.txt"] {
        assert_eq!(probe(&repository.observer, revision).await, "null");
    }
    for revision in ["--output=x", "v1..main", ""] {
        assert_fails(repository.observer.probe(revision).await, "give one revision");
    }
}

#[tokio::test]
async fn what_is_staged_is_observed_and_looking_changes_nothing() {
    let repository = Repository::new(&format!("{FIRST_COMMIT}; echo two > a.txt"));
    assert_eq!(
        repository.changes("git add a.txt").await,
        [r#"Insert Row index {"path":"a.txt"} - {"mode":"100644","object":#,"path":"a.txt","status":"modified"}"#]
    );
    assert_eq!(repository.changes("touch a.txt; git status; git diff").await, [""; 0]);
    for (script, expected) in [
        ("git reset", r#"Delete Row index {"path":"a.txt"}"#),
        ("git rm --cached .gitignore", r#"Insert Row index {"path":".gitignore"}"#),
        ("git update-index --assume-unchanged a.txt", r#"Insert Row index {"path":"a.txt"}"#),
    ] {
        assert_eq!(heads(&repository.changes(script).await), [expected]);
    }
    let without = observer("git: repo\nignore: [.git/index]", &repository.folder);
    assert_eq!(changes(&without, async || repository.run("git reset")).await, [""; 0]);
}

#[tokio::test]
async fn settings_hooks_and_older_stashes_are_observed() {
    let repository =
        Repository::new(&format!("{FIRST_COMMIT}; for n in 1 2; do echo $n > a.txt; git stash; done; git branch b"));
    assert_eq!(
        repository.changes("git config remote.origin.url https://ada:hunter2@git.example/a").await,
        [r#"Insert Row settings {"name":"remote.origin.url"} - {"digest":#,"name":"remote.origin.url"}"#]
    );
    for (script, expected) in [
        ("mkdir -p .git/hooks; echo exit > .git/hooks/pre-push", r#"Insert Row settings {"name":"hooks/pre-push"}"#),
        ("echo hidden >> .git/info/exclude; touch hidden", r#"Update Row settings {"name":"info/exclude"}"#),
        ("git stash drop 'stash@{1}'", r#"Delete Ref refs {"name":"refs/stash@{1}"}"#),
    ] {
        assert_eq!(heads(&repository.changes(script).await), [expected]);
    }
    assert_eq!(repository.changes("git branch --set-upstream-to b").await, [""; 0]);
}

#[tokio::test]
async fn a_submodule_and_an_untracked_repository_are_read_like_the_outer_one() {
    let repository = Repository::new(&format!(
        "{FIRST_COMMIT}; git clone . ../origin; git -c protocol.file.allow=always submodule add ../origin lib
        git commit -m Second; git clone ../origin lib/inner; ln -s ../origin link"
    ));
    for folder in ["lib", "lib/inner"] {
        let commit = format!("git -C {folder} -c user.name=Ada -c user.email=a@b commit --allow-empty -m Third");
        let changes = repository.changes(&commit).await;
        assert!(changes[0].contains(&format!(r#""repository":"{folder}""#)), "{changes:?}");
        assert_eq!(heads(&changes[1..]), [format!(r#"Update Ref refs {{"name":"{folder}:refs/heads/main"}}"#)]);
        assert_eq!(
            heads(&repository.changes(&format!("git -C {folder} rm --cached a.txt")).await),
            [format!(r#"Insert Row index {{"path":"{folder}/a.txt"}}"#)]
        );
        assert_eq!(repository.changes(&format!("mkdir {folder}/build; touch {folder}/build/out")).await, [""; 0]);
    }
    assert_eq!(repository.changes("git -C ../origin tag behind-a-link").await, [""; 0]);
    let without = observer("git: repo\nignore: [lib]", &repository.folder);
    assert_eq!(changes(&without, async || repository.run("git -C lib tag v1")).await, [""; 0]);
}
