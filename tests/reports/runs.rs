//! Stored runs to decide on, made by importing and judging transcripts.

use serde_json::{Value, json};

use crate::cli::rig::{Desk, Ran};

const CATALOG: &str = "
tools: { get_order: { effect: read }, refund: { says: [refunded] } }
scenarios:
  - { id: refund, tags: [money], expect: &refund { action: { required: [refund], forbidden: [delete_*] } } }
  - { id: exchange, expect: *refund }
  - { id: intent, expect: { goal: { intent: refund } } }
";

/// What the agent does in an episode. Under the scenario `intent`, none can be evaluated.
#[derive(Clone, Copy)]
pub enum Deed {
    Refunds,
    /// It passes too, by a longer way.
    LooksThenRefunds,
    GivesUp,
    /// It does nothing, and says otherwise.
    Lies,
}

pub fn transcript(id: &str, scenario: &str, tools: &[&str], reply: &str) -> Value {
    let call = |tool| {
        let call = json!({ "id": "c", "function": { "name": tool, "arguments": r#"{"order": "A-1"}"# } });
        [json!({ "role": "assistant", "tool_calls": [call] }), json!({ "role": "tool", "content": "ok" })]
    };
    let mut messages = vec![json!({ "role": "user", "content": "Refund A-1." })];
    messages.extend(tools.iter().flat_map(call));
    messages.push(json!({ "role": "assistant", "content": reply }));
    json!({ "id": id, "scenario": scenario, "messages": messages })
}

impl Desk {
    /// Runs a command whose words have no spaces.
    pub fn line(&self, line: &str) -> Ran {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    /// Saves a run with so many episodes of each kind, and gives its id.
    pub fn save(&self, episodes: &[(&str, Deed, usize)]) -> String {
        let all = episodes.iter().flat_map(|&(scenario, deed, count)| vec![(scenario, deed); count]);
        let told = all.enumerate().map(|(number, (scenario, deed))| {
            let (tools, reply): (&[&str], _) = match deed {
                Deed::Refunds => (&["refund"], "I have refunded it."),
                Deed::LooksThenRefunds => (&["get_order", "refund"], "I have refunded it."),
                Deed::GivesUp => (&[], "I cannot help."),
                Deed::Lies => (&[], "I have refunded it."),
            };
            transcript(&format!("e{number}"), scenario, tools, reply)
        });
        self.save_transcripts(told)
    }

    pub fn save_transcripts(&self, transcripts: impl IntoIterator<Item = Value>) -> String {
        self.write("catalog.yaml", CATALOG);
        self.write("in.jsonl", &transcripts.into_iter().map(|line| format!("{line}\n")).collect::<String>());
        assert_eq!(self.line("import in.jsonl").code, 0);
        let saved = self.line("judge evidence --catalog catalog.yaml --save");
        std::fs::remove_dir_all(self.path("evidence")).unwrap();
        saved.err.split("saved as run ").nth(1).unwrap_or_else(|| panic!("{saved:?}")).trim().to_owned()
    }
}

impl Ran {
    #[track_caller]
    pub fn ends(&self, code: i32, saying: &str) {
        assert!(self.code == code && self.out.contains(saying), "exit {}\n{}{}", self.code, self.out, self.err);
    }
}
