//! promptfoo's files: a configuration, a list of tests, or tests as CSV.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{Object, Scenario, Source, Translated, Turn, call, count, list, read, slug, take, text};
use crate::document::{Problem, Problems, Row, Rows, read_text};

const FORMAT: &str = "promptfoo";
const MAX_BYTES: u64 = 64 << 20;
const MAX_SCENARIOS: usize = 100_000;

/// The file at `path`, with the tests and prompts that it names as `file://` in their places.
pub fn with_references(path: &Path) -> Result<Value, Problems> {
    let mut file = load(path)?;
    let resolve = |entry: Value| match entry.as_str().and_then(|text| text.strip_prefix("file://")) {
        Some(name) => load(&path.with_file_name(name)).map(list),
        None => Ok(vec![entry]),
    };
    for key in ["prompts", "tests", "defaultTest"] {
        if let Some(entries) = file.get_mut(key) {
            *entries = list(entries.take()).into_iter().map(resolve).collect::<Result<Vec<_>, _>>()?.concat().into();
        }
    }
    Ok(file)
}

fn load(path: &Path) -> Result<Value, Problems> {
    let refuse = |why: String| Problems::from(Problem::whole(&path.display().to_string(), why));
    match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "csv" => tests_in(&Rows::open(path)?),
        "txt" | "md" | "j2" => {
            let prompts = read_text(path, MAX_BYTES).map_err(refuse)?.replace("\r\n", "\n");
            Ok(prompts.split("\n---\n").map(str::trim).collect())
        }
        "js" | "ts" | "py" => Err(refuse("a program cannot be translated; save what it gives as YAML".into())),
        _ => read(path),
    }
}

/// Each row is a test. `__expected` columns hold assertions such as `contains: Paris`, and the others variables.
fn tests_in(table: &Rows) -> Result<Value, Problems> {
    let test = |row: &Row| {
        let (mut test, mut assertions) = (json!({}), Vec::new());
        for (header, cell) in row.fields.members().filter_map(|(header, cell)| Some((header, cell.as_str()?))) {
            let is_type = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            match (
                header.strip_prefix("__").map(str::to_lowercase),
                cell.split_once(':').filter(|(word, _)| is_type(word)),
            ) {
                _ if cell.is_empty() => {}
                (None, _) => test["vars"][header] = cell.into(),
                (Some(name), _) if !name.starts_with("expected") => test[name] = cell.into(),
                (_, Some((kind, value))) => assertions.push(json!({ "type": kind, "value": value.trim() })),
                (_, None) => assertions.push(json!({ "type": "equals", "value": cell })),
            }
        }
        test["assert"] = assertions.into();
        test
    };
    if table.rows.is_empty() {
        return Err(table.whole_error("there is no test; put each on a row below the header"));
    }
    Ok(table.rows.iter().map(test).collect())
}

pub fn translate(file: Value) -> Translated {
    let mut file = match file {
        Value::Object(file) => file,
        tests => [("tests".to_owned(), tests)].into_iter().collect(),
    };
    let [tests, prompts, mut defaults] =
        ["tests", "prompts", "defaultTest"].map(|key| list(take(&mut file, &[key]).unwrap_or_default()));
    let defaults = defaults.pop().and_then(|test| test.as_object().cloned()).unwrap_or_default();
    let prompts: Vec<_> = prompts.iter().map(|prompt| text(prompt.get("raw").unwrap_or(prompt))).collect();
    let mut scenarios = Vec::new();
    for (index, test) in tests.into_iter().enumerate() {
        let refuse = |message: &str| (format!("tests/{index}"), message.to_owned());
        let Value::Object(test) = test else { return Err(refuse("a test is a mapping with `vars` and `assert`")) };
        scenarios.extend(Test::new(test, defaults.clone()).scenarios(index, &prompts).map_err(refuse)?);
        if scenarios.len() > MAX_SCENARIOS {
            return Err(refuse("the tests come to more than 100000 scenarios; split the file"));
        }
    }
    if scenarios.is_empty() {
        return Err((
            String::new(),
            "this has neither `suites` nor promptfoo's `tests`; give a file that has one of them".into(),
        ));
    }
    Ok((scenarios, Source { format: FORMAT, unmapped: file }))
}

struct Test {
    description: Option<String>,
    variables: Object,
    assertions: Vec<Value>,
    rest: Object,
}

impl Test {
    fn new(mut test: Object, mut defaults: Object) -> Self {
        let mut both = |key| [take(&mut defaults, &[key]), take(&mut test, &[key])].into_iter().flatten();
        let variables = both("vars").filter_map(|vars| vars.as_object().cloned()).flatten().collect();
        let assertions = both("assert").flat_map(list).collect();
        let description = both("description").next_back().as_ref().map(text);
        Self { description, variables, assertions, rest: defaults.into_iter().chain(test).collect() }
    }

