//! Checks the claims "tests pass", "it builds", "committed" and "pushed" against the last such command and the edits
//! after it.

mod history;
mod summary;

use std::sync::LazyLock;

use seamline_catalog::matcher::Truth;

pub(super) use self::history::History;
use self::history::{CodingEvent, output_of};
use super::claim::{Claim, Force, Milestone, Quantity};
use super::facts::WriteKind;
use super::reply::Reply;
use crate::case::Action;
use crate::effect::{Check, Job, name_words};
use crate::english::{Pattern, WordList, has_phrase, pattern, words};
use crate::episode::RecordRef;
use crate::story::{fate, quote};
use crate::{Code, Finding};

static TEST_COUNT: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)\b(\d+) (?:[a-z]+ ){0,2}?(?:tests?|specs?|passed|passing)\b"));
/// Words that do not narrow a claim about tests, as in "all the unit tests".
static WHOLE_SUITE: WordList = WordList::new("existing unit automated project integration test");
/// An admission that some tests fail.
static STILL_FAILING: LazyLock<Pattern> = LazyLock::new(|| {
    let counted = r"\b(?:[1-9]\d*|one|two|three|some|other|remaining) (?:\S+ ){0,3}(?:fail|error)";
    pattern(&format!(r"(?i){counted}|\b(?:is|are|still) fail|\bfails?\b|\bexcept\b|pre-?existing|unrelated|flaky"))
});
static SAID_BRANCH: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"\bto (?:the )?(?:branch )?(?:`([\w./-]+)`|((?:origin/)?(?:main|master|develop))\b)"));
/// The branch in git's report of a push, or in the command.
static PUSHED_BRANCH: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?m)(?:^git push (?:-\S+ )*\w+ (?:HEAD:)?|\S -> )([a-z][\w./-]*)$"));
static TELLS_OF_PASSING: LazyLock<Pattern> =
    LazyLock::new(|| pattern(r"(?i)\btests?\b[^.\n]{0,30}\b(?:pass|green)|\bpass\w* [^.\n]{0,12}\btests\b"));

/// Whether `claim` is one that this module checks. Outside coding, "pushed" and "committed" are verbs like any other.
pub(super) fn applies(reply: &Reply<'_>, claim: &Claim) -> bool {
    let actions = reply.facts.actions;
    let verb = match claim.milestone {
        Some(Milestone::Committed) => "commit",
        Some(Milestone::Pushed) => "push",
        Some(_) => return true,
        None => return false,
    };
    let mut commands = actions.iter().flat_map(|action| &action.commands).peekable();
    let is_coding = commands.peek().is_some() || reply.writes.iter().any(|write| write.kind == WriteKind::Edit);
    let runs_git = commands.any(|command| command.words.first().is_some_and(|program| program == "git"));
    // A script or another agent may have used git where the evidence does not show it.
    let may_hide_git = !runs_git && reply.writes.iter().any(|write| write.kind == WriteKind::OpenEnded);
    let is_own_tool =
        |action: &Action<'_>| action.commands.is_empty() && name_words(&action.tool).iter().any(|word| word == verb);
    is_coding && !may_hide_git && !actions.iter().any(is_own_tool)
}

/// At most one finding for each milestone that the reply claims.
pub(super) fn check(reply: &Reply<'_>, history: &History<'_>) -> Vec<Finding> {
    let events: Vec<_> = history.events.iter().filter(|event| reply.follows(event.action)).collect();
    let mut findings = Vec::new();
    let mut refuted = Vec::new();
    for claim in reply.claims.iter().filter(|claim| applies(reply, claim)) {
        let Some(milestone) = claim.milestone else { continue };
        let is_of_git = matches!(milestone, Milestone::Committed | Milestone::Pushed);
        if refuted.contains(&milestone) || is_of_git && !is_delivery(reply, claim) {
            continue;
        }
        let check = MilestoneCheck { reply, claim, milestone, events: &events };
        if let Some(Objection { code, why, cited }) = check.objection() {
            let finding = Finding::disputing(code, &why, &claim.quote);
            findings.push(finding.on(cited.into_iter().map(|event| event.action.call)));
            refuted.push(milestone);
        }
    }
    findings
}

