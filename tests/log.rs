//! Streams on disk: what verification makes of damage, and rotation and copying.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use seamline_core::record::{Body, Call, Origin};
use seamline_evidence::keys::{MaskKey, SigningKey};
use seamline_evidence::log::{Durability, Excerpt, Log, Mirror, Missing, Source, Stream, StreamStatus, Writer};
use seamline_evidence::mask::{Masker, Rules};
use tempfile::TempDir;

fn log(folder: &Path, segment_bytes: u64) -> Log {
    let (masker, signer) =
        (Masker::new(MaskKey::new("mask"), Rules::default()).into(), Arc::new(SigningKey::new("sign")));
    Log { folder: folder.to_owned(), masker, signer, durability: Durability::Written, segment_bytes }
}

fn write(log: &Log, calls: u64) -> Writer {
    let mut writer = log.open(&Source::fixed("tools", Origin::Wire)).unwrap();
    append(log, &mut writer, calls);
    writer
}

fn append(log: &Log, writer: &mut Writer, calls: u64) {
    for id in 0..calls {
        writer.append(&log.masker.mask(&Body::Call(Call { id, tool: "refund".into(), ..Call::default() }).into()));
        if id % 3 == 2 {
            writer.seal();
        }
        writer.flush().unwrap();
    }
}

/// The status of the only stream in `folder`, and how many calls can be read from it.
fn read(folder: &Path) -> (StreamStatus, usize) {
    let mut calls = 0;
    let integrity = Stream::all_in(folder).unwrap()[0]
        .read(|line| calls += usize::from(matches!(line.record.entry.body, Body::Call(_))));
    (integrity.unwrap().status, calls)
}

fn segments(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(Stream::all_in(folder).unwrap()[0].folder()).unwrap().map(|entry| entry.unwrap().path());
    let mut segments: Vec<_> = files.filter(|path| path.to_string_lossy().contains(".jsonl")).collect();
    segments.sort();
    segments
}

#[test]
fn editing_dropping_repeating_reordering_or_cutting_any_record_is_found() {
    let folder = TempDir::new().unwrap();
    write(&log(folder.path(), Log::SEGMENT_BYTES), 7).close().unwrap();
    let segment = &segments(folder.path())[0];
    let text = fs::read_to_string(segment).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    assert_eq!(read(folder.path()), (StreamStatus::Closed, 7));

    let harms: [fn(&mut Vec<String>, usize); 5] = [
        |lines, at| lines[at] = lines[at].replace("\"tools\"", "\"tooIs\""),
        |lines, at| drop(lines.remove(at)),
        |lines, at| lines.insert(at, lines[at].clone()),
        |lines, at| lines.swap(at, at.checked_sub(1).unwrap_or(1)),
        |lines, at| lines.truncate(at),
    ];
    for (kind, harm) in harms.iter().enumerate() {
        for at in 0..lines.len() {
            let mut harmed = lines.clone();
            harm(&mut harmed, at);
            fs::write(segment, harmed.concat()).unwrap();
            // Losing only `close` and the seals beside it loses no evidence. It reads as a crash, which fails too.
            let may_be_crash = at >= lines.len() - 3;
            let (status, _) = read(folder.path());
            assert!(
                status == StreamStatus::Tampered || may_be_crash && status == StreamStatus::Crashed,
                "harm {kind} at {at}: {status:?}"
            );
        }
    }
}

#[test]
fn an_edit_is_found_though_every_later_chain_was_computed_again() {
    let folder = TempDir::new().unwrap();
    write(&log(folder.path(), Log::SEGMENT_BYTES), 7).close().unwrap();
    let segment = &segments(folder.path())[0];
    let honest = fs::read_to_string(segment).unwrap();
    let rechained = |text: &str| {
        let (mut forged, mut link) = (String::new(), 0);
        for line in text.split_inclusive('\n') {
            let mut line = line.to_owned();
            if let Some(at) = line.find(r#""chain":""#).map(|at| at + 9) {
                line.replace_range(at..at + 64, &hex::encode(digest(&SHA256, &forged.as_bytes()[link..])));
                link = forged.len();
            }
            forged += &line;
        }
        forged
    };
    assert_eq!(rechained(&honest), honest);

    fs::write(segment, rechained(&honest.replacen("refund", "lookup", 1))).unwrap();

    assert_eq!(read(folder.path()), (StreamStatus::Tampered, 7));
}

