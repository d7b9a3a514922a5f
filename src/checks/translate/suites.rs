//! Translates a suite catalog: suites of cases, where each suite is one chat and each case a turn of it.

use serde_json::Value;

use super::{Object, Provenance, Scenario, ScenarioKeys, call, count, is_spelling, list, secrets, slug, take, text};

const FORMAT: &str = "suites";
const SUITES: [&str; 2] = ["suites", "test_suites"];
const CASES: [&str; 4] = ["cases", "test_cases", "tests", "turns"];
const PROMPT: [&str; 7] = ["prompt", "input", "message", "user", "query", "question", "utterance"];

/// How one expectation of a case is translated.
struct Expectation {
    /// The names that a case may give it, each also with `expected_` or `expect_` before it.
    names: &'static [&'static str],
    /// It becomes `expect.STAGE.KEY` in the catalog.
    stage: &'static str,
    key: &'static str,
    /// Converts its value, or returns `None` if that has no counterpart.
    convert: fn(Value) -> Option<Value>,
}

const EXPECTATIONS: [Expectation; 9] = [
    Expectation { names: &["intent"], stage: "goal", key: "intent", convert: not_null },
    Expectation { names: &["route", "agent"], stage: "goal", key: "route", convert: string },
    Expectation { names: &["tools", "tool", "tool_calls", "calls"], stage: "action", key: "required", convert: calls },
    Expectation { names: &["forbidden_tools", "must_not_call"], stage: "action", key: "forbidden", convert: calls },
    Expectation { names: &["order", "tool_order", "tool_sequence"], stage: "plan", key: "order", convert: calls },
    Expectation { names: &["max_calls", "max_tool_calls"], stage: "plan", key: "max_calls", convert: whole_number },
    Expectation {
        names: &["mentions", "keywords", "contains", "must_contain", "must_include"],
        stage: "output",
        key: "mentions",
        convert: phrases,
    },
    Expectation {
        names: &["forbidden_mentions", "forbidden_keywords", "not_contains", "must_not_contain"],
        stage: "output",
        key: "forbidden_mentions",
        convert: phrases,
    },
    Expectation { names: &["rubric", "rubrics", "criteria"], stage: "output", key: "rubrics", convert: phrases },
];

/// What is wrong with the file, and where.
pub(super) struct Mistake {
    /// A path such as `suites/0/cases/2`.
    pub place: String,
    pub message: String,
}

pub(crate) fn is_suite_catalog(file: &Object) -> bool {
    suites_key(file).is_some()
}

/// A scenario for each suite, and the file's other keys.
pub(super) fn translate(mut file: Object) -> Result<(Vec<Scenario>, Provenance), Mistake> {
    let key = suites_key(&file).cloned().unwrap_or_default();
    let suites: Vec<_> = match file.remove(&key).unwrap_or_default() {
        Value::Object(named) => named.into_iter().collect(),
        listed => list(listed).into_iter().enumerate().map(|(index, suite)| (index.to_string(), suite)).collect(),
    };
    if suites.is_empty() {
        return Err(Mistake { place: key, message: "there is no suite; list each with its `cases`".into() });
    }
    let mut scenarios = Vec::new();
    for (name, suite) in suites {
        scenarios.push(scenario_of(&name, suite, &format!("{key}/{name}"))?);
    }
    Ok((scenarios, Provenance { format: FORMAT, unmapped: file }))
}

fn suites_key(file: &Object) -> Option<&String> {
    file.keys().find(|key| SUITES.iter().any(|name| is_spelling(key, name)))
}