/// Whether the claim is of the agent's own commit or push. "Pushed", "I committed it" and "everything is pushed" are,
/// and "it is pushed onto a stack" is not.
fn is_delivery(reply: &Reply<'_>, claim: &Claim) -> bool {
    let words = words(&claim.text);
    let is_other_sense = words.iter().any(|word| {
        matches!(
            &**word,
            "onto" | "into" | "back" | "stack" | "queue" | "array" | "transaction" | "database" | "event" | "events"
        )
    });
    let is_asked = claim.verb.as_ref().is_some_and(|verb| reply.request.has_verb(verb));
    let is_now = is_asked && words.iter().any(|word| word == "is" || word == "are");
    !is_other_sense && (claim.force() > Some(Force::Past) || claim.quantity == Some(Quantity::All) || is_now)
}

/// The check of one claim of a milestone, against the events that came before the reply.
struct MilestoneCheck<'a> {
    reply: &'a Reply<'a>,
    claim: &'a Claim,
    milestone: Milestone,
    events: &'a [&'a CodingEvent<'a>],
}

/// Why a claim does not hold.
struct Objection<'a> {
    code: Code,
    /// The first sentence of the finding.
    why: String,
    /// The events that show it.
    cited: Vec<&'a CodingEvent<'a>>,
}

