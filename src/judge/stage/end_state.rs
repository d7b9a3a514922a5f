//! End state: does the system of record hold what it should?

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Others, StateCheck, Times};
use seamline_core::json::Json;
use seamline_core::record::ChangeKind;

use super::{answer_to, differing};
use crate::case::{Case, Scope};
use crate::episode::{Change, Probe};
use crate::findings::FindingCollector;
use crate::story::quote;
use crate::{Code, Finding, Stage, story};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, findings: &mut FindingCollector) {
    if scope.invariants_only || case.episode.has_replayed_tools() {
        return;
    }
    for check in &scope.expect.end_state {
        let found = if let Some(unseen) = unseen(case, check) {
            vec![unseen]
        } else if let Some(question) = check.questions().next() {
            check_answer(case, scope, check, question)
        } else if let Some((op, row)) = check.changes().next() {
            Vec::from_iter(check_rows(case, scope, check, op, row))
        } else if check.other_changes == Some(Others::Forbidden) {
            other_changes(case, scope, check)
        } else {
            continue;
        };
        findings.at(*scope.turns.end()).check(Stage::EndState, found);
    }
}

/// A "cannot tell" finding if the state that `check` is about was not observed, or not all the time.
fn unseen(case: &Case<'_>, check: &StateCheck) -> Option<Finding> {
    let name = check.state.as_ref().map_or("the state".to_owned(), |name| format!("`{name}`"));
    let question = format!("what {name} holds");
    if !case.episode.state_sources().any(|source| check.is_about(&source.name)) {
        let reason = "it was not observed; add it to the mesh's `state`";
        return Some(Finding::undecided(Code::Incomplete, &question, reason));
    }
    let gap = case.episode.gaps.iter().find(|gap| gap.origin.vouches_for_state() && check.is_about(&gap.source))?;
    Some(Finding::blinded(&question, gap))
}

/// Checks the recorded answer to `question` against the check's `exists`, `contains` and `equals`.
fn check_answer(case: &Case<'_>, scope: &Scope<'_>, check: &StateCheck, question: &str) -> Vec<Finding> {
    let what = format!("the answer to {}", quote(&case.mask_view().text(question)));
    let undecided = |code, reason: &str| Finding::undecided(code, &format!("whether {what} is right"), reason);
    let is_due = |probe: &&Probe| {
        probe.at.source.origin.vouches_for_state() && check.is_about(&probe.at.source.name) && scope.holds(&probe.at)
    };
    let Some(probe) = answer_to(question, case.episode.probes.iter().filter(is_due)) else {
        return vec![undecided(Code::Incomplete, "it was not asked while the episode ran, or has been edited since")];
    };
    let mask_view = probe.at.mask_view();
    let mut findings = Vec::new();
    match &probe.answer {
        Err(error) => findings.push(undecided(Code::Incomplete, error)),
        Ok(answer) => {
            let found = !matches!(answer, Json::Null) && *answer != Json::Array(Vec::new());
            if check.exists.is_some_and(|exists| exists != found) {
                let message =
                    if found { format!("is {}, and there should be none", answer.brief()) } else { "is empty".into() };
                findings.push(Finding::new(Code::StateMismatch, format!("{what} {message}.")));
            }
            let text = answer.leaves().map(Json::to_text).collect::<Vec<_>>().join("\n");
            for phrase in &check.contains {
                match phrase.is_in(&text, mask_view) {
                    Truth::Yes => {}
                    Truth::Unknown => findings.push(undecided(Code::Masked, "it is masked")),
                    Truth::No => {
                        let phrase = quote(&mask_view.text(phrase.as_str()));
                        findings.push(Finding::new(Code::StateMismatch, format!("{what} lacks {phrase}.")));
                    }
                }
            }
            if let Some(expected) = &check.equals {
                let differences =
                    readings(answer).into_iter().map(|(root, value)| expected.differences(&root, &value, mask_view));
                let closest = differences.min_by_key(|found| !Truth::all(found.iter().map(|one| one.truth)));
                findings.extend(differing(Code::StateMismatch, &what, &closest.unwrap_or_default()));
            }
        }
    }
    findings.into_iter().map(|finding| finding.about(&probe.at.source.name).citing([&probe.at])).collect()
}

