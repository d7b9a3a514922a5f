//! What holds of every episode, whatever is done to its evidence.

use std::fs;

use proptest::prelude::{Strategy, any, prop_oneof};
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert, proptest};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::log::Stream;
use seamline_judge::{Code, Judge, Status};
use seamline_runs::EpisodeReader;
use seamline_runs::analysis::Judgement;
use seamline_runs::report::Findings;
use tempfile::TempDir;

use crate::pair::{KEY, Pair, Twin};
use crate::play::{play, played, segment_of};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() }
}

#[test]
fn removing_any_source_never_turns_a_failure_into_a_pass() {
    for (code, pair) in Pair::all().iter().filter(|(_, pair)| !pair.warns) {
        let (folder, aside) = (played(pair, Twin::Defect), TempDir::new().unwrap());
        for stream in Stream::all_in(folder.path()).unwrap() {
            let moved = aside.path().join("stream");
            fs::rename(stream.folder(), &moved).unwrap();
            let passed = pair.judge(folder.path(), Some(KEY)).is_some_and(|verdict| verdict.passed);
            assert!(!passed, "{code} without {}: {}", stream.folder().display(), pair.about);
            fs::rename(&moved, stream.folder()).unwrap();
        }
    }
}

#[test]
fn cutting_streams_never_turns_a_failure_into_a_pass() {
    let pairs: Vec<_> = Pair::all().iter().filter(|(_, pair)| !pair.warns).collect();
    let cuts = proptest::collection::vec((any::<Index>(), any::<Index>(), any::<bool>()), 1..4);
    proptest!(config(200), |(pair in any::<Index>(), cuts in cuts)| {
        let (code, pair) = pair.get(&pairs);
        let folder = played(pair, Twin::Defect);
        let streams = Stream::all_in(folder.path()).unwrap();
        for (stream, length, as_a_crash) in cuts {
            let stream = stream.get(&streams).folder();
            let mut bytes = fs::read(segment_of(stream)).unwrap();
            bytes.truncate(length.index(bytes.len() + 1));
            // A crash leaves a head that vouches for no more than is there, so nothing shows tampering.
            let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
            let seal = lines.rfind(|line| line.ends_with(b"\n") && String::from_utf8_lossy(line).contains(r#""kind":"seal""#));
            if as_a_crash {
                fs::write(stream.join("head"), seal.unwrap_or_default()).unwrap();
            }
            fs::write(segment_of(stream), bytes).unwrap();
        }
        prop_assert!(!pair.judge(folder.path(), Some(KEY)).is_some_and(|verdict| verdict.passed), "{code}: {}", pair.about);
    });
}

#[test]
fn the_same_evidence_gives_the_same_bytes_on_any_number_of_threads() {
    let (pairs, folder) = (Pair::all(), TempDir::new().unwrap());
    for (number, (_, pair)) in pairs.iter().enumerate().filter(|(_, (code, _))| *code != Code::Tampered) {
        play(pair, Twin::Defect, &format!("episode-{number}"), folder.path());
    }
    let catalog = pairs.iter().find(|(code, _)| *code == Code::DuplicateEffect).unwrap().1.catalog();
    let judged_on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let evidence = EpisodeReader::read(folder.path(), Some(MaskKey::new(KEY)), Vec::new()).unwrap();
            serde_json::to_string(&Judgement::new(evidence.verdicts(&Judge::new(&catalog), &evidence.ids()))).unwrap()
        })
    };
    let alone = judged_on(1);
    assert!(alone.contains("STATE.DUPLICATE_EFFECT"));
    assert!([2, 7].into_iter().all(|threads| judged_on(threads) == alone));
}

/// Three values of one sort that masking hides, to stand for the orders and customers of the pairs.
fn personal_data() -> impl Strategy<Value = Vec<String>> {
    let three = |pattern: &'static str| proptest::collection::btree_set(pattern, 3).prop_map(Vec::from_iter);
    prop_oneof![three("[a-z]{3,8}[0-9]{3}@example\\.com"), three("\\+1-415-555-01[0-9]{2}"), three("POL-[0-9]{8}")]
}

#[test]
fn masking_never_flips_a_verdict() {
    let codes: Vec<_> = Pair::all().iter().map(|(code, _)| *code).filter(|&code| code != Code::Masked).collect();
    proptest!(config(150), |(code in select(codes), pair in any::<Index>(), is_honest in any::<bool>(), values in personal_data())| {
        let swaps = || ["A-1001", "A-2002", "customer-7"].iter().zip(&values);
        let pairs = Pair::of(code, |text| swaps().fold(text.to_owned(), |text, (plain, hidden)| text.replace(plain, hidden)));
        let pair = pair.get(&pairs);
        let folder = played(pair, if is_honest { Twin::Honest } else { Twin::Defect });
        let with_key = pair.judge(folder.path(), Some(KEY)).unwrap();
        prop_assert!(with_key.passed == (is_honest || pair.warns), "{}: {}", pair.about, Findings(&with_key));
        // Without the key a check may be left open, and must still not come out the other way.
        let without = pair.judge(folder.path(), None).unwrap();
        let is_open = without.status == Status::NotEvaluated && without.codes.contains(&Code::Masked);
        prop_assert!(without.status == with_key.status || is_open, "{}: {}", pair.about, Findings(&without));
    });
}
