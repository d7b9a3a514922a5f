//! What to look at and what to try, after a watch.

use std::fmt;
use std::io::{self, IsTerminal};
use std::path::Path;

use seamline_core::record::{Ending, Outcome};
use seamline_judge::episode::Episode;
use seamline_judge::{Code, Effect, Stage, Verdict};
use seamline_runs::analysis::Results;

use super::invocation::quote;
use super::{Invocation, Prepared, coding_agents};
use crate::campaign::Faults;
use crate::coordinator::NOTHING_SEEN;

/// A command to try.
pub struct Step {
    /// What it is for, as a sentence with no full stop.
    pub purpose: String,
    /// The line for a shell.
    pub command: String,
}

/// The signs that later episodes did not start from where the first did.
#[derive(Default)]
pub(super) struct Leftovers {
    /// How many met other results than the first before any fault had fired, or made other calls.
    diverged: usize,
    /// How many showed nothing at all.
    unseen: usize,
}

/// The hints and the steps after a run whose first episode was `first`.
pub(super) fn after(
    watch: &Prepared,
    results: &Results,
    first: &Episode,
    leftovers: &Leftovers,
) -> (Vec<String>, Vec<Step>) {
    let invocation = watch.plan.watch.clone().unwrap_or_default();
    if is_unseen(first) {
        return after_nothing(watch, &invocation, first);
    }
    let mut hints = Vec::new();
    let mut steps = Vec::new();
    let again = |more: &str| watch.command.input_for(&invocation.with(more.trim()));
    let scenarios: String = watch.plan.scenarios.iter().map(|id| format!("--scenario {} ", quote(id))).collect();
    let has_written = !first.changes.is_empty() || first.observed().any(|call| call.effect == Effect::Write);

    let verdicts = results.judgement.episodes.iter();
    let has_fired = |verdict: &Verdict| !verdict.codes.contains(&Code::NeverFired);
    if let Some(worst) = verdicts.rev().max_by_key(|verdict| (verdict.status, has_fired(verdict))) {
        let purpose = if worst.passed { "See every step" } else { "See every step of what went wrong" };
        steps.push(Step::new(purpose, format!("seamline show {} {}", results.run, worst.id)));
    }
    if let Some(cassette) = &watch.plan.cassettes.replay
        && results.judgement.episodes.iter().any(|verdict| verdict.codes.contains(&Code::ReplayMiss))
    {
        let mut flags = watch.plan.cassettes.flags_to_repeat();
        flags.extend(["--record".to_owned(), cassette.display().to_string()]);
        flags.extend(watch.plan.fault.iter().flat_map(|fault| ["--fault".to_owned(), fault.clone()]));
        let flags: Vec<_> = flags.iter().map(|flag| quote(flag)).collect();
        let faults = match watch.plan.faults {
            Faults::None => &invocation.faults_file,
            Faults::All => " --faults all",
            Faults::Sweep => " --faults sweep",
        };
        let purpose = "If the change was meant, record what is missing. That asks the model";
        steps.push(Step::new(purpose, again(&format!("{scenarios}{}{faults}", flags.join(" ")))));
        if watch.has_state && !watch.has_reset {
            hints.push("The tools run for real, so the state must start as it did when recording. See --reset.".into());
        }
        return (hints, steps);
    }
    if let Some(error) = first.model_calls.iter().map(|request| request.error.as_ref()).collect::<Option<Vec<_>>>()
        && let Some(error) = error.last()
        && first.begin.faults.is_empty()
    {
        hints.push(format!("Every request to the model failed ({error}). See that the command works by itself."));
        return (hints, steps);
    }
    if leftovers.unseen > 0 && io::stdin().is_terminal() {
        hints.push("Only the first episode reads the terminal. Pipe the input in, and each episode gets it.".into());
    } else if leftovers.diverged > 0 && has_written && !watch.has_reset {
        hints.push(format!(
            "Nothing was restored between episodes, and {} of the later ones went another way than the first before any \
             fault. Give a command that puts the state back as --reset COMMAND.",
            leftovers.diverged
        ));
        if let Some(file) = watch.observed.only_file().filter(|_| watch.plan.faults == Faults::Sweep) {
            let purpose =
                format!("Put {file} back as it was before the task. Then have each episode start from a copy");
            let (seed, file) = (quote(&format!("{file}.seed")), quote(file));
            let sweep = again(&format!("{scenarios}--reset {} --faults sweep", quote(&format!("cp {seed} {file}"))));
            steps.insert(0, Step::new(purpose, format!("cp {file} {seed} && {sweep}")));
        }
    }
    let clean = results.judgement.episodes.iter().filter(|verdict| verdict.faults.is_empty());
    if watch.is_held_to_recording && clean.flat_map(Verdict::findings).any(|finding| finding.stage == Stage::EndState) {
        hints.push("Each tool must change the state as it did when it was recorded. If that is meant to differ, --record anew.".into());
    }
    if has_written && !watch.has_state {
        hints.push(
            "To check what the calls really changed, add --sqlite FILE, --postgres URL, --git DIR or --files DIR."
                .into(),
        );
    }
    let has_faults = results.judgement.episodes.iter().any(|verdict| !verdict.faults.is_empty());
    if watch.plan.faults == Faults::Sweep && watch.plan.cassettes.is_empty() && !first.model_calls.is_empty() {
        hints.push(
            "With --record FILE, a sweep can be played again with --replay FILE, with no key and no cost.".into(),
        );
    }
    if watch.plan.faults != Faults::Sweep && !has_faults && results.succeeded() {
        let purpose = match has_written {
            true => "Break each call in turn. The command runs again for each fault, and its writes are real",
            false => "Break each call in turn. The command runs again for each fault",
        };
        let cost = if first.model_calls.is_empty() { "" } else { ". That asks the live model" };
        steps.push(Step::new(format!("{purpose}{cost}"), again(&format!("{scenarios}--faults sweep"))));
    }
    if results.judgement.episodes.len() > 1 {
        steps.push(Step::new("Read the whole run as a page", format!("seamline report {}", results.run)));
    }
    let has_catalog = watch.has_catalog() || Path::new("catalog.yaml").exists();
    if !has_catalog && results.succeeded() && first.observed().next().is_some() {
        steps.push(Step::new("Draft a catalog from this run, to say what should happen", "seamline init".into()));
    }
    (hints, steps)
}

