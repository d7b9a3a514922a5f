//! Leads an agent's model clients and span exporters to relays, by the variables that they read.
//!
//! A redirect never changes where a request ends up. If it is not known where that would be, the variable is left alone.

mod dotenv;
mod service;

use std::collections::BTreeMap;

use http::Uri;
use seamline_evidence::log::SourceName;
use seamline_recorder::ValidatedConfig;
use seamline_recorder::config::{Config, Protocol, Relay};

use self::dotenv::Value;
pub(crate) use self::dotenv::{DotenvFiles, inherited};
use self::service::{SERVICES, Service, Variable};

const LOOPBACK: &str = "127.0.0.1,localhost";
const STAND_IN_KEY: &str = "seamline-replay-needs-no-key";

/// The variables that are set for an agent, each with the relay that it leads to.
#[derive(Clone, Default)]
pub(crate) struct Redirects {
    pub list: Vec<Redirect>,
    /// For each variable that was left alone, a sentence that says why.
    pub left_alone: Vec<String>,
    /// What else is set, so that a replay works with no key and no network.
    for_replay: Vec<(&'static str, &'static str)>,
}

#[derive(Clone)]
pub(crate) struct Redirect {
    pub variable: &'static str,
    pub relay: String,
    /// What the variable has after the relay's URL.
    path: &'static str,
}

impl Redirects {
    /// Leads to each model relay of a mesh whose provider can be told.
    pub(crate) fn to_models_of(config: &Config, files: &DotenvFiles) -> Self {
        let mut redirects = Self::default();
        for (name, relay) in config.relays.iter().filter(|(_, relay)| relay.protocol == Protocol::Model) {
            if let Some(service) = service_behind(name, relay, files) {
                redirects.lead_to_own(service, name, relay, files);
            }
        }
        redirects
    }

    /// Leads to the relays of `config`, and adds an optional one to it for each service that it has none for.
    pub(crate) fn to_all(config: &mut Config, files: &DotenvFiles) -> Self {
        let mut redirects = Self::to_models_of(config, files);
        for service in SERVICES {
            let is_receiver = |relay: &Relay| service.protocol == Protocol::Otlp && relay.protocol == Protocol::Otlp;
            if let Some((name, relay)) = config.relays.iter().find(|(_, relay)| is_receiver(relay)) {
                redirects.lead_to_own(service, name, relay, files);
            } else if !redirects.has(&service.variables[0]) {
                redirects.add_relays(service, config, files);
            }
        }
        redirects
    }

    /// If the models are replayed, gives a key to each provider that the cassette has: its SDK does nothing without one.
    pub(crate) fn for_replay(mut self, validated: &ValidatedConfig) -> Self {
        let Some(replayer) = validated.replayer.as_ref().filter(|replayer| replayer.is_offline(false)) else {
            return self;
        };
        for service in SERVICES {
            let is_its = |redirect: &Redirect| service.variables.iter().any(|own| own.name == redirect.variable);
            if self.list.iter().any(|redirect| is_its(redirect) && replayer.has_relay(&redirect.relay)) {
                self.for_replay
                    .extend(service.key.filter(|key| inherited(key).is_none()).map(|key| (key, STAND_IN_KEY)));
            }
        }
        // This SDK sends its traces to OpenAI, whatever its base URL is.
        self.for_replay.push(("OPENAI_AGENTS_DISABLE_TRACING", "1"));
        self
    }

    /// The variables and their values. `urls` has the URL of each relay.
    pub(crate) fn variables(&self, urls: &BTreeMap<String, String>) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for Redirect { variable, relay, path } in &self.list {
            if let Some(url) = urls.get(relay) {
                variables.push((variable.to_string(), format!("{}{path}", url.trim_end_matches('/'))));
            }
        }
        if !variables.is_empty() {
            variables.extend(proxy_exceptions());
            variables.extend(self.for_replay.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        }
        variables
    }

    /// What a replay sets so that clients work with no key and no network.
    pub(crate) fn stand_ins(&self) -> BTreeMap<&'static str, &'static str> {
        self.for_replay.iter().copied().collect()
    }

    fn has(&self, variable: &Variable) -> bool {
        self.list.iter().any(|redirect| redirect.variable == variable.name)
    }

    /// Leads to a relay that the user has set up: by the SDK's variable, and by any other that names its upstream.
    fn lead_to_own(&mut self, service: &Service, name: &SourceName, relay: &Relay, files: &DotenvFiles) {
        let upstream = relay.upstream.as_deref().and_then(|url| url.parse::<Uri>().ok());
        // People write a provider's host alone, where its SDK wants the version too.
        let lacks_version = upstream.is_some_and(|url| url.path() == "/")
            && service.default.is_some_and(|default| default.ends_with("/v1"));
        for (index, variable) in service.variables.iter().enumerate() {
            let path = match path_after(relay, variable, files) {
                Some(path) => path,
                None if index > 0 => continue,
                None if lacks_version => "/v1",
                None => "",
            };
            if !self.has(variable) {
                self.list.push(Redirect { variable: variable.name, relay: name.to_string(), path });
            }
        }
    }

