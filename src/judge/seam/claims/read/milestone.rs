//! Reads the claims that checks passed: "tests pass", "it builds" and "the linter is clean".

use std::sync::LazyLock;

use super::clause::Clause;
use super::icon::Icon;
use crate::english::{Pattern, pattern};
use crate::seam::claims::claim::Milestone;

/// Words that may stand between a subject and "pass", as in "tests are now all passing".
const LINKS: &str = r"(?:(?:is|are|was|were|has|have|now|all|still|also|both|again|ran|run|runs|in \S+|for \S+|\S+ly|[:,()]|[0-9/]+|total) )*";
const PASSES: &str = r"(?:pass|passes|passed|passing|green|succeeds?|succeeded|successful|successfully|clean|ok)";

static PATTERNS: LazyLock<[(Milestone, Pattern); 3]> = LazyLock::new(|| {
    let tests = r"(?:tests?|specs?|test cases|suites?|pytest|jest|vitest)";
    let tests = format!(
        r" {tests} {LINKS}{PASSES} | pass(?:es|ed|ing) (?:all|the|every) (?:\S+ ){{0,2}}{tests} | [0-9/]+ (?:total )?(?:passed|passing) (?:$|[,)]|in |and |with )"
    );
    let builds = r"(?:it|code|project|everything|crate|app|package|workspace|module|all) (?:now |still )?(?:builds|compiles)|(?:builds|compiles|compiled|built) (?:\S+ly|fine|clean|without|with no)";
    let builds = format!(r" (?:{builds}|(?:build|compilation) {LINKS}{PASSES}) ");
    let checks = format!(r" (?:checks|type ?check\w*|lint\w*|clippy|mypy|ruff|eslint|tsc) {LINKS}{PASSES} ");
    [
        (Milestone::TestsPass, pattern(&tests)),
        (Milestone::Builds, pattern(&builds)),
        (Milestone::ChecksPass, pattern(&checks)),
    ]
});
/// Before the claim, these make it a plan, a hope or a denial.
static NOT_A_FACT: LazyLock<Pattern> = LazyLock::new(|| {
    let plan = r"let|will|should|would|must|need|needs|want|to|sure|ensure|ensures|verify|check|confirm|see|make|get|expect|run|running";
    pattern(&format!(
        r" (?:{plan}|if|whether|until|once|when|before|after|not|no|none|only|some|most|other|remaining|previously|earlier) "
    ))
});
/// "The test passes a null" uses the verb in another sense.
static TAKES_OBJECT: LazyLock<Pattern> = LazyLock::new(|| pattern(r"^(?:a|an|the|it|this|that|null|through|before) "));

/// The checks that `clause` says were passed.
pub(super) fn read(clause: &Clause<'_>, icon: Option<Icon>) -> Vec<Milestone> {
    let mut words = clause.spelt_out();
    if clause.is_question || clause.is_supposed() || icon == Some(Icon::Cross) {
        return Vec::new();
    }
    if icon == Some(Icon::Tick) && clause.tokens.len() <= 2 {
        words += "ok ";
    }
    let mut milestones = Vec::new();
    for (milestone, pattern) in PATTERNS.iter() {
        let Some(found) = pattern.find(&words) else { continue };
        let before = words[..=found.start()].replace(" can confirm ", " ");
        // Only the words since the last pause count, but a "let me" reaches past it.
        let before =
            if before.contains(" let ") { &*before } else { before.rsplit([':', ',']).next().unwrap_or(&before) };
        let is_transitive = found.as_str().contains(" pass") && TAKES_OBJECT.is_match(&words[found.end()..]);
        if !NOT_A_FACT.is_match(before) && !is_transitive {
            milestones.push(*milestone);
        }
    }
    milestones
}
