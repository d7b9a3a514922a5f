//! Decides which calls the fault rules hit.
//!
//! The rules of a scenario belong to one episode, and are kept in its [`Schedule`]. The rules of a relay's
//! configuration apply to all traffic, and are kept in [`StandingFaults`].

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use seamline_catalog::matcher::Truth;
use seamline_catalog::{FaultRule, ToolName};
use seamline_core::dice::Dice;
use seamline_core::fault::{FaultKind, RecordedFaultKind};
use seamline_core::json::Json;
use seamline_core::record::Injected;
use seamline_evidence::mask::{MaskView, Masker};
use seamline_proxies::fault::FaultSettings;
use seamline_proxies::observer::Call;

/// How many episodes the standing rules keep counts for. Beyond this, all counts start again.
const MAX_COUNTED: usize = 100_000;

/// Fault rules, with one episode's counts of the calls that each has selected and hit.
pub(crate) struct Schedule {
    rules: Arc<[FaultRule]>,
    counts: Vec<Count>,
    /// A function and the request inside it are one action, often of one name, so functions are counted apart.
    function_counts: Vec<Count>,
    /// For each rule, whether the call that it comes `after` has been made.
    is_armed: Vec<bool>,
    seed: u64,
}

/// How many calls one rule has selected, and how many of those it has hit.
#[derive(Default, Clone, Copy)]
struct Count {
    selected: u32,
    hit: u32,
}

/// A call, with what fault rules and policies match it by.
pub(crate) struct Target<'a> {
    pub layer: Layer,
    pub relay: &'a str,
    /// The name of the tool, or of the agent that a handoff goes to.
    pub name: &'a str,
    pub call: &'a Call<'a>,
    /// A sweep takes the names in its rules from evidence, which is masked. So a rule also matches the masked name.
    pub masker: &'a Masker,
}

/// What a [`Target`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layer {
    /// A call or a handoff that passes through a relay.
    Wire,
    /// A call that a model asks the agent to make.
    Function,
    /// A request to a model.
    Model,
}

/// A fault that is to be carried out, and what the log says of it.
pub(crate) struct Hit {
    pub kind: FaultKind,
    pub settings: FaultSettings,
    pub record: Injected,
}

/// The rules that apply to all traffic, whether or not anybody begins episodes. Each episode has its own counts.
#[derive(Default)]
pub(crate) struct StandingFaults {
    rules: RwLock<Arc<[FaultRule]>>,
    episodes: Mutex<HashMap<String, Schedule>>,
    /// The ids of the rules that have hit a call.
    fired: Mutex<HashSet<String>>,
    /// Rules that come before these. A stdio wrapper's own have those of its run here.
    before: Option<Arc<StandingFaults>>,
}

impl Target<'_> {
    fn is_of(&self, tool: &ToolName) -> bool {
        tool.names(self.relay, self.name) || tool.names(self.relay, &self.masker.text(self.name))
    }
}

impl Schedule {
    pub(crate) fn new(rules: Arc<[FaultRule]>, seed: u64) -> Self {
        let counts = vec![Count::default(); rules.len()];
        let is_armed = rules.iter().map(|rule| rule.after.is_none()).collect();
        Self { function_counts: counts.clone(), counts, is_armed, rules, seed }
    }

    /// Counts the call for every rule that selects it, and gives the fault of the first rule that is due.
    pub(crate) fn draw(&mut self, target: &Target<'_>) -> Option<Hit> {
        // Few rules look at the arguments, so they are parsed only when one does.
        let args = LazyCell::new(|| target.call.args.map(Json::from));
        let mut hit = None;
        let counts = if target.layer == Layer::Function { &mut self.function_counts } else { &mut self.counts };
        for ((rule, count), is_armed) in self.rules.iter().zip(counts).zip(&mut self.is_armed) {
            *is_armed |= target.layer != Layer::Model && rule.after.as_ref().is_some_and(|tool| target.is_of(tool));
            if !*is_armed || !selects(rule, target, &args) {
                continue;
            }
            count.selected += 1;
            if hit.is_none() && is_due(rule, *count, self.seed) {
                count.hit += 1;
                hit = Some(Hit {
                    kind: rule.inject,
                    settings: settings(rule),
                    record: Injected { rule: rule.id(), inject: RecordedFaultKind::Known(rule.inject) },
                });
            }
        }
        hit
    }
}

