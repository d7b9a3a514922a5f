//! Finds fault rules that no relay of a mesh can carry out.

use seamline_catalog::FaultRule;

use crate::config::{Config, Protocol};

impl Config {
    /// Why `rule` can never fire in this mesh, with the remedy. `None` if it may.
    ///
    /// A peer or a stdio wrapper is a relay that the file does not describe, so where there may be one, more can fire.
    pub fn why_cannot_fire(&self, rule: &FaultRule) -> Option<&'static str> {
        let is_selected = |name: &str| rule.relay.as_ref().is_none_or(|relay| relay.eq_ignore_ascii_case(name));
        let selected = self.relays.iter().filter(|(name, _)| is_selected(name.as_str()));
        let protocols: Vec<_> = selected.map(|(_, relay)| relay.protocol).collect();
        let has_model = protocols.contains(&Protocol::Model);
        let may_be_for_a_peer = !self.peers.is_empty() && (rule.relay.is_none() || protocols.is_empty());
        // A stdio wrapper is handed all the rules of its run, and describes no relay.
        let is_wrapper = self.relays.is_empty() && self.agent.is_none();
        if may_be_for_a_peer || is_wrapper {
            return None;
        }
        if rule.inject.hits_model() && !has_model {
            return Some("only a relay with `protocol: model` carries out a fault on the model; add or name one");
        }
        let may_have_wrapper = rule.relay.is_none() && self.agent.is_some();
        let has_only_models = protocols.iter().all(|protocol| matches!(protocol, Protocol::Model | Protocol::Otlp));
        let suits_model_relay = rule.inject.hits_model() || rule.inject.can_hit_function();
        if has_model && has_only_models && !may_have_wrapper && !suits_model_relay {
            return Some(
                "a model relay cannot keep a function from running; \
                 give `tool_error`, `lose_reply`, `rewrite_result`, or a fault on the model such as `model_overload`",
            );
        }
        None
    }

    /// The first thing that is wrong with `rules` in this mesh: a path below the list, and a message.
    pub(super) fn fault_problem(&self, rules: &[FaultRule]) -> Option<(String, &'static str)> {
        let cannot_fire = |(index, rule)| Some((format!("{index}/inject"), self.why_cannot_fire(rule)?));
        FaultRule::problems(rules).into_iter().next().or_else(|| rules.iter().enumerate().find_map(cannot_fire))
    }
}
