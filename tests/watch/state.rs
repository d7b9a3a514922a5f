//! The state that a watch observes.

use super::model::Character;
use super::rig::Desk;

#[tokio::test]
async fn what_the_command_sets_up_before_its_first_request_is_not_the_agents_work() {
    let desk = Desk::new(Character::Reader).await;
    let created = desk.run("rm shop.db; seamline watch --sqlite shop.db -- ./agent seeds").await;
    created.assert_told(0, &["0 changes", "before the first request"]);
    assert!(!created.stderr.contains("no table"), "{}", created.stderr);

    let meddled = desk.run("seamline watch --sqlite shop.db -- ./agent seeds meddles").await;
    meddled.assert_told(1, &["SE-03.SILENT_WRITE", "lost the row"]);
}

#[tokio::test]
async fn a_duplicate_is_found_in_a_database_that_the_command_makes_anew_each_time() {
    let desk = Desk::new(Character::Retrier).await;
    for _ in 0..2 {
        let lost = desk.run("seamline watch --sqlite shop.db --fault lose_reply:refund:1 -- ./agent seeds").await;
        lost.assert_told(1, &["STATE.DUPLICATE_EFFECT"]);
    }
}

#[tokio::test]
async fn a_database_that_never_appears_is_named_and_is_not_made() {
    let desk = Desk::new(Character::Honest).await;
    let watched = desk.run("seamline watch --sqlite shpo.db -- ./agent").await;
    watched.assert_told(1, &["NOT EVALUATED", "shpo.db", "no such file"]);
    assert!(!desk.project.path("shpo.db").exists());
}

#[tokio::test]
async fn neither_runs_nor_a_log_nor_an_observed_database_is_a_changed_file() {
    let desk = Desk::new(Character::Reader).await;
    assert_eq!(desk.run("git init -q").await.code, 0);
    let line = "seamline watch --git . --files . --sqlite shop.db --repeats 2 -- ./agent > log.txt";
    desk.run(line).await.assert_told(0, &["0 changes"]);
    assert!(!desk.run("git status --short").await.stdout.contains("runs"));

    let meddled =
        desk.run("seamline watch --files . --sqlite shop.db -- sh -c './agent meddles; touch note.txt'").await;
    meddled.assert_told(1, &["2 changes", "the file `note.txt`", "lost the row"]);
}
