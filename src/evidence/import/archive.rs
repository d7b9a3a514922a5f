//! Reads an Inspect AI log in its `.eval` form, which is a ZIP archive with a JSON document for each sample.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};
use seamline_core::json::Json;

use super::ImportError;
use super::document::{self, TakeSample};
use super::file::LogFile;

/// A run that has not ended has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

/// Where an entry is in the archive, and how it is compressed.
type Entry = (ZipArchiveEntryWayfinder, CompressionMethod);

/// Gives `take` each sample of the log in `file`.
pub(super) fn samples(file: &LogFile, take: TakeSample<'_>) -> Result<(), ImportError> {
    let opened = File::open(&file.path).map_err(|error| file.cannot_read(&error))?;
    let (archive, entries) = open(opened).map_err(|error| file.error(damaged(error)))?;
    let read = |name: &str, entry: &Entry| {
        read(&archive, entry).map_err(|why| file.error(format!("{}: {why}", name.escape_debug())))
    };
    let Some((name, header)) = HEADERS.iter().find_map(|name| entries.get_key_value(*name)) else {
        return Err(file.error("it is an archive with no `header.json`; give a log that Inspect AI wrote"));
    };
    let header = read(name, header)?;
    for (name, entry) in entries.iter().filter(|(name, _)| name.starts_with("samples/") && name.ends_with(".json")) {
        take(header.get("eval").unwrap_or(&Json::Null), &read(name, entry)?)?;
    }
    Ok(())
}

/// The archive and its entries by name. A sample that was written again has two, and the later one counts.
fn open(file: File) -> Result<(ZipArchive<FileReader>, BTreeMap<String, Entry>), rawzip::Error> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(file, &mut buffer)?;
    let mut by_name = BTreeMap::new();
    let mut entries = archive.entries(&mut buffer);
    while let Some(entry) = entries.next_entry()? {
        let name = String::from_utf8_lossy(entry.file_path().as_bytes()).into_owned();
        by_name.insert(name, (entry.wayfinder(), entry.compression_method()));
    }
    Ok((archive, by_name))
}

fn read(archive: &ZipArchive<FileReader>, &(place, method): &Entry) -> Result<Json, String> {
    let entry = archive.get_entry(place).map_err(damaged)?;
    let reader: Box<dyn Read> = match method {
        CompressionMethod::STORE => Box::new(entry.reader()),
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.reader())),
        CompressionMethod::ZSTD => Box::new(zstd::Decoder::new(entry.reader()).map_err(damaged)?),
        _ => return Err("its compression is unknown; convert the log with `inspect log convert --to json`".into()),
    };
    document::whole(entry.verifying_reader(reader))
}

fn damaged(error: impl std::error::Error) -> String {
    format!("it is not a whole ZIP archive ({error}); if it is still being written, try again when it is done")
}
