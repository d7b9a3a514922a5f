//! What differs from one model API to another: a file for each.
//!
//! Their requests are so much alike that `request.rs` reads them all, and [`seamline_core::chat`] reads their blocks.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use http::StatusCode;
use seamline_core::json::Json;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) use self::anthropic::Anthropic;
pub(super) use self::chat::{Chat, ChatReader};
pub(super) use self::gemini::Gemini;
pub(super) use self::ollama::Ollama;
pub(super) use self::responses::{Compaction, Responses};
use super::call::Shown;
use super::damage::Piece;
use super::guard::Dialect;
use super::reply::Found;
use crate::json;

/// One model API.
pub(super) trait Api: Sync {
    /// A reader for one reply.
    fn reader(&self) -> Box<dyn Reader>;

    /// How a guard writes in this API. `None` if its replies are never addressed to a user.
    fn dialect(&self) -> Option<Dialect>;

    /// `message` of a request, with `shown` in place of its `nth` result, counting from 0.
    fn show(&self, message: &RawValue, nth: usize, shown: &Shown) -> Box<RawValue>;

    /// The status and the body by which the provider tells of an error.
    fn error(&self, status: StatusCode, message: &str) -> (StatusCode, Value);

    /// Makes a whole reply into one that said only `text`, and ran out of tokens. `None` if it has another shape.
    fn cut_short(&self, body: &mut Value, text: &str) -> Option<()>;

    /// The whole reply that a stream amounts to. `None` if the stream failed, broke off, or has a shape that is not known.
    fn join(&self, events: &[Piece]) -> Option<Json>;

    /// The events of a stream that amounts to a whole reply. `with_usage` is Chat's `stream_options.include_usage`.
    fn split(&self, whole: &Json, with_usage: bool) -> Option<Vec<Piece>>;
}

/// Reads one reply of an API.
pub(super) trait Reader: Send {
    /// Whether it looks at this member of an event. Each token comes in an event, most of which says nothing new.
    fn needs(&self, _member: &str) -> bool {
        true
    }

    /// Reads a whole body, or the data of one event.
    fn read(&mut self, chunk: &Json, found: &mut Found);

    /// Gives out what is still held, once the stream has said that it is done.
    fn flush(&mut self, _found: &mut Found) {}
}

/// The value that these keys lead to, unless it is null.
pub(super) fn at<'a>(value: &'a Json, keys: &[&str]) -> Option<&'a Json> {
    keys.iter().try_fold(value, |inner, key| inner.get(key)).filter(|found| **found != Json::Null)
}

/// The string that these keys lead to, unless it is empty.
pub(super) fn text<'a>(value: &'a Json, keys: &[&str]) -> Option<&'a str> {
    at(value, keys)?.as_str().filter(|text| !text.is_empty())
}

/// The items of the array that these keys lead to.
pub(super) fn items<'a>(value: &'a Json, keys: &[&str]) -> &'a [Json] {
    at(value, keys).map_or(&[], Json::items)
}

pub(super) fn count(value: &Json, keys: &[&str]) -> Option<u64> {
    at(value, keys)?.to_text().parse().ok()
}

/// The sum of those of the counts in `usage` that are there.
fn total(usage: Option<&Json>, names: &[&str]) -> Option<u64> {
    names.iter().filter_map(|name| count(usage?, &[name])).reduce(u64::saturating_add)
}

/// The first of several replies to one request, which is the one that agents go on with.
fn first_choice(choices: &[Json]) -> Option<&Json> {
    choices.iter().find(|choice| count(choice, &["index"]).is_none_or(|index| index == 0))
}

/// `message` with the `nth` of the blocks under `member` that are `wanted` changed.
fn with_block(
    message: &RawValue,
    member: &str,
    nth: usize,
    wanted: impl Fn(&RawValue) -> bool,
    change: impl FnOnce(&RawValue) -> Box<RawValue>,
) -> Box<RawValue> {
    let [list] = json::fields(Some(message), [member]);
    let blocks = list.and_then(|list| serde_json::from_str(list.get()).ok());
    let mut blocks: Vec<Box<RawValue>> = blocks.unwrap_or_default();
    let Some(block) = blocks.iter_mut().filter(|block| wanted(block)).nth(nth) else { return message.to_owned() };
    *block = change(block);
    json::with(message, [(member, json::raw(&blocks))])
}
