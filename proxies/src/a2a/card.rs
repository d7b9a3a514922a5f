//! Rewrites agent cards. Clients call the URLs in a card, so each URL must lead through the relay or be removed.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::SignedCards;
use super::object::{Object, fold};
use crate::json;
use crate::relay::Addresses;

/// The name of a card's list of interfaces in 1.0, as [`fold`] writes it.
const INTERFACES: &str = "supportedinterfaces";
/// The name of that list in 0.3.
const OLD_INTERFACES: &str = "additionalinterfaces";

/// A card as the client is to get it, and what was done to it.
pub(super) struct Rewritten {
    /// `None` if the card stays as it is.
    pub(super) card: Option<Box<RawValue>>,
    pub(super) name: Option<String>,
    /// The interfaces that were taken out, each as `BINDING URL`.
    pub(super) removed: Vec<String>,
    /// Set if the card has a signature that rewriting would break.
    pub(super) signature: Option<SignedCards>,
}

/// One way to reach an agent: a binding such as `JSONRPC` or `GRPC`, at a URL.
struct Interface {
    binding: String,
    url: String,
}

struct Rewriter<'a> {
    addresses: &'a Addresses,
    /// See [`alias`].
    alias: Option<String>,
    removed: Vec<String>,
    changed: bool,
}

/// Points the interfaces of a card at the relay, and removes those that it cannot carry. `None` if `raw` is no card.
pub(super) fn rewrite(raw: &RawValue, addresses: &Addresses, signed: SignedCards) -> Option<Rewritten> {
    let card = Object::new(Some(raw));
    let listed = |list| card.items(list).into_iter().filter_map(|item| Interface::of(&Object::new(Some(item))));
    let all: Vec<_> = listed(INTERFACES).chain(Interface::of(&card)).chain(listed(OLD_INTERFACES)).collect();
    if all.is_empty() {
        return None;
    }
    let mut rewriter = Rewriter { addresses, alias: alias(&all, addresses), removed: Vec::new(), changed: false };

    let mut members = owned_members(raw)?;
    for (name, value) in &mut members {
        if [INTERFACES, OLD_INTERFACES].contains(&&*fold(name)) {
            *value = rewriter.rewrite_list(value)?;
        }
    }
    // A 0.3 card also has a main interface, in its own `url` and `preferredTransport`.
    if let Some(main) = Interface::of(&card) {
        if let Some(url) = rewriter.relayed_url(&main) {
            set(&mut members, "url", Some(&url));
        } else {
            // The first additional interface that the relay carries takes its place.
            let next = listed(OLD_INTERFACES).find_map(|other| Some((rewriter.relayed_url(&other)?, other.binding)));
            set(&mut members, "url", next.as_ref().map(|(url, _)| &**url));
            set(&mut members, "preferredTransport", next.as_ref().map(|(_, binding)| &**binding));
        }
    }
    set(&mut members, "signatures", None);

    let breaks_signature = rewriter.changed && !card.items("signatures").is_empty();
    let signature = if breaks_signature { Some(signed) } else { None };
    let name = card.text("name").map(Into::into);
    if !rewriter.changed || signature == Some(SignedCards::Pass) {
        return Some(Rewritten { card: None, name, removed: Vec::new(), signature });
    }
    Some(Rewritten { card: Some(to_raw_value(&members).ok()?), name, removed: rewriter.removed, signature })
}

/// The origin that the agent calls itself by, if the card never names the one that the relay dials.
///
/// That is so for an agent in a container or behind a gateway. The origin of its first readable interface is taken.
fn alias(interfaces: &[Interface], addresses: &Addresses) -> Option<String> {
    let mut readable = interfaces.iter().filter(|interface| interface.is_readable());
    if readable.clone().any(|interface| addresses.is_ours(&interface.url)) {
        return None;
    }
    Addresses::origin_of(&readable.next()?.url).map(str::to_owned)
}

impl Rewriter<'_> {
    /// A list of interfaces with only those that the relay carries. Anything but a list stays as it is.
    fn rewrite_list(&mut self, list: &RawValue) -> Option<Box<RawValue>> {
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(list.get()) else { return Some(list.to_owned()) };
        let mut kept = Vec::new();
        for item in items {
            if let Some(interface) = Interface::of(&Object::new(Some(item)))
                && let Some(url) = self.relayed_url(&interface)
                && let Some(mut members) = owned_members(item)
            {
                set(&mut members, "url", Some(&url));
                kept.push(members);
            }
        }
        to_raw_value(&kept).ok()
    }

    /// The interface's URL at the relay. If the relay does not carry it, notes it as removed and gives `None`.
    fn relayed_url(&mut self, interface: &Interface) -> Option<String> {
        let Interface { binding, url } = interface;
        let is_upstream = self.addresses.is_ours(url) || Addresses::origin_of(url) == self.alias.as_deref();
        let relayed = if interface.is_readable() && is_upstream { self.addresses.adopt(url) } else { None };
        self.changed |= relayed.as_ref() != Some(url);
        let note = format!("{binding} {url}");
        if relayed.is_none() && !self.removed.contains(&note) {
            self.removed.push(note);
        }
        relayed
    }
}

impl Interface {
    /// Reads an entry of a list, or the main interface of a 0.3 card.
    fn of(object: &Object<'_>) -> Option<Self> {
        let binding = ["protocolBinding", "transport", "preferredTransport"].iter().find_map(|name| object.text(name));
        Some(Self { binding: binding.unwrap_or("JSONRPC".into()).into(), url: object.text("url")?.into() })
    }

    /// Whether the relay can read traffic in this binding.
    fn is_readable(&self) -> bool {
        ["jsonrpc", "http+json", "httpjson", "rest"].contains(&&*fold(&self.binding))
    }
}

type Members = BTreeMap<String, Box<RawValue>>;

fn owned_members(object: &RawValue) -> Option<Members> {
    Some(json::members(object)?.into_iter().map(|(name, value)| (name, value.to_owned())).collect())
}

/// Replaces or removes a member, in all its spellings.
fn set(members: &mut Members, name: &str, text: Option<&str>) {
    members.retain(|known, _| fold(known) != fold(name));
    if let Some(text) = text {
        members.insert(name.to_owned(), json::raw(text));
    }
}

/// A JSON-RPC `response` with `card` as its result.
pub(super) fn in_response(response: &RawValue, card: Box<RawValue>) -> Option<Box<RawValue>> {
    let mut members = owned_members(response)?;
    members.insert("result".to_owned(), card);
    to_raw_value(&members).ok()
}