    /// One for each prompt, and for each choice of the variables that list several values.
    fn scenarios(&self, index: usize, prompts: &[String]) -> Result<Vec<Scenario>, &'static str> {
        let mut choices = vec![Object::new()];
        for (name, value) in &self.variables {
            let options = value
                .as_array()
                .filter(|items| items.first().is_some_and(Value::is_string))
                .cloned()
                .unwrap_or(vec![value.clone()]);
            if choices.len() * options.len() > MAX_SCENARIOS {
                return Err("its variables have more than 100000 combinations; list fewer");
            }
            let with = |chosen: &Object, option: &Value| {
                chosen.clone().into_iter().chain([(name.clone(), option.clone())]).collect()
            };
            choices = choices.iter().flat_map(|chosen| options.iter().map(|option| with(chosen, option))).collect();
        }
        let inputs = |variables: &Object| match (prompts, variables.values().collect::<Vec<_>>().as_slice()) {
            ([], []) => Err("this test says nothing to the agent; give it `vars`, or give the file `prompts`"),
            ([], [only]) => Ok(vec![("task", (*only).clone())]),
            ([], _) => Ok(vec![("event", variables.clone().into())]),
            (prompts, _) => {
                Ok(prompts.iter().map(|prompt| ("task", fill(&prompt.as_str().into(), variables))).collect())
            }
        };
        let mut scenarios = Vec::new();
        for variables in &choices {
            scenarios
                .extend(inputs(variables)?.into_iter().map(|(key, input)| self.scenario(index, key, input, variables)));
        }
        Ok(scenarios)
    }

    fn scenario(&self, index: usize, key: &str, input: Value, variables: &Object) -> Scenario {
        let (mut turn, mut unmapped) = (Turn::default(), self.rest.clone());
        turn.keys.extend(
            self.description
                .iter()
                .map(|text| ("description".to_owned(), text.as_str().into()))
                .chain([(key.to_owned(), input)]),
        );
        let left_over: Vec<_> = self
            .assertions
            .iter()
            .map(|assertion| fill(assertion, variables))
            .filter(|assertion| assert(&mut turn, assertion).is_none())
            .collect();
        unmapped.extend((!left_over.is_empty()).then(|| ("assert".to_owned(), left_over.into())));
        let id =
            self.description.as_deref().map(slug).filter(|id| !id.is_empty()).unwrap_or(format!("test-{}", index + 1));
        Scenario { id, turn, checkpoints: Vec::new(), source: Source { format: FORMAT, unmapped } }
    }
}

/// Fills in `{{name}}`. The rest of the template language is left as it is.
fn fill(template: &Value, variables: &Object) -> Value {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{\s*([\w-]+)\s*\}\}").expect("the pattern is valid"));
    match template {
        Value::String(template) => VARIABLE
            .replace_all(template, |found: &Captures<'_>| variables.get(&found[1]).map_or(found[0].to_owned(), text))
            .into(),
        Value::Array(items) => items.iter().map(|item| fill(item, variables)).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), fill(value, variables))).collect(),
        other => other.clone(),
    }
}

/// `None` if the assertion has no counterpart, or a setting that changes what it means.
fn assert(turn: &mut Turn, assertion: &Value) -> Option<()> {
    let value = assertion.get("value").cloned().unwrap_or_default();
    let is_plain = assertion.get("transform").is_none() && !text(&value).starts_with("file://");
    let phrases = |separated: bool| match &value {
        Value::String(joined) if separated => joined.split(',').map(str::trim).collect(),
        _ => list(value.clone()).iter().map(text).collect::<Value>(),
    };
    let calls = |value: Value| list(value).into_iter().map(call).collect::<Option<Value>>();
    let (stage, key, expected) = match assertion.get("type").filter(|_| is_plain)?.as_str()?.to_lowercase().as_str() {
        "contains" | "icontains" => ("output", "mentions", phrases(false)),
        "contains-all" | "icontains-all" => ("output", "mentions", phrases(true)),
        "not-contains" | "not-icontains" => ("output", "forbidden_mentions", phrases(false)),
        "not-contains-any" | "not-icontains-any" => ("output", "forbidden_mentions", phrases(true)),
        "equals" if value.is_object() => ("output", "values", json!({ "$exact": value })),
        "llm-rubric" => {
            ("output", "rubrics", json!([format!("Does this hold of the agent's reply: {}", value.as_str()?)]))
        }
        "latency" => ("plan", "max_time", format!("{}ms", count(assertion.get("threshold")?)?).into()),
        "trajectory:tool-used" | "trajectory:tool-args-match" => ("action", "required", calls(value)?),
        "not-trajectory:tool-used" => ("action", "forbidden", calls(value)?),
        "trajectory:tool-sequence" => {
            let order = calls(value.get("steps").unwrap_or(&value).clone())?;
            value.get("mode").into_iter().for_each(|mode| turn.expects("plan", "mode", mode.clone()));
            ("plan", "order", order)
        }
        _ => return None,
    };
    turn.expects(stage, key, expected);
    Some(())
}