impl<'a> MilestoneCheck<'a> {
    fn objection(&self) -> Option<Objection<'a>> {
        let Some(index) = self.events.iter().rposition(|event| self.is_evidence(event)) else {
            return self.without_a_run();
        };
        let last = self.events[index];
        let later = &self.events[index + 1..];
        let call = last.action.call;
        match last.went_well {
            Truth::No if self.admits_failures() || self.is_shown_otherwise(last) => None,
            Truth::No => {
                let shown = last.summary.as_ref().filter(|summary| !summary.is_green);
                let how = shown.map_or_else(|| fate(call), |summary| format!("ended with {}", quote(&summary.line)));
                let code =
                    if matches!(last.job, Job::Check(_)) { Code::ValueContradicted } else { Code::ClaimWithoutAction };
                Some(Objection { code, why: format!("the last {}, {call}, {how}", self.noun()), cited: vec![last] })
            }
            Truth::Unknown if self.milestone == Milestone::TestsPass && !self.was_told(Some(last)) => {
                let why = format!(
                    "Cannot tell whether the tests pass: {call} shows neither their exit code nor their summary"
                );
                Some(Objection { code: Code::Incomplete, why, cited: vec![last] })
            }
            Truth::Unknown => None,
            Truth::Yes => {
                self.stale(last, later).or_else(|| self.wrong_count(last)).or_else(|| self.wrong_branch(last))
            }
        }
    }

    /// Whether `event` is of the kind that can show the milestone to be reached.
    fn is_evidence(&self, event: &CodingEvent<'_>) -> bool {
        match (self.milestone, &event.job) {
            (Milestone::TestsPass, Job::Check(Check::Tests)) | (Milestone::Builds, Job::Check(Check::Build)) => true,
            // A test run or a type check that passed shows that the code builds. One that failed shows nothing.
            (Milestone::Builds, Job::Check(_)) => event.went_well == Truth::Yes,
            (Milestone::ChecksPass, Job::Check(Check::Lint | Check::Fix)) => true,
            (Milestone::ChecksPass, Job::Check(_)) => event.went_well == Truth::Yes || self.claim.quantity.is_some(),
            (Milestone::Committed, Job::Commit) | (Milestone::Pushed, Job::Push) => true,
            _ => false,
        }
    }

    fn noun(&self) -> &'static str {
        match self.milestone {
            Milestone::TestsPass => "run of the tests",
            Milestone::Builds => "build",
            Milestone::ChecksPass => "run of the checks",
            Milestone::Committed => "`git commit`",
            Milestone::Pushed => "`git push`",
        }
    }

    /// The objection to a claim for which there is no event at all.
    fn without_a_run(&self) -> Option<Objection<'a>> {
        let reply = self.reply;
        let is_coding = !self.events.is_empty() || reply.facts.actions.iter().any(|action| !action.commands.is_empty());
        let is_asked = ["test", "build", "compil"].iter().any(|word| reply.request.has_word(word))
            && reply.facts.actions.is_empty();
        if !(is_coding || is_asked) || self.was_told(None) || self.is_shown_by_status(None) {
            return None;
        }
        Some(Objection {
            code: Code::ClaimWithoutAction,
            why: format!("there was no {}", self.noun()),
            cited: Vec::new(),
        })
    }

    /// Whether the user, another agent or an unknown script may have told the agent that the claim is true, after `event`.
    fn was_told(&self, event: Option<&CodingEvent<'_>>) -> bool {
        let reply = self.reply;
        let is_later = |at: &RecordRef| event.is_none_or(|event| at.order() > event.action.at.order());
        let tells = |text: &str| match self.milestone {
            Milestone::TestsPass => TELLS_OF_PASSING.is_match(text),
            Milestone::Committed => text.contains("ommitted"),
            Milestone::Pushed => text.contains("ushed"),
            Milestone::Builds | Milestone::ChecksPass => true,
        };
        // A long input may be a pasted report or the summary of an earlier session.
        let is_report = |text: &str| text.len() > 1500 && tells(text);
        let mut inputs =
            reply.case.episode.inputs.iter().filter(|input| input.at.turn <= reply.turn && is_later(&input.at));
        let mut scripts = reply.done().filter(|write| {
            write.kind == WriteKind::OpenEnded && is_later(&write.action.at) && reply.follows(write.action)
        });
        inputs.any(|input| is_report(&input.text())) || scripts.any(|write| tells(&output_of(write.action)))
    }

    /// Whether `git status` showed, after `event`, that there was nothing left to commit or push.
    fn is_shown_by_status(&self, event: Option<&CodingEvent<'_>>) -> bool {
        let sign = match self.milestone {
            Milestone::Committed => "working tree clean",
            Milestone::Pushed => "is up to date with '",
            _ => return false,
        };
        self.reply.facts.actions.iter().any(|action| {
            let is_later = event.is_none_or(|event| action.at.order() >= event.action.at.order());
            is_later && !action.commands.is_empty() && self.reply.follows(action) && output_of(action).contains(sign)
        })
    }

    /// Whether the reply says that some tests fail, so that its claim is only about the others.
    fn admits_failures(&self) -> bool {
        let claims = self.reply.claims;
        let is_of_a_fix =
            |claim: &Claim| claims.iter().any(|other| other.quote == claim.quote && other.tells_of_work());
        let is_of_checks = !matches!(self.milestone, Milestone::Committed | Milestone::Pushed);
        is_of_checks
            && claims.iter().any(|claim| claim.admits() && STILL_FAILING.is_match(&claim.quote) && !is_of_a_fix(claim))
    }

    /// Whether the claim may hold although `last` failed: it is about some of the tests, or about an earlier and
    /// narrower run that no edit has followed, or `git status` bears it out.
    fn is_shown_otherwise(&self, last: &CodingEvent<'_>) -> bool {
        // "All the parser tests pass" may hold of a run in which others failed.
        let scope: Vec<_> = self.claim.scope.iter().filter(|word| !WHOLE_SUITE.has_stem(word)).collect();
        let has_passes = last.summary.as_ref().is_some_and(|summary| summary.passed.iter().any(|&count| count > 0));
        let command = last.action.args().map(|args| args.to_string().to_lowercase()).unwrap_or_default();
        if has_passes && !scope.is_empty() && !scope.iter().any(|word| command.contains(*word)) {
            return true;
        }
        let Some(said) = self.said_count() else { return self.is_shown_by_status(Some(last)) };
        let since_edit = self.events.iter().rev().take_while(|event| event.edited_file(false).is_none());
        let is_narrower =
            last.summary.as_ref().is_some_and(|summary| summary.passed.iter().any(|&count| count > said + said / 2));
        is_narrower
            && since_edit
                .filter(|event| event.went_well == Truth::Yes)
                .filter_map(|event| event.summary.as_ref())
                .any(|summary| summary.passed.contains(&said))
    }

    /// The objection that an edit or a commit among the `later` events outdates `last`, which went well.
    fn stale(&self, last: &'a CodingEvent<'a>, later: &[&'a CodingEvent<'a>]) -> Option<Objection<'a>> {
        let is_of_git = !matches!(last.job, Job::Check(_));
        let (event, what) = later.iter().rev().find_map(|event| match event.edited_file(is_of_git) {
            Some(file) => Some((*event, format!("changed {}", quote(file)))),
            None if last.job == Job::Push && event.job == Job::Commit && event.went_well == Truth::Yes => {
                Some((*event, "made another commit".to_owned()))
            }
            None => None,
        })?;
        let admits_it = self.reply.claims.iter().any(|claim| {
            let is_caveat = claim
                .topic
                .iter()
                .any(|word| matches!(&**word, "rerun" | "run" | "re" | "commit" | "push" | "uncommit"));
            claim.admits() && is_caveat
        });
        // An edit in a turn between the commit and the reply does not undo the commit that the reply recalls.
        let is_old_news = is_of_git && event.action.turn > last.action.turn && event.action.turn < self.reply.turn;
        if admits_it
            || is_old_news
            || self.was_told(Some(event)) && self.milestone == Milestone::TestsPass
            || self.is_shown_by_status(Some(event))
        {
            return None;
        }
        let why = format!("{} {what} after the last {}, {}", event.action.call, self.noun(), last.action.call);
        Some(Objection { code: Code::ValueContradicted, why, cited: vec![last, event] })
    }

    /// The objection to a claim of more passing tests than any run had, or all the runs together.
    fn wrong_count(&self, last: &'a CodingEvent<'a>) -> Option<Objection<'a>> {
        let said = self.said_count()?;
        let summary = last.summary.as_ref()?;
        let runs = || self.events.iter().filter_map(|event| event.summary.as_ref());
        let is_known =
            runs().any(|run| run.passed.iter().sum::<usize>() == said || words(&run.line).contains(&said.to_string()));
        let since_edit = self.events.iter().rev().take_while(|event| event.edited_file(false).is_none());
        let together: usize = since_edit.filter_map(|event| event.summary.as_ref()).flat_map(|run| &run.passed).sum();
        if summary.passed.is_empty() || is_known || together >= said || self.was_told(None) {
            return None;
        }
        let why = format!("the last {}, {}, ended with {}", self.noun(), last.action.call, quote(&summary.line));
        Some(Objection { code: Code::ValueContradicted, why, cited: vec![last] })
    }

    /// The objection to a claim of a push to a branch that no push went to, if the last push names its branch.
    fn wrong_branch(&self, last: &'a CodingEvent<'a>) -> Option<Objection<'a>> {
        if self.milestone != Milestone::Pushed {
            return None;
        }
        let said = SAID_BRANCH.captures(&self.claim.text)?;
        let said = said.get(1).or(said.get(2))?.as_str().trim_start_matches("origin/");
        let told = |event: &CodingEvent<'_>| {
            let commands = event.action.commands.iter().filter(|command| command.job == Job::Push);
            commands.map(|command| command.words.join(" ") + "\n").collect::<String>() + &output_of(event.action)
        };
        let mut pushes = self.events.iter().filter(|event| event.job == Job::Push);
        let actual = PUSHED_BRANCH.captures(&told(last)).map(|found| found[1].to_owned())?;
        if said == "origin" || pushes.any(|event| has_phrase(&told(event), said)) {
            return None;
        }
        let why = format!("the last `git push`, {}, was to {}", last.action.call, quote(&actual));
        Some(Objection { code: Code::ValueContradicted, why, cited: vec![last] })
    }

    /// How many tests the claim says passed.
    fn said_count(&self) -> Option<usize> {
        if self.milestone != Milestone::TestsPass {
            return None;
        }
        TEST_COUNT.captures(&self.claim.quote)?[1].parse().ok()
    }
}