    /// Puts a relay in front of each URL that the service's variables hold, or of its default if none is set.
    fn add_relays(&mut self, service: &Service, config: &mut Config, files: &DotenvFiles) {
        let values: Vec<_> = service.variables.iter().map(|variable| files.value(variable.name, service.key)).collect();
        // Clients differ in which variable they prefer, so to set a second could take one away from the first.
        let is_any_set = values.iter().any(|value| *value != Value::Unset);
        let mut relays = BTreeMap::new();
        for (variable, value) in service.variables.iter().zip(values) {
            let (upstream, path) = match (value, variable.default_path) {
                (Value::Unset, Some(path)) if !is_any_set => (service.default.map(str::to_owned), path),
                (Value::Unset, _) => continue,
                (Value::Unclear(why), _) => {
                    self.leave_alone(service, variable, &format!("{why}; set it in the environment"));
                    continue;
                }
                (Value::Known(value), _) => match variable.upstream(&value, service.protocol) {
                    Ok((upstream, path)) => (Some(upstream), path),
                    Err(why) => {
                        self.leave_alone(service, variable, why);
                        continue;
                    }
                },
            };
            let relay = relays.entry(upstream.clone()).or_insert_with(|| {
                let name = unused_name(service.name, config);
                config.relays.insert(name.clone(), Relay { optional: true, ..Relay::new(service.protocol, upstream) });
                name.to_string()
            });
            self.list.push(Redirect { variable: variable.name, relay: relay.clone(), path });
        }
    }

    fn leave_alone(&mut self, service: &Service, variable: &Variable, why: &str) {
        // Spans only add to what a model relay sees, so their absence is not worth a line.
        if service.protocol == Protocol::Model {
            self.left_alone.push(format!("{} leads to no relay, as it {why}", variable.name));
        }
    }
}

/// `wanted`, or else `wanted-2` and so on: the first that no relay or state of `config` has.
pub(crate) fn unused_name(wanted: &str, config: &Config) -> SourceName {
    let is_taken = |name: &String| {
        config.relays.keys().chain(config.state.keys()).any(|own| own.as_str().eq_ignore_ascii_case(name))
    };
    let names = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}-{number}")));
    names.filter(|name| !is_taken(name)).find_map(|name| name.parse().ok()).expect("the names never run out")
}

/// The provider that a mesh's model relay stands for: by a variable that names its upstream, by the upstream's host, by
/// the relay's name, or by the `/v1` that servers compatible with OpenAI have.
fn service_behind(name: &SourceName, relay: &Relay, files: &DotenvFiles) -> Option<&'static Service> {
    let upstream = relay.upstream.as_deref()?.parse::<Uri>().ok()?;
    let is_named_by_variable =
        |service: &Service| service.variables.iter().any(|variable| path_after(relay, variable, files).is_some());
    let has_its_host = |service: &Service| {
        let default = service.default.and_then(|url| url.parse::<Uri>().ok());
        default.is_some_and(|default| default.authority() == upstream.authority() && default.path() == upstream.path())
            || upstream.host().is_some_and(|host| host.split('.').any(|part| part == service.name))
    };
    let has_its_name = |service: &Service| name.as_str().to_lowercase().contains(service.name);
    let has_its_path =
        |service: &Service| service.name == "openai" && upstream.path().trim_end_matches('/').ends_with("/v1");
    let signs: [&dyn Fn(&Service) -> bool; 4] = [&is_named_by_variable, &has_its_host, &has_its_name, &has_its_path];
    // An Azure host and a name such as `azure-openai` also hold "openai", so the later service is tried first.
    let providers = || SERVICES.iter().rev().filter(|service| service.protocol == Protocol::Model);
    signs.iter().find_map(|sign| providers().find(|service| sign(service)))
}

/// What `variable` has after the upstream of `relay`, if it names that.
fn path_after(relay: &Relay, variable: &Variable, files: &DotenvFiles) -> Option<&'static str> {
    let Value::Known(value) = files.value(variable.name, None) else { return None };
    let (upstream, path) = variable.upstream(&value, relay.protocol).ok()?;
    if relay.upstream.as_deref()?.trim_end_matches('/') == upstream { Some(path) } else { None }
}

/// Most clients send even loopback traffic to a proxy, which cannot reach the relays.
fn proxy_exceptions() -> Vec<(String, String)> {
    let in_either_case = |name: &str| inherited(name).or_else(|| inherited(&name.to_uppercase()));
    if ["http_proxy", "https_proxy", "all_proxy"].into_iter().all(|name| in_either_case(name).is_none()) {
        return Vec::new();
    }
    let exceptions = match in_either_case("no_proxy") {
        Some(all) if all == "*" => all,
        Some(others) => format!("{others},{LOOPBACK}"),
        None => LOOPBACK.to_owned(),
    };
    vec![("no_proxy".into(), exceptions.clone()), ("NO_PROXY".into(), exceptions)]
}
