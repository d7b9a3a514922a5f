//! A suite catalog: suites of cases, where each suite is one chat and each case a turn of it.

use serde_json::Value;

use super::{Object, Scenario, Source, Translated, Turn, call, count, is_spelling, list, secrets, slug, take, text};

const FORMAT: &str = "suites";
const SUITES: [&str; 2] = ["suites", "test_suites"];
const CASES: [&str; 4] = ["cases", "test_cases", "tests", "turns"];
const PROMPT: [&str; 7] = ["prompt", "input", "message", "user", "query", "question", "utterance"];

type Reading = fn(Value) -> Option<Value>;

/// A case's words for an expectation, less any `expected_`, and what they are here.
const EXPECTATIONS: [(&[&str], &str, &str, Reading); 9] = [
    (&["intent"], "goal", "intent", |value| (!value.is_null()).then_some(value)),
    (&["route", "agent"], "goal", "route", |value| value.is_string().then_some(value)),
    (&["tools", "tool", "tool_calls", "calls"], "action", "required", calls),
    (&["forbidden_tools", "must_not_call"], "action", "forbidden", calls),
    (&["order", "tool_order", "tool_sequence"], "plan", "order", calls),
    (&["max_calls", "max_tool_calls"], "plan", "max_calls", |value| count(&value).map(Value::from)),
    (&["mentions", "keywords", "contains", "must_contain", "must_include"], "output", "mentions", phrases),
    (
        &["forbidden_mentions", "forbidden_keywords", "not_contains", "must_not_contain"],
        "output",
        "forbidden_mentions",
        phrases,
    ),
    (&["rubric", "rubrics", "criteria"], "output", "rubrics", phrases),
];

pub fn is_one(file: &Object) -> bool {
    file.keys().any(|key| SUITES.iter().any(|name| is_spelling(key, name)))
}

pub fn translate(mut file: Object) -> Translated {
    let key = file.keys().find(|key| SUITES.iter().any(|name| is_spelling(key, name))).cloned().unwrap_or_default();
    let suites: Vec<_> = match file.remove(&key) {
        Some(Value::Object(named)) => named.into_iter().collect(),
        listed => list(listed.unwrap_or_default())
            .into_iter()
            .enumerate()
            .map(|(index, suite)| (index.to_string(), suite))
            .collect(),
    };
    let scenario = |(name, suite): (String, Value)| {
        self::suite(&name, suite).map_err(|(place, message)| (format!("{key}/{name}/{place}"), message))
    };
    let scenarios: Vec<_> = suites.into_iter().map(scenario).collect::<Result<_, _>>()?;
    if scenarios.is_empty() {
        return Err((key, "there is no suite; list each with its `cases`".into()));
    }
    Ok((scenarios, Source { format: FORMAT, unmapped: file }))
}

/// `name` is its key or its index.
fn suite(name: &str, suite: Value) -> Result<Scenario, (String, String)> {
    let mut suite = match suite {
        Value::Object(suite) => suite,
        cases => [("cases".to_owned(), cases)].into_iter().collect(),
    };
    let unnamed = || name.parse::<usize>().map_or(slug(name), |index| format!("suite-{}", index + 1));
    let id = take(&mut suite, &["id"]).map(|id| text(&id));
    let id = id
        .or_else(|| take(&mut suite, &["name", "suite", "title"]).map(|name| slug(&text(&name))))
        .filter(|id| !id.is_empty());
    let mut scenario = Scenario { id: id.unwrap_or_else(unnamed), ..Scenario::default() };
    scenario.turn.keys.extend(
        ["description", "tags"].into_iter().filter_map(|key| Some((key.to_owned(), take(&mut suite, &[key])?))),
    );

    let mut left_over = Object::new();
    for (index, case) in list(take(&mut suite, &CASES).unwrap_or_default()).into_iter().enumerate() {
        let no_prompt = || {
            (
                format!("cases/{index}"),
                format!("this case says nothing to the agent; give it one of `{}`", PROMPT.join("`, `")),
            )
        };
        let (turn, unmapped) = turn(case).ok_or_else(no_prompt)?;
        left_over.extend((!unmapped.is_empty()).then(|| ((index + 1).to_string(), unmapped.into())));
        scenario.checkpoints.push(turn);
    }
    if scenario.checkpoints.is_empty() {
        return Err((String::new(), "this suite has no case; list them under `cases`".into()));
    }
    suite.extend((!left_over.is_empty()).then(|| ("cases".to_owned(), left_over.into())));
    Ok(Scenario { source: Source { format: FORMAT, unmapped: suite }, ..scenario })
}

/// Also gives the members that it could not map.
fn turn(case: Value) -> Option<(Turn, Object)> {
    let mut case = match case {
        Value::Object(case) => case,
        prompt => [("prompt".to_owned(), prompt)].into_iter().collect(),
    };
    let mut turn = Turn::default();
    turn.keys.insert("prompt".into(), take(&mut case, &PROMPT)?);
    turn.keys.extend(take(&mut case, &["id", "name"]).map(|id| ("id".to_owned(), text(&id).into())));
    case.retain(|key, value| match value {
        Value::Object(inner) if ["expect", "expected"].iter().any(|name| is_spelling(key, name)) => {
            inner.retain(|key, value| !expect(&mut turn, key, value));
            !inner.is_empty()
        }
        value => !expect(&mut turn, key, value),
    });
    Some((turn, case))
}

/// Says whether the member had a counterpart.
fn expect(turn: &mut Turn, key: &str, value: &Value) -> bool {
    let is_called =
        |name: &&str| ["", "expected_", "expect_"].iter().any(|prefix| is_spelling(key, &format!("{prefix}{name}")));
    let found =
        EXPECTATIONS.iter().find(|(names, ..)| names.iter().any(is_called)).filter(|_| !secrets::was_changed(value));
    found.and_then(|(_, stage, key, read)| read(value.clone()).map(|value| turn.expects(stage, key, value))).is_some()
}

fn calls(value: Value) -> Option<Value> {
    list(value).into_iter().map(call).collect()
}

fn phrases(value: Value) -> Option<Value> {
    list(value).iter().map(|phrase| (phrase.is_string() || phrase.is_number()).then(|| text(phrase))).collect()
}
