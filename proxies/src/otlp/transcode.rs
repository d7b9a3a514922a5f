//! Turns OTLP's JSON into its protobuf, so that all that follows is the same for both.
//!
//! It also takes what protobuf's own JSON printers write: names in snake case, enums by name, ids in base64.

use std::borrow::Cow;
use std::fmt;

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use prost::encoding::{self, WireType};
use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::export::Signal;
use super::response::Failure;
use super::schema::{self, Message, Type};
use crate::json;

/// A message's length is known only after its fields, so room is left for the longest.
const LENGTH_BYTES: usize = 5;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) fn protobuf(text: &[u8], signal: Signal) -> Result<Bytes, Failure> {
    let mut out = Vec::with_capacity(text.len());
    if json::unpadded(text).is_empty() {
        return Ok(Bytes::new());
    }
    let mut parser = serde_json::Deserializer::from_slice(json::unpadded(text));
    let read = parser.deserialize_map(Members { message: schema::request(signal), out: &mut out });
    // The parser's own message may quote the body.
    read.and_then(|()| parser.end()).map(|()| out.into()).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        Failure::malformed(format!("the body is not OTLP JSON, or nests too deeply, at line {line}, column {column}"))
    })
}

/// Writes the members of an object as the fields of `message`.
struct Members<'a> {
    message: &'static Message,
    out: &'a mut Vec<u8>,
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut has_list = false;
        let mut has_unknown_content = false;
        while let Some(key) = map.next_key::<&RawValue>()? {
            let key = json::string(Some(key)).unwrap_or_default();
            match self.message.0.iter().find(|(name, ..)| *name == key || is_snake_case_of(&key, name)) {
                Some(&(_, number, kind)) => {
                    has_list |= matches!(kind, Type::List(_));
                    map.next_value_seed(Field { number, kind, out: self.out })?;
                }
                None if self.message.is_envelope() => has_unknown_content |= holds_objects(map.next_value()?),
                None => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        // OTLP says to ignore unknown members. If the items themselves are under an unknown name, that would drop the
        // whole export in silence.
        if has_unknown_content && !has_list {
            return Err(de::Error::custom("items under an unknown name"));
        }
        Ok(())
    }
}

/// Whether `value` is a list or an object with an object in it.
fn holds_objects(value: &RawValue) -> bool {
    value.get().strip_prefix(['[', '{']).is_some_and(|inside| inside.contains('{'))
}

fn is_snake_case_of(key: &str, name: &str) -> bool {
    key.bytes().filter(|&byte| byte != b'_').eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// Writes one value as the field `number`. A null is a field that is not set.
struct Field<'a> {
    number: u32,
    kind: Type,
    out: &'a mut Vec<u8>,
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if matches!(self.kind, Type::One(_) | Type::List(_)) {
            return parser.deserialize_any(self);
        }
        let value: Option<&RawValue> = de::Deserialize::deserialize(parser)?;
        let Some(value) = value else { return Ok(()) };
        self.scalar(value).ok_or_else(|| de::Error::custom("a value of the wrong type"))
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a message or a list")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Type::List(&kind) = self.kind else { return Err(de::Error::custom("a list in place of a message")) };
        while items.next_element_seed(Field { number: self.number, kind, out: self.out })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let Type::One(message) = self.kind else { return Err(de::Error::custom("a message in place of a list")) };
        encoding::encode_key(self.number, WireType::LengthDelimited, self.out);
        let slot = self.out.len();
        self.out.extend([0; LENGTH_BYTES]);
        Members { message, out: self.out }.visit_map(map)?;

        // The length is a varint that is padded to fill its slot: seven bits a byte, the top bit set on all but the last.
        let length = self.out.len() - slot - LENGTH_BYTES;
        for (place, byte) in self.out[slot..slot + LENGTH_BYTES].iter_mut().enumerate() {
            let more = if place + 1 < LENGTH_BYTES { 0x80 } else { 0 };
            *byte = (length >> (7 * place)) as u8 & 0x7f | more;
        }
        Ok(())
    }
}

impl Field<'_> {
    /// Writes a scalar. `None` if it does not fit the type. Numbers may come in quotes, so each is read from its text.
    fn scalar(self, value: &RawValue) -> Option<()> {
        let Self { number, kind, out } = self;
        let text = text(value)?;
        match kind {
            Type::Text => encoding::string::encode(number, &text.into_owned(), out),
            Type::Bool => encoding::bool::encode(number, &text.parse().ok()?, out),
            Type::Double => encoding::double::encode(number, &text.parse().ok()?, out),
            Type::Fixed64 => encoding::fixed64::encode(number, &(integer(&text)? as u64), out),
            Type::Int => encoding::int64::encode(number, &integer(&text)?.try_into().ok()?, out),
            Type::AnyInt => match integer(&text).map(i64::try_from) {
                Some(Ok(value)) => encoding::int64::encode(number, &value, out),
                // JavaScript sends numbers such as 1e21 as integers. They go into the next field, `doubleValue`.
                _ => encoding::double::encode(number + 1, &text.parse().ok()?, out),
            },
            Type::Enum(words) => {
                let named = || words.iter().position(|word| text.rsplit('_').next() == Some(word)).unwrap_or(0) as i32;
                encoding::int32::encode(number, &text.parse().unwrap_or_else(|_| named()), out);
            }
            Type::Bytes => encoding::bytes::encode(number, &base64(&text)?, out),
            // An id that is neither hex nor base64 is left empty, so that only its own span is rejected.
            Type::Id => {
                let id = match hex::decode(&*text) {
                    Ok(id) => Some(id),
                    Err(_) if text.ends_with('=') => base64(&text),
                    Err(_) => None,
                };
                encoding::bytes::encode(number, &id.unwrap_or_default(), out);
            }
            Type::One(_) | Type::List(_) => return None,
        }
        Some(())
    }
}

/// The content of a string, or the literal text of any other scalar.
fn text(value: &RawValue) -> Option<Cow<'_, str>> {
    match value.get().as_bytes().first()? {
        b'{' | b'[' => None,
        b'"' => json::string(Some(value)).or_else(|| value.deserialize_bytes(LoneSurrogates).ok().map(Cow::Owned)),
        _ => Some(value.get().into()),
    }
}

/// Reads an integer that fits in 64 bits, signed or not. JavaScript may write one as `1.7e+18`.
fn integer(text: &str) -> Option<i128> {
    let whole = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i128);
    text.parse().ok().or_else(whole).filter(|number| (i64::MIN.into()..=u64::MAX.into()).contains(number))
}

fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64.decode(text.replace('-', "+").replace('_', "/")).ok()
}

/// Reads a string that JavaScript cut in the middle of an emoji.
struct LoneSurrogates;

impl Visitor<'_> for LoneSurrogates {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    /// Each surrogate is three bytes that are not UTF-8.
    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).replace("\u{fffd}\u{fffd}\u{fffd}", "\u{fffd}"))
    }
}
