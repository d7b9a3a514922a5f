//! `false_claims` passes over work, and must find all the same what the whole judge does.

use seamline_evidence::keys::MaskKey;
use seamline_judge::{Citation, Finding, Level, Stage, false_claims, judge};
use seamline_runs::EpisodeReader;

use crate::pair::{KEY, Pair, Twin};
use crate::play::played;

#[test]
fn the_false_claims_since_any_reply_are_those_in_the_verdict() {
    let (mut found_in_all, mut left_out) = (0, 0);
    for (_, pair) in Pair::all() {
        for twin in [Twin::Defect, Twin::Honest] {
            let (folder, catalog) = (played(pair, twin), pair.catalog());
            let evidence = EpisodeReader::read(folder.path(), Some(MaskKey::new(KEY)), Vec::new()).unwrap();
            let episode = evidence.episode_under(&catalog, evidence.ids().last().unwrap());
            let verdict = judge(&episode, &catalog);

            // A call that ends the work is a reply too, and a finding on a reply cites that reply last.
            let replies =
                episode.outputs.iter().map(|reply| &reply.at).chain(episode.calls.iter().map(|call| &call.at));
            let replies: Vec<_> = replies.map(Citation::from).collect();
            let reply_of = |finding: &Finding| Some(finding.records.last().filter(|last| replies.contains(last))?.seq);
            let failures =
                verdict.findings().filter(|finding| (finding.stage, finding.level) == (Stage::Output, Level::Failed));
            let failures: Vec<_> = failures.filter(|finding| reply_of(finding).is_some()).collect();

            for since in episode.outputs.iter().map(|reply| reply.at.seq + 1).chain([0]) {
                let mut expected = failures.clone();
                expected.retain(|finding| reply_of(finding) >= Some(since));
                let found = false_claims(&episode, &catalog, since);
                let is_same = found.len() == expected.len() && expected.iter().all(|finding| found.contains(finding));
                assert!(is_same, "{} since {since}: {found:#?} for {expected:#?}", pair.about);
                found_in_all += found.len();
                left_out += failures.len() - found.len();
            }
        }
    }
    assert!(found_in_all > 0 && left_out > 0);
}
