//! Gives each test a scenario of its own, under the test's id. Results, gates and cassettes then go by tests.

use std::collections::{BTreeMap, BTreeSet};

use seamline_catalog::Catalog;
use seamline_catalog::document::{Document, Problems, suggest};
use seamline_core::json::Json;

use super::messages::Test;

/// The user's catalog as it is written, and the scenarios that tests have made of it.
pub(super) struct Scenarios {
    /// The catalog without its scenarios.
    rest: BTreeMap<String, Json>,
    listed: Vec<Json>,
    /// The ids of the listed scenarios that some test has played.
    played: BTreeSet<String>,
    by_test: BTreeMap<String, Json>,
}

impl Scenarios {
    /// `has_scenarios` is `false` if the one in `catalog` was made up.
    pub(super) fn of(catalog: &Json, has_scenarios: bool) -> Self {
        let mut rest = members(catalog);
        let listed = rest.remove("scenarios").filter(|_| has_scenarios);
        let listed = listed.iter().flat_map(Json::items).cloned().collect();
        Self { rest, listed, played: BTreeSet::new(), by_test: BTreeMap::new() }
    }

    /// Makes the scenario of `test`, and returns a catalog that has no other.
    pub(super) fn add(&mut self, test: &Test) -> Result<Catalog, String> {
        let mut scenario = match (&test.scenario, &test.expect) {
            (Some(_), Some(_)) => return Err("give `scenario` or `expect`, not both".into()),
            (Some(id), None) => members(self.find(id)?),
            (None, expect) => expect.iter().map(|expect| ("expect".to_owned(), expect.clone())).collect(),
        };
        scenario.insert("id".into(), test.name.as_str().into());
        let scenario = Json::Object(scenario);
        let catalog = read(&self.with(vec![scenario.clone()]))?;
        self.played.extend(test.scenario.clone());
        self.by_test.insert(test.name.clone(), scenario);
        Ok(catalog)
    }

    /// The run's catalog: the scenarios of `tests`, and those of the user's that no test has played.
    pub(super) fn catalog_of(&self, tests: &BTreeSet<&str>) -> Json {
        let own = tests.iter().filter_map(|name| self.by_test.get(*name));
        let is_unplayed = |scenario: &&Json| !self.played.contains(id_of(scenario)) && !tests.contains(id_of(scenario));
        self.with(own.chain(self.listed.iter().filter(is_unplayed)).cloned().collect())
    }

    fn find(&self, id: &str) -> Result<&Json, String> {
        if self.listed.is_empty() {
            return Err(format!("there is no scenario `{id}`; name a catalog that has it as `seamline_catalog`"));
        }
        let missing = || format!("there is no scenario `{id}`; {}", suggest(id, self.listed.iter().map(id_of)));
        self.listed.iter().find(|scenario| id_of(scenario) == id).ok_or_else(missing)
    }

    fn with(&self, scenarios: Vec<Json>) -> Json {
        let mut catalog = self.rest.clone();
        catalog.insert("scenarios".into(), Json::Array(scenarios));
        Json::Object(catalog)
    }
}

/// Checks a catalog that no file holds, so that its problems have no lines.
pub(super) fn read(catalog: &Json) -> Result<Catalog, String> {
    let read = Document::parse("the test's scenario", catalog.to_string()).and_then(|it| Catalog::read(&it));
    read.map(|(catalog, _)| catalog).map_err(|Problems(problems)| {
        let messages: Vec<_> = problems.iter().map(|problem| problem.message.as_str()).collect();
        format!("the test's scenario: {}", messages.join("; "))
    })
}

fn members(object: &Json) -> BTreeMap<String, Json> {
    if let Json::Object(members) = object { members.clone() } else { BTreeMap::new() }
}

fn id_of(scenario: &Json) -> &str {
    scenario.get("id").and_then(Json::as_str).unwrap_or_default()
}