/// Says where to look, after an episode in which no relay saw anything.
fn after_nothing(watch: &Prepared, invocation: &Invocation, first: &Episode) -> (Vec<String>, Vec<Step>) {
    let here = std::env::current_dir().unwrap_or_default();
    if let Some(step) = coding_agents::bypass(&watch.words, invocation, &here) {
        return (Vec::new(), vec![step]);
    }
    let redirects = &watch.command.redirects;
    let mut hints: Vec<_> = redirects.left_alone.iter().map(|why| format!("{why}.")).collect();
    if first.end.as_ref().is_some_and(|end| end.ending == Ending::Error) {
        hints.push("The command failed before any relay heard from it.".into());
        let step = Step::new("See that it works by itself", watch.command.input_for(&invocation.command));
        return (hints, vec![step]);
    }
    let variables: Vec<_> =
        redirects.list.iter().map(|redirect| redirect.variable).filter(|name| !name.starts_with("OTEL_")).collect();
    if !variables.is_empty() {
        hints.push(format!("These variables led to a relay, and no client used one: {}.", variables.join(", ")));
    }
    for variable in variables {
        if let Some(file) = watch.files.setting(variable) {
            hints.push(format!(
                "{file} sets {variable}. If the agent loads that with `override`, it goes round the relay."
            ));
        }
    }
    hints.push(
        "A base URL in the agent's code wins over them. Let the client read its variable, and set the URL there."
            .into(),
    );
    hints.push("An agent in a container, or in a server that runs already, does not get them.".into());
    let listing = Invocation { command: "env".into(), ..Invocation::default() }.with("");
    (
        hints,
        vec![Step::new("See what the command is given", format!("{listing} 2>/dev/null | grep /seamline-episode/"))],
    )
}

/// Whether no relay saw anything of `episode`.
pub(super) fn is_unseen(episode: &Episode) -> bool {
    episode.gaps.iter().any(|gap| gap.reason.contains(NOTHING_SEEN))
}

impl Leftovers {
    /// Compares a `later` episode with the `first`, as far as the first fault in it.
    pub(super) fn compare(&mut self, first: &Episode, later: &Episode) {
        if is_unseen(later) {
            self.unseen += 1;
            return;
        }
        if later.begin.scenario != first.begin.scenario
            || later.model_calls.iter().any(|request| request.fault.is_some())
        {
            return;
        }
        let mut own = later.observed();
        for expected in first.observed() {
            let call = own.next().filter(|call| call.tool == expected.tool);
            if call.is_none_or(|call| call.outcome == Outcome::ToolError && expected.outcome == Outcome::Ok) {
                self.diverged += 1;
                return;
            }
            if call.is_some_and(|call| call.fault.is_some()) {
                return;
            }
        }
    }
}

impl Step {
    pub(super) fn new(purpose: impl Into<String>, command: String) -> Self {
        Self { purpose: purpose.into(), command }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:\n  {}", self.purpose, self.command)
    }
}
