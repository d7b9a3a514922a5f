//! Reads logs that are one JSON document. An Inspect AI log can be gigabytes, so it is read a sample at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use seamline_core::json::Json;
use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::ImportError;
use super::constants::WithoutConstants;
use super::file::LogFile;

/// The largest document or sample, in bytes.
const MAX_BYTES: u64 = 256 << 20;
const REMEDY: &str = "if it is still being written, try again when it is done";

/// Takes the `eval` of an Inspect AI log's header, and one of its samples.
pub(super) type TakeSample<'a> = &'a mut dyn FnMut(&Json, &Json) -> Result<(), ImportError>;

/// The keys of the object that `reader` begins with, as far as it is JSON and up to an Inspect AI log's samples.
pub(super) fn first_keys(reader: impl BufRead) -> Vec<String> {
    let mut keys = Vec::new();
    let _ = serde_json::Deserializer::from_reader(BufReader::new(WithoutConstants::new(reader)))
        .deserialize_map(Keys(&mut keys));
    keys
}

/// The one JSON value in `reader`. The error ends with a remedy.
pub(super) fn whole(reader: impl Read) -> Result<Json, String> {
    let left = Cell::new(MAX_BYTES);
    serde_json::from_reader(limited(reader, &left)).map_err(|error| problem(&error))
}

/// Gives `take` each sample of the Inspect AI log in `file`.
pub(super) fn samples(file: &LogFile, take: TakeSample<'_>) -> Result<(), ImportError> {
    let left = Cell::new(MAX_BYTES);
    let mut log = InspectLog { eval: None, has_passed_samples: false, left: &left, take, failure: None };
    log.read(file)?;
    // A program that rewrote the log may have put the samples before the header that names them.
    if log.has_passed_samples { log.read(file) } else { Ok(()) }
}

/// The JSON in `reader`, as far as the bytes that are `left` reach.
fn limited(reader: impl Read, left: &Cell<u64>) -> impl Read {
    BufReader::new(WithoutConstants::new(BufReader::new(Limited { reader, left })))
}

/// The parser's own message is left out, since it may quote a value that was never masked.
fn problem(error: &serde_json::Error) -> String {
    match error.io_error_kind() {
        Some(io::ErrorKind::FileTooLarge) => format!("it has a part of more than {} MiB; split it", MAX_BYTES >> 20),
        Some(_) => format!("it cannot be read: {error}; {REMEDY}"),
        None => format!("it is not the JSON of a log at line {}, column {}; {REMEDY}", error.line(), error.column()),
    }
}

/// Fails once it has given the bytes that are `left`.
struct Limited<'a, R> {
    reader: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.left.set(self.left.get().checked_sub(count as u64).ok_or(io::ErrorKind::FileTooLarge)?);
        Ok(count)
    }
}

struct Keys<'a>(&'a mut Vec<String>);

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let is_last = key == "samples" && self.0.iter().any(|earlier| earlier == "eval");
            self.0.push(key);
            if is_last {
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

/// Visits the log's object, and then the list of its samples.
struct InspectLog<'a, 'b> {
    eval: Option<Json>,
    has_passed_samples: bool,
    left: &'a Cell<u64>,
    take: TakeSample<'b>,
    /// Why `take` failed. Serde can carry only an error of its own.
    failure: Option<ImportError>,
}

impl InspectLog<'_, '_> {
    fn read(&mut self, file: &LogFile) -> Result<(), ImportError> {
        self.left.set(MAX_BYTES);
        let mut deserializer = serde_json::Deserializer::from_reader(limited(file.open()?, self.left));
        let read = deserializer.deserialize_map(&mut *self).and_then(|()| deserializer.end());
        match self.failure.take() {
            Some(failure) => Err(failure),
            None => read.map_err(|error| file.error(problem(&error))),
        }
    }
}

impl<'de> Visitor<'de> for &mut InspectLog<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an Inspect AI log")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "eval" => self.eval = Some(map.next_value()?),
                "samples" => map.next_value_seed(&mut *self)?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut samples: A) -> Result<(), A::Error> {
        while let Some(sample) = samples.next_element::<Json>()? {
            self.left.set(MAX_BYTES);
            let Some(eval) = &self.eval else {
                self.has_passed_samples = true;
                continue;
            };
            if let Err(failure) = (self.take)(eval, &sample) {
                self.failure = Some(failure);
                return Err(de::Error::custom("a sample was refused"));
            }
        }
        Ok(())
    }

    /// A log that was written without its samples has `null` for them.
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut InspectLog<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}
