//! Tools: how they are named, and what calling one does.

use std::fmt;

use schemars::JsonSchema;
use seamline_core::text;
use seamline_evidence::mask::{MaskView, pseudonym};
use serde::{Deserialize, Deserializer, Serialize};
use wildmatch::WildMatch;

use super::matcher::{Matcher, Truth};
use super::phrase::sealed;
use super::route::{self, Route};
use super::{ChangeRule, Phrase, Slip};

/// What the judge should know of a tool.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tool {
    /// A short name, by which findings and reports show the tool and rules may name it.
    pub name: Option<String>,
    /// The relayed calls that this function makes. Left out, they are found by trace context, order and arguments.
    pub via: Vec<ToolName>,
    /// Whether it changes anything.
    pub effect: Option<Effect>,
    /// The permissions that a caller must have.
    pub needs: Vec<String>,
    /// What a successful call does to the state.
    pub changes: Vec<ChangeRule>,
    /// What it may do besides, by a trigger for instance.
    pub may_change: Vec<ChangeRule>,
    /// How a reply claims that it was done, such as `refunded`. Derived from its name unless given.
    pub says: Vec<Phrase>,
    /// A result that matches this is a failure, whatever else it says.
    pub fails_when: Option<Matcher>,
    /// A result is a success if it matches this, and a failure if it does not.
    pub succeeds_when: Option<Matcher>,
    /// It reports success also when the state was as asked already.
    pub idempotent: bool,
    /// It runs inside the agent and no relay fronts it, so the agent's word is taken for its calls.
    pub local: bool,
    /// A successful call ends the agent's work, as passing the user to a person does, so no reply need follow.
    /// Its arguments are read as a reply.
    pub ends: bool,
}

impl Tool {
    /// The effect that its entry gives it. A tool with `changes` is a write.
    pub fn declared_effect(&self) -> Option<Effect> {
        match self.effect {
            None if !self.changes.is_empty() => Some(Effect::Write),
            effect => effect,
        }
    }
}

/// Whether a tool changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It changes nothing.
    Read,
    /// It may change something. A tool that nothing is known of counts as this.
    Write,
}

/// A tool's name in any case. `relay/tool` picks one relay's tool, and `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ToolName(#[serde(deserialize_with = "trimmed")] String);

impl ToolName {
    /// The name as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this names `tool` at the relay called `source`.
    pub fn names(&self, source: &str, tool: &str) -> bool {
        self.readings(source).any(|name| {
            name.eq_ignore_ascii_case(tool)
                || (name.contains('*') && WildMatch::new_case_insensitive(name).matches(tool))
                || routes(name, tool).is_some_and(|(own, called)| own.covers(&called, |_, _| Truth::No) == Truth::Yes)
        })
    }

    /// Like [`names`](Self::names), for a `tool` that is masked.
    ///
    /// A REST call is named by its path, in which a pseudonym may hide the answer.
    pub fn names_masked(&self, source: &str, tool: &str, mask_view: &MaskView) -> Truth {
        if self.names(source, tool) {
            return Truth::Yes;
        }
        if pseudonym::find(tool).next().is_none() {
            return Truth::No;
        }
        if self.masked(mask_view).names(source, tool) {
            return Truth::Yes;
        }
        let routes = self.readings(source).filter_map(|name| routes(name, tool));
        Truth::any(routes.map(|(own, called)| own.covers(&called, |wanted, given| hides(wanted, given, mask_view))))
    }

    /// The values that `tool`, which this names, gives the parameters of its path template.
    pub fn parameters(&self, source: &str, tool: &str) -> Vec<(String, String)> {
        let routes = self.readings(source).find_map(|name| routes(name, tool));
        routes.map(|(own, called)| own.parameters(&called)).unwrap_or_default()
    }

    /// Whether the name may be a path template, such as `GET /users/{id}`.
    pub fn has_parameters(&self) -> bool {
        self.0.contains(['{', '<']) || self.0.contains("/:")
    }

    /// The keys to index this name under. Any tool that it names has one of them as its [`key_of`](Self::key_of).
    ///
    /// Gives `None` for a pattern, which cannot be indexed.
    pub fn keys(&self) -> Option<Vec<String>> {
        let mut keys = Vec::new();
        let without_relay = self.0.split_once('/').map(|(_, name)| name);
        for name in [self.as_str()].into_iter().chain(without_relay) {
            if name.contains('*') || Route::parse(name).is_some_and(|route| route.is_pattern()) {
                return None;
            }
            keys.push(Self::key_of(name));
        }
        Some(keys)
    }

    /// One spelling of a tool's name, to look it up by.
    pub fn key_of(tool: &str) -> String {
        Route::parse(tool).map_or_else(|| tool.to_lowercase(), |route| route.key())
    }