/// `name` is the suite's key or its index, and `place` is its path in the file.
fn scenario_of(name: &str, suite: Value, place: &str) -> Result<Scenario, Mistake> {
    let mut suite = match suite {
        Value::Object(suite) => suite,
        cases => [("cases".to_owned(), cases)].into_iter().collect(),
    };
    let mut scenario = Scenario { id: take_id(&mut suite, name), ..Scenario::default() };
    for key in ["description", "tags"] {
        if let Some(value) = take(&mut suite, &[key]) {
            scenario.turn.keys.insert(key.to_owned(), value);
        }
    }

    let mut unmapped_by_case = Object::new();
    for (index, case) in list(take(&mut suite, &CASES).unwrap_or_default()).into_iter().enumerate() {
        let Some((checkpoint, unmapped)) = checkpoint_of(case) else {
            return Err(Mistake {
                place: format!("{place}/cases/{index}"),
                message: format!("this case says nothing to the agent; give it one of `{}`", PROMPT.join("`, `")),
            });
        };
        if !unmapped.is_empty() {
            unmapped_by_case.insert((index + 1).to_string(), unmapped.into());
        }
        scenario.checkpoints.push(checkpoint);
    }
    if scenario.checkpoints.is_empty() {
        let message = "this suite has no case; list them under `cases`".into();
        return Err(Mistake { place: format!("{place}/"), message });
    }
    if !unmapped_by_case.is_empty() {
        suite.insert("cases".to_owned(), unmapped_by_case.into());
    }
    Ok(Scenario { source: Provenance { format: FORMAT, unmapped: suite }, ..scenario })
}

/// The suite's own id, or else one made from its title, its key or its index.
fn take_id(suite: &mut Object, name: &str) -> String {
    let id = match take(suite, &["id"]) {
        Some(id) => text(&id),
        None => take(suite, &["name", "suite", "title"]).map(|title| slug(&text(&title))).unwrap_or_default(),
    };
    if !id.is_empty() {
        return id;
    }
    match name.parse::<usize>() {
        Ok(index) => format!("suite-{}", index + 1),
        Err(_) => slug(name),
    }
}

/// A case as a checkpoint, and its members that could not be mapped. `None` if the case has no prompt.
fn checkpoint_of(case: Value) -> Option<(ScenarioKeys, Object)> {
    let mut case = match case {
        Value::Object(case) => case,
        prompt => [("prompt".to_owned(), prompt)].into_iter().collect(),
    };
    let mut turn = ScenarioKeys::default();
    turn.keys.insert("prompt".into(), take(&mut case, &PROMPT)?);
    if let Some(id) = take(&mut case, &["id", "name"]) {
        turn.keys.insert("id".to_owned(), text(&id).into());
    }
    case.retain(|key, value| match value {
        Value::Object(inner) if ["expect", "expected"].iter().any(|name| is_spelling(key, name)) => {
            inner.retain(|key, value| !map_expectation(&mut turn, key, value));
            !inner.is_empty()
        }
        value => !map_expectation(&mut turn, key, value),
    });
    Some((turn, case))
}

/// Adds a member of a case to what `turn` expects. Returns `false` if the member has no counterpart.
fn map_expectation(turn: &mut ScenarioKeys, key: &str, value: &Value) -> bool {
    let is_key =
        |name: &&str| ["", "expected_", "expect_"].iter().any(|prefix| is_spelling(key, &format!("{prefix}{name}")));
    if let Some(expectation) = EXPECTATIONS.iter().find(|expectation| expectation.names.iter().any(is_key))
        && !secrets::was_changed(value)
        && let Some(converted) = (expectation.convert)(value.clone())
    {
        turn.expects(expectation.stage, expectation.key, converted);
        return true;
    }
    false
}

fn not_null(value: Value) -> Option<Value> {
    if value.is_null() { None } else { Some(value) }
}

fn string(value: Value) -> Option<Value> {
    value.as_str().map(Value::from)
}

fn whole_number(value: Value) -> Option<Value> {
    count(&value).map(Value::from)
}

fn calls(value: Value) -> Option<Value> {
    list(value).into_iter().map(call).collect()
}

fn phrases(value: Value) -> Option<Value> {
    list(value).iter().map(|phrase| (phrase.is_string() || phrase.is_number()).then(|| text(phrase))).collect()
}
