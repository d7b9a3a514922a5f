//! Which call a fault rule hits, and with what.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use seamline_catalog::FaultRule;
use seamline_catalog::matcher::Truth;
use seamline_core::dice::Dice;
use seamline_core::fault::RecordedFaultKind;
use seamline_core::json::Json;
use seamline_core::record::Injected;
use seamline_evidence::mask::{MaskView, Masker};
use seamline_proxies::fault::{Fault, FaultSettings};
use seamline_proxies::observer::Call;

/// For how many episodes at once the standing rules keep count. Past it, all counts start again.
const MAX_COUNTED: usize = 100_000;

/// Rules, and how far one episode has got with each.
pub struct Schedule {
    rules: Arc<[FaultRule]>,
    counts: Vec<Count>,
    seed: u64,
}

#[derive(Default, Clone, Copy)]
struct Count {
    selected: u32,
    hit: u32,
}

/// A call, as rules see it.
pub struct Target<'a> {
    pub relay: &'a str,
    /// The tool, or the agent of a handoff.
    pub name: &'a str,
    pub call: &'a Call<'a>,
    /// A sweep knows a name only as the evidence has it.
    pub masker: &'a Masker,
}

/// A fault that is to be carried out, and what the log says of it.
pub struct Hit {
    pub fault: Fault,
    pub record: Injected,
}

/// Rules that hold for all traffic, whether or not anybody begins episodes.
#[derive(Default)]
pub struct Standing {
    rules: RwLock<Arc<[FaultRule]>>,
    episodes: Mutex<HashMap<String, Schedule>>,
    /// The ids of the rules that have hit a call.
    fired: Mutex<HashSet<String>>,
}

impl Schedule {
    pub fn new(rules: Arc<[FaultRule]>, seed: u64) -> Self {
        Self { counts: vec![Count::default(); rules.len()], rules, seed }
    }

    /// Counts the call for every rule that selects it. The first rule that is due hits it.
    pub fn draw(&mut self, target: &Target<'_>) -> Option<Hit> {
        let args = LazyCell::new(|| target.call.args.map(Json::from));
        let mut hit = None;
        for (rule, count) in self.rules.iter().zip(&mut self.counts).filter(|(rule, _)| selects(rule, target, &args)) {
            count.selected += 1;
            if hit.is_none() && is_due(rule, *count, self.seed) {
                count.hit += 1;
                hit = Some(Hit {
                    fault: Fault::new(rule.inject, settings(rule)),
                    record: Injected { rule: rule.id(), inject: RecordedFaultKind::Known(rule.inject) },
                });
            }
        }
        hit
    }
}

impl Standing {
    /// Puts `rules` in force. Unless they are the same as before, counting starts again.
    pub fn replace(&self, rules: &[FaultRule]) {
        if !self.has_rules(rules) {
            let mut current = self.rules.write();
            *current = rules.into();
            self.episodes.lock().clear();
            self.fired.lock().clear();
        }
    }

    pub fn has_rules(&self, rules: &[FaultRule]) -> bool {
        serde_json::to_string(rules).ok() == serde_json::to_string(&**self.rules.read()).ok()
    }

    /// Whether any call has been held against the rules.
    pub fn has_seen_calls(&self) -> bool {
        !self.episodes.lock().is_empty()
    }

    /// The rules that have hit no call since they were put in force.
    pub fn unfired(&self) -> Vec<FaultRule> {
        let (rules, fired) = (self.rules.read(), self.fired.lock());
        rules.iter().filter(|rule| !fired.contains(&rule.id())).cloned().collect()
    }

    pub fn draw(&self, episode: &str, target: &Target<'_>) -> Option<Hit> {
        let rules = Some(self.rules.read()).filter(|rules| !rules.is_empty())?;
        let mut episodes = self.episodes.lock();
        if episodes.len() >= MAX_COUNTED {
            episodes.clear();
        }
        episodes
            .entry(episode.to_owned())
            .or_insert_with(|| Schedule::new(rules.clone(), Dice::new(episode.to_owned()).roll()))
            .draw(target)
            .inspect(|hit| _ = self.fired.lock().insert(hit.record.rule.clone()))
    }
}

fn selects(
    rule: &FaultRule,
    target: &Target<'_>,
    args: &LazyCell<Option<Json>, impl FnOnce() -> Option<Json>>,
) -> bool {
    let subject = target.call.context.identity.and_then(|identity| identity.subject.as_ref());
    (!rule.inject.needs_handoff() || target.call.handoff)
        && rule.relay.as_ref().is_none_or(|relay| relay.eq_ignore_ascii_case(target.relay))
        && rule.tool.as_ref().is_none_or(|tool| {
            tool.names(target.relay, target.name) || tool.names(target.relay, &target.masker.text(target.name))
        })
        && rule.principal.as_ref().is_none_or(|principal| Some(principal) == subject)
        && rule.args.as_ref().is_none_or(|wanted| {
            args.as_ref().is_some_and(|args| wanted.matches("args", args, &MaskView::default()) == Truth::Yes)
        })
}

fn is_due(rule: &FaultRule, count: Count, seed: u64) -> bool {
    let most = rule.times.or(rule.nth.map(|_| 1)).unwrap_or(u32::MAX);
    let dice = || Dice::new(format!("{seed} {:?} {} {}", rule.seed, rule.id(), count.selected));
    count.selected >= rule.nth.unwrap_or(1)
        && count.hit < most
        && rule.probability.is_none_or(|probability| dice().chance(probability))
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
