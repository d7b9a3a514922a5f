//! What `seamline watch` tells when the command has ended.

use std::fmt::{self, Display};

use seamline_judge::{Status, Verdict};
use seamline_runner::watch::{Review, Seen};
use seamline_runs::analysis::Results;
use seamline_runs::report::{
    BAD, Cell, DOUBTFUL, FAINT, Failures, Findings, GOOD, Harmless, STRONG, SweepGrid, Timeline, counted,
};

/// How many of an episode's last events are told. `seamline show` has them all.
const MOST_EVENTS: usize = 12;

/// Displays what was seen, the verdict, and what to try next.
pub(super) struct Summary<'a> {
    pub results: &'a Results,
    pub review: &'a Review,
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { results, review } = self;
        let verdicts = &results.judgement.episodes;
        let within = if verdicts.len() > 1 { format!(" in {} episodes", verdicts.len()) } else { String::new() };
        writeln!(f, "\n{}", Cell::styled(format!("Seamline saw {}{within}.", describe(&review.seen)), STRONG))?;
        if let Some(first) = &review.first
            && review.seen.model_requests + review.seen.calls > 0
        {
            write!(f, "\n{}", Timeline(first).last(MOST_EVENTS))?;
        }
        if let [only] = &verdicts[..] {
            self.one_episode(f, only)?;
        } else {
            self.several_episodes(f)?;
        }
        writeln!(f, "\n{}", self.headline())?;
        for hint in &review.hints {
            writeln!(f, "{}", Harmless(hint))?;
        }
        if !review.steps.is_empty() {
            writeln!(f, "\n{}", Cell::styled("Next", STRONG))?;
        }
        for step in &review.steps {
            writeln!(f, "  {}\n    {}", Cell::styled(format!("{}:", step.purpose), FAINT), Harmless(&step.command))?;
        }
        Ok(())
    }
}

impl Summary<'_> {
    fn one_episode(&self, f: &mut fmt::Formatter<'_>, verdict: &Verdict) -> fmt::Result {
        if !verdict.codes.is_empty() {
            write!(f, "\n{}", Findings(verdict))?;
        }
        if let Some(command) = self.results.commands.get(&verdict.id).filter(|_| verdict.status == Status::Failed) {
            writeln!(f, "  {}", Cell::styled(format!("again: {command}"), FAINT))?;
        }
        self.not_tested(f)
    }

    fn several_episodes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.results.sweep.is_empty() {
            write!(f, "\n{}", SweepGrid(&self.results.sweep))?;
        }
        write!(f, "{}", Failures(self.results))?;
        self.not_tested(f)
    }

    /// A pass is worth only as much as it has tested.
    fn not_tested(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let notes = &self.results.judgement.summary.not_tested;
        if notes.is_empty() || !self.results.succeeded() {
            return Ok(());
        }
        writeln!(f, "\n{}", Cell::styled("Not tested:", FAINT))?;
        for note in notes {
            writeln!(f, "{}", Cell::styled(format!("  - {note}"), FAINT))?;
        }
        Ok(())
    }

    fn headline(&self) -> String {
        let results = self.results;
        let totals = &results.judgement.summary;
        let word = if results.succeeded() {
            Cell::styled("PASS", GOOD)
        } else if totals.failed + results.misreported() > 0 {
            Cell::styled("FAIL", BAD)
        } else {
            Cell::styled("NOT EVALUATED", DOUBTFUL)
        };
        let mut details = Vec::new();
        if totals.episodes > 1 {
            details.push(format!("{} of {} episodes passed", totals.passed, totals.episodes));
        }
        if results.misreported() > 0 {
            details.push(format!("{} misreported", counted(results.misreported(), "fault")));
        }
        if results.unplayed > 0 {
            details.push(format!("interrupted with {} to go", counted(results.unplayed, "episode")));
        } else if results.unswept {
            details.push("there was nothing to sweep".to_owned());
        }
        details.push(format!("run {}", results.run));
        format!("{word}  {}", details.join(", "))
    }
}

/// "3 model requests (412 tokens), 2 calls and 1 change".
fn describe(seen: &Seen) -> String {
    let mut requests = counted(seen.model_requests, "model request");
    if seen.tokens > 0 {
        requests += &format!(" ({} tokens)", seen.tokens);
    }
    let calls = counted(seen.calls, "call");
    match seen.changes {
        Some(changes) => format!("{requests}, {calls} and {}", counted(changes, "change")),
        None => format!("{requests} and {calls}"),
    }
}
