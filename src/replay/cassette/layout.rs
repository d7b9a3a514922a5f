//! A cassette as JSON. Each text and each entry is stored once, and named by its place in a list.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxHashMap;
use seamline_proxies::replay::{Caveat, Reply, Shape};
use serde::{Deserialize, Serialize};

use super::{Cassette, StateRules};
use crate::entry::{Asked, Entry, Heading, Part, Texts, TrackName};

/// No clock shows a time that is further from 1970, and sums of such times cannot overflow.
const FURTHEST_TIME: u64 = 1 << 40;

#[derive(Default, Serialize, Deserialize)]
struct Layout<'a> {
    texts: Vec<Cow<'a, str>>,
    entries: Vec<StoredEntry<'a>>,
    tracks: Vec<(TrackName, Vec<usize>)>,
    state_rules: Option<StateRules>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry<'a> {
    request: Heading,
    /// The name and the shape of each part, with the places of its texts.
    parts: Vec<(String, Shape, Vec<usize>)>,
    status: Option<u16>,
    headers: Cow<'a, [(String, String)]>,
    body: StoredBody<'a>,
    is_cut: bool,
    whole: Option<Cow<'a, str>>,
    form: Option<Cow<'a, str>>,
    caveat: Option<Caveat>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBody<'a> {
    Text(Cow<'a, str>),
    Base64(String),
}

pub(super) fn write(cassette: &Cassette) -> Vec<u8> {
    let mut layout = Layout { state_rules: cassette.state_rules.clone(), ..Layout::default() };
    let (mut text_places, mut entry_places) = (FxHashMap::default(), FxHashMap::default());
    for (name, track) in &cassette.tracks {
        let mut places = Vec::new();
        for entry in track {
            places.push(*entry_places.entry(Arc::as_ptr(entry)).or_insert_with(|| {
                let place_of = |text| {
                    *text_places.entry(Arc::<str>::as_ptr(text)).or_insert_with(|| {
                        layout.texts.push(Cow::Borrowed(&**text));
                        layout.texts.len() - 1
                    })
                };
                layout.entries.push(stored(entry, place_of));
                layout.entries.len() - 1
            }));
        }
        layout.tracks.push((name.clone(), places));
    }
    serde_json::to_vec(&layout).expect("all keys are strings")
}

fn stored<'a>(entry: &'a Entry, mut place_of: impl FnMut(&'a Arc<str>) -> usize) -> StoredEntry<'a> {
    let Entry { asked, reply, .. } = entry;
    let parts = asked.parts.iter();
    StoredEntry {
        request: asked.heading.clone(),
        parts: parts
            .map(|part| (part.name.clone(), part.shape, part.values.iter().map(&mut place_of).collect()))
            .collect(),
        status: reply.status,
        headers: Cow::Borrowed(&reply.headers),
        body: match str::from_utf8(&reply.body) {
            Ok(text) => StoredBody::Text(text.into()),
            Err(_) => StoredBody::Base64(STANDARD.encode(&reply.body)),
        },
        is_cut: reply.is_cut,
        whole: reply.whole.as_deref().map(Into::into),
        form: reply.form.as_deref().map(Into::into),
        caveat: reply.caveat.clone(),
    }
}

/// `None` if `json` is not such a layout.
pub(super) fn read(json: &[u8]) -> Option<Cassette> {
    let layout: Layout<'_> = serde_json::from_slice(json).ok()?;
    let mut texts = Texts::default();
    let shared: Vec<_> = layout.texts.into_iter().map(|text| texts.share(&text, true)).collect();
    let entries = layout.entries.into_iter().map(|entry| restored(entry, &shared)).collect::<Option<Vec<_>>>()?;
    let tracks = layout.tracks.into_iter().map(|(name, places)| Some((name, at(&entries, &places)?)));
    Some(Cassette { tracks: tracks.collect::<Option<_>>()?, texts, state_rules: layout.state_rules })
}

fn restored(entry: StoredEntry<'_>, texts: &[Arc<str>]) -> Option<Arc<Entry>> {
    if entry.request.circumstances.time.unsigned_abs() > FURTHEST_TIME {
        return None;
    }
    let parts =
        entry.parts.into_iter().map(|(name, shape, places)| Some(Part { name, shape, values: at(texts, &places)? }));
    let reply = Reply {
        status: entry.status,
        headers: entry.headers.into_owned(),
        body: match entry.body {
            StoredBody::Text(text) => text.into_owned().into_bytes(),
            StoredBody::Base64(text) => STANDARD.decode(text).ok()?,
        },
        is_cut: entry.is_cut,
        whole: entry.whole.map(Cow::into_owned),
        form: entry.form.map(Cow::into_owned),
        caveat: entry.caveat,
    };
    let asked = Asked { heading: entry.request, parts: parts.collect::<Option<_>>()? };
    Some(Arc::new(Entry { asked, reply, is_from_cassette: true }))
}

fn at<T: Clone>(list: &[T], places: &[usize]) -> Option<Vec<T>> {
    places.iter().map(|&place| list.get(place).cloned()).collect()
}