impl StandingFaults {
    /// These rules, followed by `more`.
    pub(crate) fn followed_by(self: &Arc<Self>, more: &[FaultRule]) -> Arc<Self> {
        Arc::new(Self { rules: RwLock::new(more.into()), before: Some(self.clone()), ..Self::default() })
    }

    /// Puts `rules` in force. Unless they are the same as before, counting starts again.
    pub(crate) fn replace(&self, rules: &[FaultRule]) {
        if !self.has_rules(rules) {
            let mut current = self.rules.write();
            *current = rules.into();
            self.episodes.lock().clear();
            self.fired.lock().clear();
        }
    }

    /// Whether `rules` are the ones in force.
    pub(crate) fn has_rules(&self, rules: &[FaultRule]) -> bool {
        serde_json::to_string(rules).ok() == serde_json::to_string(&**self.rules.read()).ok()
    }

    /// Whether any call has been matched against the rules.
    pub(crate) fn has_seen_calls(&self) -> bool {
        !self.episodes.lock().is_empty()
    }

    /// The rules that have hit no call since they were put in force.
    pub(crate) fn unfired(&self) -> Vec<FaultRule> {
        let rules = self.rules.read();
        let fired = self.fired.lock();
        rules.iter().filter(|rule| !fired.contains(&rule.id())).cloned().collect()
    }

    /// As [`Schedule::draw`], with the counts of `episode`.
    pub(crate) fn draw(&self, episode: &str, target: &Target<'_>) -> Option<Hit> {
        if let Some(hit) = self.before.as_ref().and_then(|before| before.draw(episode, target)) {
            return Some(hit);
        }
        let rules = self.rules.read();
        if rules.is_empty() {
            return None;
        }
        let mut episodes = self.episodes.lock();
        if episodes.len() >= MAX_COUNTED {
            episodes.clear();
        }
        let schedule = episodes.entry(episode.to_owned()).or_insert_with(|| {
            let seed = Dice::new(episode.to_owned()).roll();
            Schedule::new(rules.clone(), seed)
        });
        let hit = schedule.draw(target)?;
        self.fired.lock().insert(hit.record.rule.clone());
        Some(hit)
    }
}

/// Whether the call meets every condition of `rule`.
fn selects(
    rule: &FaultRule,
    target: &Target<'_>,
    args: &LazyCell<Option<Json>, impl FnOnce() -> Option<Json>>,
) -> bool {
    let can_hit = match target.layer {
        Layer::Wire => !rule.inject.hits_model() && (target.call.handoff || !rule.inject.needs_handoff()),
        Layer::Function => rule.inject.can_hit_function(),
        Layer::Model => rule.inject.hits_model(),
    };
    if !can_hit {
        return false;
    }
    if rule.relay.as_ref().is_some_and(|relay| !relay.eq_ignore_ascii_case(target.relay)) {
        return false;
    }
    if rule.tool.as_ref().is_some_and(|tool| !target.is_of(tool)) {
        return false;
    }
    let subject = target.call.context.identity.and_then(|identity| identity.subject.as_ref());
    if rule.principal.is_some() && rule.principal.as_ref() != subject {
        return false;
    }
    let Some(wanted) = &rule.args else { return true };
    args.as_ref().is_some_and(|args| wanted.matches("args", args, &MaskView::default()) == Truth::Yes)
}

/// Whether `rule` hits the call that it has just selected, by its `nth`, `times` and `probability`.
fn is_due(rule: &FaultRule, count: Count, seed: u64) -> bool {
    let max_hits = match (rule.times, rule.nth) {
        (Some(times), _) => times,
        (None, Some(_)) => 1,
        (None, None) => u32::MAX,
    };
    if count.selected < rule.nth.unwrap_or(1) || count.hit >= max_hits {
        return false;
    }
    let Some(probability) = rule.probability else { return true };
    // The same seeds, rule and call always give the same answer, so that a run can be repeated.
    Dice::new(format!("{seed} {:?} {} {}", rule.seed, rule.id(), count.selected)).chance(probability)
}

fn settings(rule: &FaultRule) -> FaultSettings {
    FaultSettings {
        message: rule.message.clone(),
        code: rule.code,
        status: rule.status,
        retry_after: rule.retry_after.map(|wait| wait.0),
        duration: rule.duration.map(|duration| duration.0),
        result: rule.result.as_ref().map(Json::to_raw),
        patch: rule.patch.as_ref().map(Json::to_raw),
    }
}
