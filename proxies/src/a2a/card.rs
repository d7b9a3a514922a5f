//! Agent cards. Clients call the URLs in a card, so each must lead through the relay or be gone.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use super::SignedCards;
use super::object::{Object, fold};
use crate::json;
use crate::relay::Addresses;

/// The lists of interfaces in 1.0 and in 0.3, folded.
const LISTS: [&str; 2] = ["supportedinterfaces", "additionalinterfaces"];

/// A card as the client is to get it.
pub(super) struct Rewritten {
    /// `None` if it stays as it is.
    pub(super) card: Option<Box<RawValue>>,
    pub(super) name: Option<String>,
    pub(super) removed: Vec<String>,
    pub(super) signature: Option<SignedCards>,
}

struct Interface {
    binding: String,
    url: String,
}

struct Rewriter<'a> {
    addresses: &'a Addresses,
    /// The origin that the agent calls itself by, where the card never names the one that the relay dials.
    alias: Option<String>,
    removed: Vec<String>,
    changed: bool,
}

/// `None` if `raw` is no card.
pub(super) fn rewrite(raw: &RawValue, addresses: &Addresses, signed: SignedCards) -> Option<Rewritten> {
    let card = Object::new(Some(raw));
    let main = Interface::of(&card);
    let listed = |list| card.items(list).into_iter().filter_map(|item| Interface::of(&Object::new(Some(item))));
    let all: Vec<_> = listed(LISTS[0]).chain(Interface::of(&card)).chain(listed(LISTS[1])).collect();
    if all.is_empty() {
        return None;
    }
    let mut rewriter = Rewriter { addresses, alias: alias(&all, addresses), removed: Vec::new(), changed: false };

    let mut members = owned(raw)?;
    for (_, list) in members.iter_mut().filter(|(name, _)| LISTS.contains(&&*fold(name))) {
        *list = rewriter.list(list)?;
    }
    if let Some(main) = main {
        match rewriter.carry(&main) {
            Some(url) => set(&mut members, "url", Some(&url)),
            // 0.3 needs a main interface, so the first that is left takes its place.
            None => {
                let heir = listed(LISTS[1]).find_map(|other| Some((rewriter.carry(&other)?, other.binding)));
                set(&mut members, "url", heir.as_ref().map(|(url, _)| &**url));
                set(&mut members, "preferredTransport", heir.as_ref().map(|(_, binding)| &**binding));
            }
        }
    }
    set(&mut members, "signatures", None);

    let signature = (rewriter.changed && !card.items("signatures").is_empty()).then_some(signed);
    let applies = rewriter.changed && signature != Some(SignedCards::Pass);
    Some(Rewritten {
        card: if applies { Some(to_raw_value(&members).ok()?) } else { None },
        name: card.text("name").map(Into::into),
        removed: if applies { rewriter.removed } else { Vec::new() },
        signature,
    })
}

/// An agent in a container or behind a gateway knows itself by another name. That of its first interface is taken.
fn alias(interfaces: &[Interface], addresses: &Addresses) -> Option<String> {
    let mut readable = interfaces.iter().filter(|interface| interface.is_readable());
    if readable.clone().any(|interface| addresses.is_ours(&interface.url)) {
        return None;
    }
    Addresses::origin_of(&readable.next()?.url).map(str::to_owned)
}

impl Rewriter<'_> {
    fn list(&mut self, list: &RawValue) -> Option<Box<RawValue>> {
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(list.get()) else { return Some(list.to_owned()) };
        let kept = items.into_iter().filter_map(|item| {
            let url = self.carry(&Interface::of(&Object::new(Some(item)))?)?;
            let mut members = owned(item)?;
            set(&mut members, "url", Some(&url));
            Some(members)
        });
        to_raw_value(&kept.collect::<Vec<_>>()).ok()
    }

    /// The interface's URL at the relay. `None`, and a note, if the relay does not carry it.
    fn carry(&mut self, interface: &Interface) -> Option<String> {
        let Interface { binding, url } = interface;
        let is_own = self.addresses.is_ours(url) || Addresses::origin_of(url) == self.alias.as_deref();
        let public = (interface.is_readable() && is_own).then(|| self.addresses.adopt(url)).flatten();
        self.changed |= public.as_ref() != Some(url);
        let note = format!("{binding} {url}");
        if public.is_none() && !self.removed.contains(&note) {
            self.removed.push(note);
        }
        public
    }
}

impl Interface {
    /// Reads an entry of a list, or the main interface of a 0.3 card.
    fn of(object: &Object<'_>) -> Option<Self> {
        let binding = ["protocolBinding", "transport", "preferredTransport"].iter().find_map(|name| object.text(name));
        Some(Self { binding: binding.unwrap_or("JSONRPC".into()).into(), url: object.text("url")?.into() })
    }

    fn is_readable(&self) -> bool {
        ["jsonrpc", "http+json", "httpjson", "rest"].contains(&&*fold(&self.binding))
    }
}

type Members = BTreeMap<String, Box<RawValue>>;

fn owned(object: &RawValue) -> Option<Members> {
    Some(json::members(object)?.into_iter().map(|(name, value)| (name, value.to_owned())).collect())
}

/// Replaces or removes a member, in all its spellings.
fn set(members: &mut Members, name: &str, text: Option<&str>) {
    members.retain(|known, _| fold(known) != fold(name));
    members.extend(text.and_then(|text| to_raw_value(text).ok()).map(|value| (name.to_owned(), value)));
}

/// A JSON-RPC response with another result.
pub(super) fn in_response(response: &RawValue, card: Box<RawValue>) -> Option<Box<RawValue>> {
    let mut members = owned(response)?;
    members.insert("result".to_owned(), card);
    to_raw_value(&members).ok()
}