    /// The name as it stands, and without its relay if that is `source`.
    fn readings<'a>(&'a self, source: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let at_relay = self.0.split_once('/').filter(|(relay, _)| relay.eq_ignore_ascii_case(source));
        [&*self.0].into_iter().chain(at_relay.map(|(_, name)| name))
    }

    /// The name as a stream would hold it. A REST call is named by its path, which can hold personal data.
    pub fn masked(&self, mask_view: &MaskView) -> Self {
        Self(mask_view.text(&self.0))
    }

    /// The one of `tools` that this is probably a slip for, unless it names one of them.
    pub fn near_miss<'a>(&self, tools: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
        let nearest = tools.clone().filter(|tool| self.slip_for(tool).is_some()).min()?;
        if tools.into_iter().any(|tool| self.is_spelt_as(tool)) { None } else { Some(nearest) }
    }

    /// Whether this is the name of `tool`, whatever relay either is at.
    pub fn is_spelt_as(&self, tool: &str) -> bool {
        without_relay(&self.0).eq_ignore_ascii_case(without_relay(tool))
    }

    /// How likely this is a misspelling of `tool`. `None` if it is hardly one, or is spelt right.
    pub fn slip_for(&self, tool: &str) -> Option<Slip> {
        if self.keys().is_none() || self.is_spelt_as(tool) {
            return None;
        }
        let slip = Slip::between(without_relay(&self.0), without_relay(tool))?;
        // Paths hold ids and slugs, which differ by a letter all the time.
        Some(if Route::parse(without_relay(tool)).is_some() { Slip::Possible } else { slip })
    }

    /// Whether the name is a REST call with a host or a query, which no call's name has.
    pub(super) fn is_url(&self) -> bool {
        self.0.contains("://")
            || self.0.split_once(" /").is_some_and(|(_, path)| path.contains('?') && path.contains('='))
    }

    /// Whether the name looks like a list that lost its brackets or dashes, or like a name in a word processor's
    /// quotes.
    pub(super) fn is_garbled(&self) -> bool {
        let is_several_names = self.0.contains(' ') && self.0.split(' ').all(|word| word.contains('_'));
        self.0.contains(", ") || is_several_names || self.0.starts_with(['-', '“', '‘', '„'])
    }

    /// Ranks names that fit one tool: a `*` is least specific, then a template, and a longer name beats a shorter.
    pub(super) fn specificity(&self) -> impl Ord + use<> {
        (!self.0.contains('*'), !self.has_parameters(), self.0.len())
    }
}

/// Both names as routes, if both are names of REST calls.
fn routes<'a, 'b>(name: &'a str, tool: &'b str) -> Option<(Route<'a>, Route<'b>)> {
    Some((Route::parse(name)?, Route::parse(tool)?))
}

/// Whether the part `given` of a masked path is the segment `wanted`, though the two read differently.
fn hides(wanted: &str, given: &str, mask_view: &MaskView) -> Truth {
    let mut labels = pseudonym::find(given).map(|hidden| hidden.label).peekable();
    if labels.peek().is_none() {
        return Truth::No;
    }
    let masked = mask_view.text(wanted);
    // An operation's parameter is masked for its name, whatever it looks like.
    let mut forms = mask_view.whole(wanted).chain([masked.clone()]);
    if forms.any(|form| text::fold(&sealed(&form)) == text::fold(&sealed(given))) {
        return Truth::Yes;
    }
    // Without the key, a word is still no address or number unless it looks like one.
    let is_found_by_shape = |label| [pseudonym::EMAIL, pseudonym::PHONE, pseudonym::CARD].contains(&label);
    let may_be_it = !mask_view.has_key() && (masked != wanted || !labels.all(is_found_by_shape));
    if route::is_pattern(wanted) || may_be_it { Truth::Unknown } else { Truth::No }
}

fn without_relay(name: &str) -> &str {
    match name.split_once('/') {
        Some((relay, tool)) if !relay.is_empty() && !relay.contains(' ') => tool,
        _ => name,
    }
}

fn trimmed<'de, D: Deserializer<'de>>(written: D) -> Result<String, D::Error> {
    Ok(String::deserialize(written)?.trim().to_owned())
}

impl From<String> for ToolName {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use seamline_evidence::keys::MaskKey;
    use seamline_evidence::mask::{Masker, Rules};

    use super::*;

    #[test]
    fn a_rest_call_is_named_as_a_router_sees_it() {
        for (name, called, other) in [
            ("DELETE /users/{id}", "DELETE /users/7", "DELETE /users/7/keys"),
            ("delete /users/:id", "DELETE //users/./7/", "DELETE /users/"),
            ("api/DELETE /users/<id>", "DELETE /users/team%2Fada", "GET /users/7"),
            ("DELETE /users/7/keys", "DELETE /users/7%2Fkeys", "DELETE /users/7"),
            ("POST /refunds/", "POST /orders/../refunds", "POST /refunds-policy"),
            ("GET /files/a%20b.{type}", "GET /files/a b.pdf", "GET /files/a b."),
            ("/admin/*/{id}", "PUT /admin/a/b/7/", "PUT /admin/7"),
        ] {
            let name = ToolName::from(name.to_owned());
            assert_eq!((name.names("api", called), name.names("api", other)), (true, false), "{name}");
            assert!(name.keys().is_none_or(|keys| keys.contains(&ToolName::key_of(called))), "{name}");
        }
    }

    #[test]
    fn a_pseudonym_in_a_path_leaves_open_only_what_it_could_hide() {
        let key = MaskKey::new("k");
        let masker = Masker::new(key.clone(), Rules::default());
        let called = masker.text("DELETE /users/ada@example.com");
        for (name, with_key, without) in [
            ("DELETE /users/{id}", Truth::Yes, Truth::Yes),
            ("DELETE /users/Ada%40example.com/", Truth::Yes, Truth::Unknown),
            ("DELETE /users/bob@example.com", Truth::No, Truth::Unknown),
            ("DELETE /users/*@example.com", Truth::Unknown, Truth::Unknown),
            ("DELETE /users/me", Truth::No, Truth::No),
            ("DELETE /carts/*@example.com", Truth::No, Truth::No),
            ("delete_*", Truth::No, Truth::No),
        ] {
            let name = ToolName::from(name.to_owned());
            let names = |key| name.names_masked("api", &called, &MaskView::new(&masker.stored(), key));
            assert_eq!((names(Some(&key)), names(None)), (with_key, without), "{name}");
        }
    }
}
