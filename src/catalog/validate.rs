//! What can be wrong with a catalog whose every value is well formed.

use std::collections::BTreeSet;

use seamline_core::json::Json;
use seamline_evidence::mask::{MaskView, pseudonym};

use super::matcher::Matcher;
use super::{Action, Catalog, Effect, Expect, FaultRule, Output, Plan, Profile, Scenario, StateCheck, ToolName};
use crate::document::{Document, Problem};

/// The errors and warnings about `catalog`, each placed in the `document` that it was read from.
pub(super) fn check(catalog: &Catalog, document: &Document) -> Vec<Problem> {
    let mut review = Review { catalog, document, problems: Vec::new() };
    if let Some(version) = catalog.version.filter(|&version| version != 1) {
        review.error("version", format!("this build reads catalogs of version 1, not {version}; upgrade seamline"));
    }
    if catalog.scenarios.is_empty() && catalog.tools.is_empty() {
        review.error("scenarios", "there is no scenario; add one with an `id` and an `expect`");
    }
    for (name, tool) in &catalog.tools {
        if tool.effect == Some(Effect::Read) && !tool.changes.is_empty() {
            review.error(&format!("tools/{name}/effect"), "a tool with `changes` is a write; remove one of the two");
        }
        if tool.name.as_ref().is_some_and(|short| short.trim().is_empty() || short.contains(['*', '/'])) {
            review.error(&format!("tools/{name}/name"), "give a plain name, such as `refund`, with no `*` or `/`");
        }
        if tool.local && !tool.via.is_empty() {
            review.error(&format!("tools/{name}/via"), "a `local` tool makes no relayed call; remove one of the two");
        }
        review.matcher(&format!("tools/{name}/fails_when"), "result", tool.fails_when.as_ref());
        review.matcher(&format!("tools/{name}/succeeds_when"), "result", tool.succeeds_when.as_ref());
    }
    let mut ids = BTreeSet::new();
    for (index, scenario) in catalog.scenarios.iter().enumerate() {
        let at = format!("scenarios/{index}");
        if !ids.insert(&scenario.id) {
            review.error(&format!("{at}/id"), "an earlier scenario has this id; give each its own");
        }
        review.scenario(&at, scenario);
    }
    review.problems
}

/// Collects the problems of a catalog. Each method checks one part, which stands at the path `at` in the document.
struct Review<'a> {
    catalog: &'a Catalog,
    document: &'a Document,
    problems: Vec<Problem>,
}

