//! Turns one promptfoo test into a scenario for each of its prompts and each choice of its variables.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::assertion::{self, Mapping};
use super::template::{Variables, names_a_file};
use super::{FORMAT, MAX_SCENARIOS, prompt};
use crate::translate::{Object, Provenance, Scenario, ScenarioKeys, list, secrets, slug, take, text};

/// What the configuration says of all its tests.
pub(super) struct Suite<'a> {
    prompts: &'a [Value],
    /// The variables that get their value only while promptfoo runs.
    set_when_run: HashSet<String>,
    /// Some provider's reply goes through a program before it is checked.
    transforms_replies: bool,
}

impl<'a> Suite<'a> {
    pub(super) fn new(file: &Object, prompts: &'a [Value], tests: &[Value]) -> Self {
        let stored = tests.iter().filter_map(|test| test["options"]["storeOutputAs"].as_str());
        let providers = ["providers", "targets"].into_iter().filter_map(|key| file.get(key).cloned()).flat_map(list);
        Self {
            prompts,
            set_when_run: stored.chain(["env", "_conversation"]).map(str::to_owned).collect(),
            transforms_replies: providers.into_iter().any(|provider| provider.get("transform").is_some()),
        }
    }
}

/// One promptfoo test, split into the parts that are translated.
pub(super) struct Test<'a> {
    suite: &'a Suite<'a>,
    id: String,
    description: Option<String>,
    variables: Object,
    assertions: Vec<Value>,
    threshold: Option<Value>,
    /// The labels of the prompts that it is for, if not for all.
    prompt_filters: Option<Vec<Value>>,
    prefix: String,
    suffix: String,
    expands_lists: bool,
    /// All that has no counterpart.
    rest: Value,
}

impl<'a> Test<'a> {
    pub(super) fn new(test: Value, index: usize, suite: &'a Suite<'a>) -> Self {
        let as_object = |value| if let Some(Value::Object(members)) = value { members } else { Object::new() };
        let mut test = as_object(Some(test));
        let mut options = as_object(take(&mut test, &["options"]));
        let mut option = |name| take(&mut options, &[name]);
        let [prefix, suffix] = ["prefix", "suffix"].map(|name| option(name).as_ref().map(text).unwrap_or_default());
        let expands_lists = option("disableVarExpansion") != Some(true.into());
        // This option was applied when the defaults were merged, so it is only removed here.
        option("disableDefaultAsserts");
        if !options.is_empty() {
            test.insert("options".into(), options.into());
        }
        let description = take(&mut test, &["description"]).as_ref().map(text);
        Self {
            suite,
            id: description.as_deref().map(slug).filter(|id| !id.is_empty()).unwrap_or(format!("test-{}", index + 1)),
            description,
            variables: as_object(take(&mut test, &["vars"])),
            assertions: list(take(&mut test, &["assert"]).unwrap_or_default()),
            threshold: take(&mut test, &["threshold"]),
            prompt_filters: take(&mut test, &["prompts"]).map(list),
            prefix,
            suffix,
            expands_lists,
            rest: test.into(),
        }
    }

