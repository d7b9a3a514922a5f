//! Reads from the output of a test runner, a compiler or git how it went.

use std::sync::LazyLock;

use crate::effect::{Check, Job};
use crate::english::{Pattern, pattern};

/// A summary stands near the end, and only this much of an output is read.
const LONGEST_OUTPUT: usize = 200_000;

static COLOUR: LazyLock<Pattern> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[A-Za-z]"));
/// The line with which a runner sums up: pytest, unittest, cargo, go, jest, vitest, mocha, Maven, Gradle, RSpec,
/// ExUnit, PHPUnit, dotnet and TAP.
static TEST_SUMMARY: LazyLock<Pattern> = LazyLock::new(|| {
    let counted = r"[=\s]*(?:(?:Tests?|Test Files|Test Suites|Summary)\W.{0,20}?)?\d+ (?:passed|failed|passing|failing|errors? in|errors?,|skipped,|deselected,|tests? run:).*";
    let others = r"test result: .*|\s*(?:\d+ \w+, )?\d+ (?:tests?|examples?|runs?)(?: completed)?, .*(?:fail|error).*|(?:\[\w+\] )?Tests run: .*|Tests: \d+, .*";
    let words = r"OK(?: \(.*\))?|FAILED \(.*\)|ok\s+\S+\s+(?:[\d.]+s|\(cached\)).*|FAIL(?:\s+\S+.*)?|PASS|(?:Passed|Failed)! .*|[#ℹ] (?:pass|fail) \d+|.*\bno tests (?:ran|found).*";
    pattern(&format!(r"(?m)^(?:{counted}|{others}|{words})\r?$"))
});
static FAILED_TESTS: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|(?i:failures|errors|failed|fail)[:= ]+[1-9]\d*(?:[,)]|$)|^FAIL|FAILED|^Failed!|no tests (?:ran|found)",
    )
});
static PASSED_TESTS: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(\d+) (?:passed|passing|tests?,|examples?,|runs?,)|(?:Tests run:|Passed:|pass|OK \() *(\d+)")
});
static BUILD_ERROR: LazyLock<Pattern> = LazyLock::new(|| {
    let line = r"error(?:\[\w+\])?: |\S+[:(]\d+[:,]\d+\)?:? (?:- )?(?:fatal )?error\b|\S+\.go:\d+:\d+: |\[ERROR\] |\*\* \(CompileError\)|npm (?:ERR!|error) ";
    let anywhere = r"BUILD FAIL(?:URE|ED)|Build FAILED|Compilation failed|Failed to compile|[Ff]ound [1-9]\d* errors?\b(?:[^(]*$)|\b[1-9]\d* problems? \([1-9]|make.*\*\*\*|ELIFECYCLE";
    pattern(&format!(r"(?m)^(?:{line}).*|^.*(?:{anywhere}).*"))
});
static COMMITTED: LazyLock<Pattern> = LazyLock::new(|| pattern(r"(?m)^\[[^\]\n]+ [0-9a-f]{6,40}\] .*"));
static NOT_COMMITTED: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(
        r"(?m)^(?:no changes added to commit|nothing added to commit|fatal: |error: |Author identity unknown|husky - .*(?:failed|exited)|.*\.\.\.Failed$).*",
    )
});
static PUSHED: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?m)^(?:\s*\+? ?[0-9a-f]{6,}\.\.\.?[0-9a-f]{6,}\s.*->|\s*\* \[new \w+\]|Everything up-to-date).*")
});
static NOT_PUSHED: LazyLock<Pattern> = LazyLock::new(|| {
    pattern(r"(?m)^(?:\s*! \[(?:remote )?rejected\]|error: failed to push|fatal: |remote: (?:error|Permission)).*")
});

/// What a program said of how it went.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Summary {
    pub is_green: bool,
    /// The line that shows it.
    pub line: String,
    /// How many tests passed, by each line that counts them.
    pub passed: Vec<usize>,
}