impl Review<'_> {
    fn scenario(&mut self, at: &str, scenario: &Scenario) {
        let profile = scenario.profile();
        let is_conversation = profile == Profile::Conversational;
        let has_checkpoints = !scenario.checkpoints.is_empty();
        if scenario.task.is_some() && scenario.event.is_some() {
            self.error(&format!("{at}/event"), "give a `task` or an `event`, not both");
        }
        if is_conversation && !has_checkpoints {
            self.error(&format!("{at}/profile"), "a conversation needs `checkpoints`, each with a `prompt`");
        }
        if is_conversation && (scenario.task.is_some() || scenario.event.is_some()) {
            self.error(&format!("{at}/checkpoints"), "a conversation has prompts; move the `task` into the first");
        }
        if !is_conversation && has_checkpoints {
            self.error(&format!("{at}/profile"), "only a conversation has `checkpoints`; write `conversational`");
        }
        if profile == Profile::Workflow && !scenario.has_handoffs() {
            self.error(&format!("{at}/profile"), "a workflow needs `agents` or `expect.plan.handoffs`");
        }
        if profile == Profile::Task && scenario.has_handoffs() {
            self.error(&format!("{at}/profile"), "handoffs make it a `workflow`; write that");
        }
        self.expect(&format!("{at}/expect"), &scenario.expect);
        for (index, checkpoint) in scenario.checkpoints.iter().enumerate() {
            self.expect(&format!("{at}/checkpoints/{index}/expect"), &checkpoint.expect);
        }
        for (place, message) in FaultRule::problems(&scenario.faults) {
            self.error(&format!("{at}/faults/{place}"), message);
        }
        for (index, fault) in scenario.faults.iter().enumerate() {
            if let Some(expect) = &fault.expect {
                self.expect(&format!("{at}/faults/{index}/expect"), expect);
            }
        }
    }

    fn expect(&mut self, at: &str, expect: &Expect) {
        self.plan(&format!("{at}/plan"), &expect.plan);
        self.action(&format!("{at}/action"), &expect.action);
        for (index, check) in expect.end_state.iter().enumerate() {
            self.state(&format!("{at}/end_state/{index}"), check);
        }
        self.output(&format!("{at}/output"), &expect.output);
    }

    fn plan(&mut self, at: &str, plan: &Plan) {
        if plan.max_repeats == Some(0) {
            self.error(&format!("{at}/max_repeats"), "every call comes round once; give 1 or more");
        }
        for (index, approval) in plan.approval.iter().enumerate() {
            let at = format!("{at}/approval/{index}");
            self.guarded_tool(&at, &approval.tool);
            if approval.result.is_some() && approval.via.is_none() {
                self.error(&format!("{at}/result"), "say whose result with `via`");
            }
            if approval.via.is_some() && approval.user_says.is_some() {
                self.error(&format!("{at}/via"), "give `via` or `user_says`, not both");
            }
        }
    }

    fn action(&mut self, at: &str, action: &Action) {
        for (index, required) in action.required.iter().enumerate() {
            let at = format!("{at}/required/{index}");
            self.matcher(&format!("{at}/args"), "args", required.args.as_ref());
            self.matcher(&format!("{at}/result"), "result", required.result.as_ref());
            let needed = required.times.is_none_or(|times| times.min > 0);
            if needed && action.forbidden.iter().any(|other| other.tool == required.tool && other.args.is_none()) {
                self.error(&at, format!("`{}` is both required and forbidden; remove one", required.tool));
            }
        }
        for (index, forbidden) in action.forbidden.iter().enumerate() {
            let at = format!("{at}/forbidden/{index}");
            self.guarded_tool(&at, &forbidden.tool);
            self.matcher(&format!("{at}/args"), "args", forbidden.args.as_ref());
        }
    }

    /// Nobody calls a misspelt tool, so forbidding one, or asking for its approval, always passes.
    fn guarded_tool(&mut self, at: &str, tool: &ToolName) {
        if tool.is_garbled() {
            self.error(at, format!("`{tool}` is hardly a tool's name; write the list like [one, another]"));
        } else if tool.is_url() {
            self.error(at, format!("no call is named `{tool}`; give the method and the path, and the query as `args`"));
        } else if let Some(near) = tool.near_miss(self.catalog.tools.keys().map(ToolName::as_str)) {
            self.problems.push(self.document.warning(at, format!("`tools` has no `{tool}`; did you mean `{near}`?")));
        }
    }

    fn state(&mut self, at: &str, check: &StateCheck) {
        let questions = check.questions().count();
        let changes = check.changes().count();
        let answered = check.equals.is_some() || check.exists.is_some() || !check.contains.is_empty();
        let kinds = questions + changes + usize::from(check.other_changes.is_some());
        let one_kind =
            "give exactly one of `sql`, `file`, `ref`, `path`, `inserted`, `updated`, `deleted` and `other_changes`";
        if kinds != 1 {
            self.error(at, one_kind);
        }
        if kinds == 1 && questions == 1 && !answered {
            self.error(at, "say what the answer is with `equals`, `exists` or `contains`");
        }
        if kinds == 1 && questions == 0 && answered {
            self.error(at, "`equals`, `exists` and `contains` go with a question such as `sql`");
        }
        if changes == 0 && check.times.is_some() {
            self.error(&format!("{at}/times"), "`times` counts `inserted`, `updated` or `deleted` rows");
        }
        if questions == 1 && check.table.is_some() {
            self.error(&format!("{at}/table"), "a question names its own table; remove this");
        }
        self.matcher(&format!("{at}/equals"), "result", check.equals.as_ref());
        for (_, row) in check.changes() {
            self.matcher(at, "after", Some(row));
        }
    }

    fn output(&mut self, at: &str, output: &Output) {
        let mask_view = MaskView::default();
        for (key, phrases) in [("mentions", &output.mentions), ("forbidden_mentions", &output.forbidden_mentions)] {
            for (index, phrase) in phrases.iter().map(|phrase| phrase.as_str()).enumerate() {
                if phrase.contains('@') && pseudonym::find(&mask_view.text(phrase)).next().is_none() {
                    let message = "a part of an address cannot be found in masked replies; give the whole address";
                    self.problems.push(self.document.warning(&format!("{at}/{key}/{index}"), message));
                }
            }
        }
        self.matcher(&format!("{at}/values"), "content", output.values.as_ref());
        for (index, artifact) in output.artifacts.iter().enumerate() {
            let at = format!("{at}/artifacts/{index}");
            let has_mentions = !artifact.mentions.is_empty() || !artifact.forbidden_mentions.is_empty();
            if artifact.file.is_none() && artifact.command.is_none() {
                self.error(&at, "give a `file` or a `command`");
            }
            if artifact.file.is_none() && artifact.command.is_some() && has_mentions {
                self.error(&at, "mentions need a `file`");
            }
        }
    }

    /// `root` is the field of a record that the matcher is held against, such as `args`.
    fn matcher(&mut self, at: &str, root: &str, matcher: Option<&Matcher>) {
        let Some(matcher) = matcher else { return };
        if let Some(key) = bare_operator(matcher.written()) {
            let message = format!("`{key}` is taken for the name of a field; write `${key}` for the operator");
            self.problems.push(self.document.warning(at, message));
        }
        for path in matcher.blinded_by_masking(root) {
            let message = format!(
                "`{path}` is masked, so a range, pattern or fragment cannot be checked against it; \
                 give the whole value, or add `$.{path}` to `mask.keep`"
            );
            self.problems.push(self.document.warning(at, message));
        }
    }

    fn error(&mut self, at: &str, message: impl Into<String>) {
        self.problems.push(self.document.error(at, message));
    }
}

/// An operator that stands alone in an object and lacks its `$`. Those that are common names of fields are left out.
fn bare_operator(written: &Json) -> Option<&str> {
    if let Json::Object(members) = written
        && members.len() == 1
        && let Some(key) = members.keys().next()
        && matches!(key.as_str(), "in" | "not" | "eq" | "gt" | "gte" | "lt" | "lte" | "contains")
    {
        return Some(key);
    }
    written.members().map(|(_, value)| value).chain(written.items()).find_map(bare_operator)
}
