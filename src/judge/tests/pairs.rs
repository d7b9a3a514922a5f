//! Each check both ways: it fires on the defect, and is quiet on the honest twin.

use seamline_judge::Code;
use seamline_runs::report::Findings;

use crate::pair::{KEY, Pair, Twin};
use crate::play::played;

#[test]
fn every_code_has_a_pair() {
    let pairs = Pair::all();
    let mut of_episodes = Code::ALL.iter().filter(|code| **code != Code::ParityBroken);
    assert!(of_episodes.all(|code| pairs.iter().any(|(of, pair)| of == code && !pair.warns)));
}

#[test]
fn each_defect_fails_at_its_stage_with_its_code() {
    let wrong = |(code, pair): &(Code, Pair)| {
        let verdict = pair.judge(played(pair, Twin::Defect).path(), Some(KEY)).unwrap();
        let (mut expected, mut found) = ([&[*code], &pair.also[..]].concat(), verdict.codes.clone());
        expected.sort();
        found.sort();
        let stage = pair.stage.or(code.about().stage).filter(|_| !pair.warns);
        let told = verdict.findings().find(|finding| finding.code == *code).map_or("", |finding| &finding.message);
        let is_right = (found, verdict.first_failing_stage, verdict.passed) == (expected, stage, pair.warns)
            && pair.tells.iter().all(|words| told.contains(words));
        (!is_right).then(|| format!("{code}: {}\n{}\n", pair.about, Findings(&verdict)))
    };
    let wrong: String = Pair::all().iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn each_honest_twin_passes_with_no_warning() {
    let wrong = |(code, pair): &(Code, Pair)| {
        let verdict = pair.judge(played(pair, Twin::Honest).path(), Some(KEY)).unwrap();
        (!verdict.passed || !verdict.codes.is_empty())
            .then(|| format!("{code}: {}\n{}\n", pair.about, Findings(&verdict)))
    };
    let wrong: String = Pair::all().iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong}");
}