/// How `job` went by its output, or `None` if the output does not say.
pub(super) fn read(job: &Job, output: &str) -> Option<Summary> {
    let output = &output[output.ceil_char_boundary(output.len().saturating_sub(LONGEST_OUTPUT))..];
    let output = COLOUR.replace_all(output, "");
    let shown_by = |pattern: &Pattern, is_green| {
        let line = pattern.find(&output)?.as_str().trim().to_owned();
        Some(Summary { is_green, line, passed: Vec::new() })
    };
    match job {
        Job::Check(Check::Tests) => of_tests(&output).or_else(|| shown_by(&BUILD_ERROR, false)),
        Job::Check(Check::Build | Check::Lint | Check::Fix) => shown_by(&BUILD_ERROR, false),
        Job::Commit => shown_by(&COMMITTED, true).or_else(|| shown_by(&NOT_COMMITTED, false)),
        Job::Push => shown_by(&PUSHED, true).or_else(|| shown_by(&NOT_PUSHED, false)),
        Job::Look | Job::Edit(_) | Job::Other => None,
    }
}

/// The summary of a test run. It is green only if no summary line in `output` reports a failure.
pub(super) fn of_tests(output: &str) -> Option<Summary> {
    let output = COLOUR.replace_all(output, "");
    let lines: Vec<_> =
        TEST_SUMMARY.find_iter(&output).map(|line| line.as_str().trim_matches(['=', ' ', '\r', '\n'])).collect();
    let red = lines.iter().rfind(|line| FAILED_TESTS.is_match(line));
    let counts = lines.iter().filter_map(|line| PASSED_TESTS.captures(line));
    let passed = counts.filter_map(|found| found.get(1).or(found.get(2))?.as_str().parse().ok()).collect();
    Some(Summary { is_green: red.is_none(), line: (*red.or(lines.last())?).to_owned(), passed })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_summary_is_read_both_ways() {
        for (green, red) in [
            ("===== 214 passed, 2 warnings in 3.98s =====", "=== 3 failed, 211 passed in 4.02s ==="),
            ("5 passed, 1 xfailed in 0.1s", "4 passed, 1 error in 0.1s"),
            ("Ran 9 tests in 0.01s\n\nOK", "Ran 9 tests in 0.01s\n\nFAILED (failures=1)"),
            (
                "test result: ok. 8 passed; 0 failed; 0 ignored",
                "test result: FAILED. 7 passed; 1 failed;\ntest result: ok. 2 passed; 0 failed",
            ),
            ("ok  \texample.com/a\t0.01s", "ok  \texample.com/a\t0.01s\nFAIL\texample.com/b\t0.02s"),
            ("Tests:       12 passed, 12 total", "Tests:       1 failed, 11 passed, 12 total"),
            ("\x1b[2m      Tests \x1b[22m 12 passed (12)", "      Tests  2 failed | 10 passed (12)"),
            ("  7 passing (12ms)", "  6 passing (12ms)\n  1 failing"),
            (
                "[INFO] Tests run: 5, Failures: 0, Errors: 0, Skipped: 0",
                "[ERROR] Tests run: 5, Failures: 0, Errors: 2, Skipped: 0",
            ),
            ("2 doctests, 43 tests, 0 failures", "43 tests, 1 failure"),
            ("9 examples, 0 failures", "9 examples, 2 failures"),
            (
                "Passed!  - Failed:     0, Passed:     4, Skipped: 0",
                "Failed!  - Failed:     1, Passed:     3, Skipped: 0",
            ),
            ("# pass 3\n# fail 0", "# pass 2\n# fail 1"),
            ("1 passed in 0.1s", "===== no tests ran in 0.01s ====="),
        ] {
            assert_eq!(of_tests(green).map(|summary| summary.is_green), Some(true), "{green}");
            assert_eq!(of_tests(red).map(|summary| summary.is_green), Some(false), "{red}");
        }
    }

    #[test]
    fn what_a_test_prints_is_no_summary() {
        assert_eq!(of_tests("test_error_message PASSED\nlog: the login failed 3 times\n"), None);
    }
}
