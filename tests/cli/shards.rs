//! `judge --shard` and `seamline merge`.

use std::fs;

use crate::cli::rig::{CATALOG, Desk, Ran, TRANSCRIPTS};

fn judge(desk: &Desk, flags: &[&str]) -> Ran {
    desk.run(&[&["judge", "evidence", "--catalog", CATALOG, "--format", "json"], flags].concat())
}

/// Gives the name of the file with its result.
fn shard(desk: &Desk, index: usize, of: usize) -> String {
    let name = format!("{index}-of-{of}.json");
    desk.write(&name, &judge(desk, &["--shard", &format!("{index}/{of}")]).out);
    name
}

fn merge(desk: &Desk, files: &[String]) -> Ran {
    Ran::of(desk.seamline(&["merge", "--format", "json"]).args(files))
}

#[test]
fn merged_shards_are_what_one_judge_says_however_they_are_counted() {
    let desk = Desk::with_example();
    let whole = judge(&desk, &[]);
    for (first, of) in [(1, 1), (0, 2), (1, 2), (1, 5)] {
        let files: Vec<_> = (first..first + of).rev().map(|index| shard(&desk, index, of)).collect();
        let merged = merge(&desk, &files);
        assert_eq!((merged.code, &merged.out), (whole.code, &whole.out));
    }
}

#[test]
fn a_scenario_that_no_shard_played_is_named_as_not_tested() {
    let desk = Desk::with_example();
    let catalog = fs::read_to_string(CATALOG).unwrap() + "  - { id: unplayed, task: Wait. }\n";
    desk.write("more.yaml", &catalog);
    desk.write("1.json", &desk.run(&["judge", "evidence", "--catalog=more.yaml", "--shard=1/1", "--format=json"]).out);
    assert!(merge(&desk, &["1.json".into()]).out.contains("scenarios with no episode: `unplayed`"));
}

#[test]
fn a_spare_shard_passes_unless_there_is_nothing_to_judge_at_all() {
    assert_eq!(judge(&Desk::with_example(), &["--shard", "5/5"]).code, 0);
    let empty = Desk::new();
    fs::create_dir(empty.path("evidence")).unwrap();
    assert_eq!(judge(&empty, &["--shard", "1/1"]).code, 1);
    assert_eq!(merge(&empty, &[shard(&empty, 1, 1)]).code, 1);
}

#[test]
fn parts_that_are_not_one_judgement_are_refused() {
    let desk = Desk::with_example();
    let first = shard(&desk, 1, 2);
    let with_first = |other: &str| merge(&desk, &[first.clone(), other.to_owned()]);
    merge(&desk, std::slice::from_ref(&first)).is_refused_with("shard 2/2 is missing");
    with_first(&first).is_refused_with("are both shard 1/2");
    with_first(&shard(&desk, 2, 3)).is_refused_with("different numbers of shards");

    desk.write("whole.json", &judge(&desk, &[]).out);
    with_first("whole.json").is_refused_with("whole.json: it is not a shard's result");
    desk.write("bare.json", &desk.run(&["judge", "evidence", "--shard", "2/2", "--format", "json"]).out);
    with_first("bare.json").is_refused_with("different catalogs or keys");
    let mut cut = judge(&desk, &["--shard", "2/2"]).json();
    cut["episodes"].as_array_mut().unwrap().clear();
    desk.write("cut.json", &cut.to_string());
    with_first("cut.json").is_refused_with("does not hold the episodes of its shard");

    desk.run(&["import", TRANSCRIPTS, "--evidence", "evidence/later"]);
    with_first(&shard(&desk, 2, 2)).is_refused_with("different evidence");
    for bad in ["3/2", "1/0", "2", "one/two"] {
        judge(&desk, &["--shard", bad]).is_refused_with("write I/N");
    }
}
