//! End state: does the system of record hold what it should?

use seamline_catalog::matcher::{Matcher, Truth};
use seamline_catalog::{Others, StateCheck, Times};
use seamline_core::json::Json;
use seamline_core::record::{ChangeKind, Origin};

use super::{answer_to, differing};
use crate::case::{Case, Scope};
use crate::episode::{Change, Probe};
use crate::sheet::FindingCollector;
use crate::story::quote;
use crate::{Code, Finding, Stage, story};

pub(crate) fn check(case: &Case<'_>, scope: &Scope<'_>, sheet: &mut FindingCollector) {
    for check in scope.expect.end_state.iter().filter(|_| !scope.invariants_only) {
        let findings = match (unseen(case, check), check.questions().next(), check.changes().next()) {
            (Some(unseen), ..) => vec![unseen],
            (_, Some(question), _) => answer(case, scope, check, question),
            (_, _, Some((op, row))) => rows(case, scope, check, op, row).into_iter().collect(),
            _ if check.other_changes == Some(Others::Forbidden) => other_changes(case, scope, check),
            _ => continue,
        };
        sheet.at(*scope.turns.end()).check(Stage::EndState, findings);
    }
}

fn unseen(case: &Case<'_>, check: &StateCheck) -> Option<Finding> {
    let name = check.state.as_ref().map_or("the state".to_owned(), |name| format!("`{name}`"));
    let question = format!("what {name} holds");
    if !case.episode.sources_of(Origin::State).any(|source| check.is_about(&source.name)) {
        return Some(Finding::undecided(
            Code::Incomplete,
            &question,
            "it was not observed; add it to the mesh's `state`",
        ));
    }
    let mut gaps = case.episode.gaps.iter();
    gaps.find(|hole| hole.origin == Origin::State && check.is_about(&hole.source))
        .map(|hole| Finding::blinded(&question, hole))
}

fn answer(case: &Case<'_>, scope: &Scope<'_>, check: &StateCheck, question: &str) -> Vec<Finding> {
    let what = format!("the answer to {}", quote(&case.mask_view().text(question)));
    let undecided = |code, reason: &str| Finding::undecided(code, &format!("whether {what} is right"), reason);
    let is_due = |probe: &&Probe| {
        probe.at.source.origin == Origin::State && check.is_about(&probe.at.source.name) && scope.holds(&probe.at)
    };
    let Some(probe) = answer_to(question, case.episode.probes.iter().filter(is_due)) else {
        return vec![undecided(Code::Incomplete, "it was not asked while the episode ran, or has been edited since")];
    };
    let (mask_view, mut findings) = (probe.at.mask_view(), Vec::new());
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
            findings.extend(check.contains.iter().filter_map(|phrase| match phrase.is_in(&text, mask_view) {
                Truth::Yes => None,
                Truth::Unknown => Some(undecided(Code::Masked, "it is masked")),
                Truth::No => Some(Finding::new(
                    Code::StateMismatch,
                    format!("{what} lacks {}.", quote(&mask_view.text(phrase.as_str()))),
                )),
            }));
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

/// The ways in which an answer may be meant, the plainest first, each with its place in the record.
fn readings(answer: &Json) -> Vec<(String, Json)> {
    let only_column = |row: &Json| match row.members().collect::<Vec<_>>()[..] {
        [(name, value)] => Some((format!("result.{name}"), value.clone())),
        _ => None,
    };
    let column: Option<Vec<_>> = answer.items().iter().map(only_column).collect();
    let column = column.and_then(|cells| {
        Some((cells.first()?.0.clone(), Json::Array(cells.into_iter().map(|(_, value)| value).collect())))
    });
    let row = Some(answer.items()).filter(|rows| rows.len() == 1).map(|rows| &rows[0]);
    let whole = |json: &Json| ("result".to_owned(), json.clone());
    [row.and_then(only_column), row.map(whole), column, Some(whole(answer))].into_iter().flatten().collect()
}

fn rows(case: &Case<'_>, scope: &Scope<'_>, check: &StateCheck, op: ChangeKind, row: &Matcher) -> Option<Finding> {
    let candidates: Vec<_> = changes(case, scope, check).filter(|change| change.op == op).collect();
    let with = |truth| candidates.iter().copied().filter(move |change| fits(row, change) == truth);
    let (certain, doubtful) = (with(Truth::Yes).count(), with(Truth::Unknown).count());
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
    let nearest = with(Truth::No).filter(|_| certain < times.min).min_by_key(|change| differences(change).len());
    let hint =
        nearest.map(|change| format!(" In the nearest, {}.", story::list(differences(change)))).unwrap_or_default();
    let finding = Finding::new(Code::StateMismatch, format!("Expected {times} {wanted}, and found {certain}.{hint}"));
    Some(finding.citing(with(Truth::Yes).chain(nearest).map(|change| &change.at)))
}

fn other_changes(case: &Case<'_>, scope: &Scope<'_>, check: &StateCheck) -> Vec<Finding> {
    let expected = |change: &Change| {
        let listed =
            scope.expect.end_state.iter().filter(|other| concerns(other, change)).flat_map(StateCheck::changes);
        Truth::any(listed.filter(|&(op, _)| op == change.op).map(|(_, row)| fits(row, change)))
    };
    let judge = |change: &Change| match expected(change) {
        Truth::Yes => None,
        Truth::Unknown => Some(Finding::undecided(Code::Masked, "whether a change was expected", &change.to_string())),
        Truth::No => {
            Some(Finding::new(Code::UnexpectedChange, format!("{change}, which the scenario does not expect.")))
        }
    };
    changes(case, scope, check)
        .filter_map(|change| Some(judge(change)?.about(&change.table).citing([&change.at])))
        .collect()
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