    /// Each way to pick one value of every variable that lists several texts.
    pub(super) fn choices(&self) -> Result<impl Iterator<Item = Object>, &'static str> {
        let options_of = |value: &Value| match value {
            Value::Array(items) if self.expands_lists && items.first().is_some_and(Value::is_string) => items.clone(),
            one => vec![one.clone()],
        };
        let options: Vec<_> = self.variables.iter().map(|(name, value)| (name, options_of(value))).collect();
        let count = options.iter().fold(1, |count: usize, (_, values)| count.saturating_mul(values.len()));
        if count > MAX_SCENARIOS {
            return Err("its variables have more than 100000 combinations; list fewer");
        }
        // The number of a choice is read as digits, one for each variable.
        Ok((0..count).map(move |mut number| {
            let mut chosen = Object::new();
            for (name, values) in options.iter().rev() {
                chosen.insert((*name).clone(), values[number % values.len()].clone());
                number /= values.len();
            }
            chosen
        }))
    }

    /// The scenarios for one choice of the variables' `values`: one for each prompt.
    pub(super) fn scenarios(&self, values: &Object) -> Result<Vec<Scenario>, &'static str> {
        let are_rewritten = self.has_option("transformVars");
        let variables = Variables { values, set_when_run: &self.suite.set_when_run, are_rewritten };
        if self.suite.prompts.is_empty() {
            return Ok(vec![self.scenario_without_prompt(&variables)?]);
        }
        let is_picked = |prompt: &&Value| {
            let filters = self.prompt_filters.as_ref();
            filters.is_none_or(|filters| filters.iter().any(|filter| prompt::is_picked(prompt, &text(filter))))
        };
        let scenario = |prompt: &Value| {
            let task = match prompt["raw"].as_str() {
                Some(raw) => prompt::task(&format!("{}{raw}{}", self.prefix, self.suffix), &variables),
                None => Err("a program or a service gives it".to_owned()),
            };
            self.scenario("task", task, prompt.get("raw").unwrap_or(&prompt["id"]), &variables)
        };
        let scenarios: Vec<_> = self.suite.prompts.iter().filter(is_picked).map(scenario).collect();
        if scenarios.is_empty() {
            return Err("its `prompts` pick no prompt; give the label or id of one, or remove the test");
        }
        Ok(scenarios)
    }

    /// Where the file has no prompts, the agent is sent the only variable, or the one named `prompt`, or else all of them.
    fn scenario_without_prompt(&self, variables: &Variables<'_>) -> Result<Scenario, &'static str> {
        let values = variables.values;
        let name = values.keys().find(|name| values.len() == 1 || *name == "prompt");
        let (key, input) = match name.map(|name| &values[name]) {
            None if values.is_empty() => {
                return Err("this test says nothing to the agent; give it `vars`, or give the file `prompts`");
            }
            Some(Value::String(said)) => ("task", format!("{}{said}{}", self.prefix, self.suffix).into()),
            Some(said) => ("task", said.clone()),
            None => ("event", values.clone().into()),
        };
        let filled = if variables.are_rewritten || values.values().any(names_a_file) {
            Err("a variable comes from a program, or from a file that is not text".to_owned())
        } else {
            variables.fill(&input)
        };
        Ok(self.scenario(key, filled, &input, variables))
    }

    /// Builds a scenario that has `input` under `key`. If the input could not be worked out, the scenario gets none, and
    /// the prompt is reported as it was `written`, so that the agent is never sent a guess.
    fn scenario(
        &self,
        key: &str,
        input: Result<Value, String>,
        written: &Value,
        variables: &Variables<'_>,
    ) -> Scenario {
        let mut turn = ScenarioKeys::default();
        let mut unmapped = self.rest.as_object().cloned().unwrap_or_default();
        if let Some(description) = &self.description {
            turn.keys.insert("description".to_owned(), description.as_str().into());
        }
        let is_canned = self.rest.get("providerOutput").is_some();
        let input = match input {
            Ok(_) if is_canned => Err("`providerOutput` stands in for the agent".to_owned()),
            other => other,
        };
        match input {
            Ok(input) => {
                if secrets::was_changed(&input) {
                    unmapped.insert("prompt".into(), json!({ "why": "a secret was taken out of it" }));
                }
                turn.keys.insert(key.to_owned(), input);
            }
            Err(why) => {
                unmapped.insert("prompt".into(), json!({ "why": why, "value": written, "vars": variables.values }));
            }
        }

        let is_transformed = ["transform", "postprocess"].into_iter().any(|name| self.has_option(name))
            || self.rest["provider"].get("transform").is_some()
            || self.suite.transforms_replies;
        let has_own_grader = self.has_option("rubricPrompt");
        let left_over = if is_canned || self.rest.get("assertScoringFunction").is_some() {
            self.assertions.clone()
        } else {
            let mut mapping = Mapping { turn: &mut turn, variables, is_transformed, has_own_grader };
            assertion::map_all(&mut mapping, &self.assertions, self.threshold.as_ref())
        };
        if !left_over.is_empty() {
            unmapped.insert("assert".into(), left_over.into());
            if let Some(threshold) = &self.threshold {
                unmapped.insert("threshold".to_owned(), threshold.clone());
            }
        }
        Scenario { id: self.id.clone(), turn, checkpoints: Vec::new(), source: Provenance { format: FORMAT, unmapped } }
    }

    fn has_option(&self, name: &str) -> bool {
        !self.rest["options"][name].is_null()
    }
}