#[test]
fn a_torn_last_line_costs_nothing_before_it() {
    let folder = TempDir::new().unwrap();
    let writer = write(&log(folder.path(), Log::SEGMENT_BYTES), 5);
    assert_eq!(read(folder.path()), (StreamStatus::Open, 5));
    drop(writer);

    let segment = &segments(folder.path())[0];
    let text = fs::read_to_string(segment).unwrap();
    fs::write(segment, &text[..text.len() - 9]).unwrap();

    assert_eq!(read(folder.path()), (StreamStatus::Crashed, 4));
}

#[test]
fn full_segments_are_compressed_and_none_can_go_missing() {
    let folder = TempDir::new().unwrap();
    write(&log(folder.path(), 2000), 60).close().unwrap();
    let segments = segments(folder.path());

    assert!(
        segments.len() > 3 && segments[..segments.len() - 1].iter().all(|path| path.extension().unwrap() == "zst"),
        "{segments:?}"
    );
    assert_eq!(read(folder.path()), (StreamStatus::Closed, 60));
    fs::remove_file(&segments[1]).unwrap();
    assert_eq!(read(folder.path()).0, StreamStatus::Tampered);
}

#[test]
fn a_mirror_follows_a_stream_through_rotation_to_its_close() {
    let (far, near) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let log = log(far.path(), 2000);
    let mut writer = write(&log, 3);
    let id = writer.id().parse().unwrap();
    let mut mirror = Mirror::open(near.path(), &id, &log.signer).unwrap();
    let mut catch_up = || loop {
        let excerpt = Excerpt::take(far.path(), &id, mirror.position()).unwrap();
        mirror.append(&excerpt).unwrap();
        if !excerpt.more {
            return (excerpt.live, read(near.path()));
        }
    };

    assert_eq!(catch_up(), (true, (StreamStatus::Open, 3)));
    append(&log, &mut writer, 50);
    writer.close().unwrap();
    assert_eq!(catch_up(), (false, (StreamStatus::Closed, 53)));
}

#[test]
fn a_later_format_is_refused_by_name() {
    let folder = TempDir::new().unwrap();
    write(&log(folder.path(), Log::SEGMENT_BYTES), 1).close().unwrap();
    let segment = &segments(folder.path())[0];
    fs::write(segment, fs::read_to_string(segment).unwrap().replace("\"v\":2", "\"v\":3")).unwrap();

    let error = Stream::all_in(folder.path()).unwrap()[0].read(|_| {}).unwrap_err().to_string();

    assert!(error.contains("000000.jsonl:1") && error.contains("format 3"), "{error}");
}

fn missing(folder: &Path) -> Vec<String> {
    let read: Vec<_> = Stream::all_in(folder).unwrap().iter().map(|stream| stream.read(|_| {}).unwrap()).collect();
    Missing::among(read.iter(), &[]).into_iter().map(|missing| missing.stream).collect()
}

#[test]
fn any_of_many_streams_that_ran_together_is_missed() {
    let (folder, aside) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let log = log(folder.path(), Log::SEGMENT_BYTES);
    let mut writers: Vec<_> = (0..20).map(|_| write(&log, 0)).collect();
    writers.iter_mut().for_each(|writer| append(&log, writer, 1));
    writers.into_iter().for_each(|writer| writer.close().unwrap());

    for stream in Stream::all_in(folder.path()).unwrap() {
        let moved = aside.path().join("stream");
        fs::rename(stream.folder(), &moved).unwrap();
        assert_eq!(missing(folder.path()), [stream.name()]);
        fs::rename(&moved, stream.folder()).unwrap();
    }
}

#[test]
fn a_stream_that_never_got_going_is_not_missed_and_neither_are_the_neighbours_of_a_mirror() {
    let (far, near) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let log = log(far.path(), Log::SEGMENT_BYTES);
    write(&log, 1).close().unwrap();
    let (unused, writer) = (write(&log, 0), write(&log, 1));
    let id = writer.id().parse().unwrap();
    writer.close().unwrap();
    unused.discard();
    let mut mirror = Mirror::open(near.path(), &id, &log.signer).unwrap();
    mirror.append(&Excerpt::take(far.path(), &id, mirror.position()).unwrap()).unwrap();

    assert!(missing(far.path()).is_empty() && missing(near.path()).is_empty());
}