/// The values that `equals` may be about, the plainest first, each with its path in the record. For the answer
/// `[{"n": 3}]` they are `3`, `{"n": 3}`, `[3]` and the answer itself.
fn readings(answer: &Json) -> Vec<(String, Json)> {
    let only_column = |row: &Json| match row.members().collect::<Vec<_>>()[..] {
        [(name, value)] => Some((format!("result.{name}"), value.clone())),
        _ => None,
    };
    let mut readings = Vec::new();
    if let [row] = answer.items() {
        readings.extend(only_column(row));
        readings.push(("result".to_owned(), row.clone()));
    }
    let cells: Option<Vec<_>> = answer.items().iter().map(only_column).collect();
    if let Some(cells) = cells
        && let Some((path, _)) = cells.first()
    {
        readings.push((path.clone(), Json::Array(cells.into_iter().map(|(_, value)| value).collect())));
    }
    readings.push(("result".to_owned(), answer.clone()));
    readings
}

/// Checks that as many rows like `row` were inserted, updated or deleted as the check's `times` asks.
fn check_rows(
    case: &Case<'_>,
    scope: &Scope<'_>,
    check: &StateCheck,
    op: ChangeKind,
    row: &Matcher,
) -> Option<Finding> {
    let candidates: Vec<_> = changes(case, scope, check).filter(|change| change.op == op).collect();
    let with = |truth| candidates.iter().copied().filter(move |change| fits(row, change) == truth);
    let certain = with(Truth::Yes).count();
    let doubtful = with(Truth::Unknown).count();
    let times = check.times.unwrap_or(Times::AT_LEAST_ONCE);
    if certain >= times.min && certain + doubtful <= times.max {
        return None;
    }
    let table = check.table.as_ref().map(|table| format!(" in `{table}`")).unwrap_or_default();
    let verb = match op {
        ChangeKind::Insert => "inserted",
        ChangeKind::Delete => "deleted",
        _ => "updated",
    };
    let wanted = format!("rows like {} {verb}{table}", case.mask_view().value(&["after"], row.written()).brief());
    if certain <= times.max && certain + doubtful >= times.min {
        let finding = Finding::undecided(Code::Masked, &format!("how many {wanted} there are"), "some are masked");
        return Some(finding.citing(with(Truth::Unknown).map(|change| &change.at)));
    }
    let differences = |change: &Change| row.differences("after", change.row(), change.at.mask_view());
    let nearest =
        if certain < times.min { with(Truth::No).min_by_key(|change| differences(change).len()) } else { None };
    let hint =
        nearest.map(|change| format!(" In the nearest, {}.", story::list(differences(change)))).unwrap_or_default();
    let finding = Finding::new(Code::StateMismatch, format!("Expected {times} {wanted}, and found {certain}.{hint}"));
    Some(finding.citing(with(Truth::Yes).chain(nearest).map(|change| &change.at)))
}

/// The findings for `other_changes: forbidden`.
fn other_changes(case: &Case<'_>, scope: &Scope<'_>, check: &StateCheck) -> Vec<Finding> {
    let expected = |change: &Change| {
        let listed =
            scope.expect.end_state.iter().filter(|other| concerns(other, change)).flat_map(StateCheck::changes);
        Truth::any(listed.filter(|&(op, _)| op == change.op).map(|(_, row)| fits(row, change)))
    };
    let mut found = Vec::new();
    for change in changes(case, scope, check) {
        let finding = match expected(change) {
            Truth::Yes => continue,
            Truth::Unknown => Finding::undecided(Code::Masked, "whether a change was expected", &change.to_string()),
            Truth::No => Finding::new(Code::UnexpectedChange, format!("{change}, which the scenario does not expect.")),
        };
        found.push(finding.about(&change.table).citing([&change.at]));
    }
    found
}

fn changes<'a>(case: &Case<'a>, scope: &Scope<'_>, check: &StateCheck) -> impl Iterator<Item = &'a Change> {
    case.episode.changes.iter().filter(|change| scope.holds(&change.at) && concerns(check, change))
}

fn concerns(check: &StateCheck, change: &Change) -> bool {
    let source = &change.at.source.name;
    check.is_about(source) && check.table.as_ref().is_none_or(|table| table.names(source, &change.table))
}

fn fits(row: &Matcher, change: &Change) -> Truth {
    row.matches("after", change.row(), change.at.mask_view())
}
