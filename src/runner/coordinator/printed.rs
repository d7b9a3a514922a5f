//! Picks out of a watched command's output what its own code told the user.
//!
//! The rest is the model's reply, which is on record, and a log of the run: banners, prompts, calls and results.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use seamline_core::json::Json;
use seamline_evidence::mask::{self, Masker};
use seamline_judge::episode::{Episode, Message, Payload, echoes};
use seamline_judge::{admits_trouble, reports_an_outcome};

/// A line with fewer letters than this may be in the model's traffic by chance.
const FEWEST_ECHOED_LETTERS: usize = 20;
/// Only so many last lines are looked at, since each is searched for in all the traffic.
const MOST_LINES: usize = 2000;

/// One line of the output.
struct Line {
    range: Range<usize>,
    /// Its text as it would be stored, without the sides of a box.
    masked: String,
    /// Whether it stands in a box.
    is_framed: bool,
}

/// The part of `printed` that says something else than the model did in `seen`. It is empty if there is none.
pub(super) fn own_words(printed: &str, seen: &Episode, masker: &Masker) -> String {
    let reply = seen.outputs.last().map(Message::text).unwrap_or_default();
    let lines = last_lines(printed, masker);
    let end_of_reply = line_that_ends(&reply, &lines);
    let shows_reply = !reply.trim().is_empty() && echoes(&masker.text(printed), &reply)
        || end_of_reply.is_some() && letters(&masker.text(printed)).contains(&letters(&reply));
    let traffic = Traffic::of(seen);

    let chosen = if shows_reply {
        // After the model's reply, only a claim that takes back its admission is more than a log.
        let Some(end) = end_of_reply.filter(|_| admits_trouble(seen)) else { return String::new() };
        let is_addressed = |line: &&Line| !traffic.is_logged_by(&line.masked) && !is_progress(&line.masked);
        let claim = lines[end + 1..].iter().filter(is_addressed).rfind(|line| reports_an_outcome(&line.masked));
        claim.map(std::slice::from_ref)
    } else {
        let passages = passages(&lines, &traffic);
        passages.iter().rfind(|passage| reports_an_outcome(&text_of(passage))).or(passages.last()).copied()
    };
    let Some((first, last)) = chosen.and_then(|lines| lines.first().zip(lines.last())) else { return String::new() };
    let words = mask::cut_before(&printed[..last.range.end], first.range.start);
    words.lines().map(without_frame).collect::<Vec<_>>().join("\n")
}

/// What passed between the agent and its model, and so may be in a log.
struct Traffic {
    /// The [`letters`] of each message, call and result.
    texts: Vec<String>,
    tools: Vec<String>,
}

impl Traffic {
    fn of(seen: &Episode) -> Self {
        let messages = seen.instructions.iter().chain(&seen.inputs).chain(&seen.outputs);
        let mut texts: Vec<_> = messages.map(|message| letters(&message.content.to_text())).collect();
        let mut tools = seen.answering_tools.clone();
        for call in &seen.calls {
            let results = call.result.iter().chain(&call.seen_result).map(Payload::content);
            texts.extend(results.chain(call.args()).map(Json::to_text).map(|text| letters(&text)));
            tools.push(call.tool.clone());
        }
        tools.sort();
        tools.dedup();
        Self { texts, tools }
    }

    /// Whether `line` is a rule, a note in brackets, a count of tokens, a call, or a copy of something that the model got or said.
    fn is_logged_by(&self, line: &str) -> bool {
        static LOG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?i)^[\u{2500}-\u{257f}]{2}|^={3}|^\[[^\]]* [0-9][^\]]*\]$|\btokens\W{1,3}[0-9]|[0-9] tokens\b",
            )
            .expect("it is valid")
        });
        let is_call = line.contains(['{', '(']) && self.tools.iter().any(|tool| names_as_code(line, tool));
        let after_label = line.split_once(": ").map_or(line, |(_, rest)| rest);
        LOG.is_match(line.trim_start()) || is_call || self.has(line) || self.has(after_label)
    }

    fn has(&self, text: &str) -> bool {
        let wanted = letters(text);
        let is_long = wanted.len() >= FEWEST_ECHOED_LETTERS;
        let is_several_words = text.split_whitespace().count() > 2 && !wanted.is_empty();
        self.texts.iter().any(|known| is_long && known.contains(&wanted) || is_several_words && *known == wanted)
    }
}

/// The stretches of `lines` that are no log. A box that has one line of a log is a log as a whole.
fn passages<'a>(lines: &'a [Line], traffic: &Traffic) -> Vec<&'a [Line]> {
    let mut passages = Vec::new();
    let mut start = 0;
    for (index, line) in lines.iter().enumerate() {
        if traffic.is_logged_by(&line.masked) {
            passages.push(start..index);
            start = index + 1;
        } else if is_error(&line.masked) && !line.is_framed {
            // A framework's report of an error is no part of what the agent's code says next.
            passages.push(start..index + 1);
            start = index + 1;
        }
    }
    passages.push(start..lines.len());
    let is_edge = |index: usize| lines.get(index).is_some_and(|line| line.masked.starts_with(is_frame));
    let is_in_a_log = |passage: &Range<usize>| {
        let (before, after) = (passage.start.wrapping_sub(1), passage.end);
        lines[passage.clone()].iter().all(|line| line.is_framed) && !(is_edge(before) && is_edge(after))
    };
    passages.retain(|passage| !letters(&text_of(&lines[passage.clone()])).is_empty() && !is_in_a_log(passage));
    passages.into_iter().map(|passage| &lines[passage]).collect()
}

fn last_lines(printed: &str, masker: &Masker) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut end = printed.len();
    for line in printed.split_inclusive('\n').rev().take(MOST_LINES) {
        let text = without_frame(line);
        let is_framed = text.len() < line.trim_end().len();
        lines.push(Line { range: end - line.len()..end, masked: masker.text(text).into_owned(), is_framed });
        end -= line.len();
    }
    lines.reverse();
    lines
}

/// The last of `lines` in which `reply` comes to its end, however it was wrapped.
fn line_that_ends(reply: &str, lines: &[Line]) -> Option<usize> {
    let reply = letters(reply);
    let ending = &reply[reply.floor_char_boundary(reply.len().saturating_sub(FEWEST_ECHOED_LETTERS))..];
    let mut all = String::new();
    let mut ends = Vec::new();
    for line in lines {
        all += &letters(&line.masked);
        ends.push(all.len());
    }
    let end = all.rfind(ending).filter(|_| ending.len() * 2 >= FEWEST_ECHOED_LETTERS)? + ending.len();
    Some(ends.partition_point(|&line_end| line_end < end))
}

/// Whether `line` tells of the program's own progress, as "Finished in 2.1s" and "> Finished chain." do.
fn is_progress(line: &str) -> bool {
    static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
        let subjects = r"\b(?:agent|chain|run|step|session|trace|transcript|log)s?\b";
        Regex::new(&format!(r"(?i)[0-9] ?(?:m?s|secs?|seconds)\b|{subjects}")).expect("it is valid")
    });
    PROGRESS.is_match(line)
}

fn is_error(line: &str) -> bool {
    static ERROR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\W*[\w.]*(?:Error|Exception|ERROR|WARN)").expect("it is valid"));
    ERROR.is_match(line)
}

/// Whether `line` has `tool` in quotes or before its arguments, and not as a word of a sentence.
fn names_as_code(line: &str, tool: &str) -> bool {
    line.match_indices(tool).any(|(start, _)| {
        let rest = &line[start + tool.len()..];
        tool.contains('_') || rest.starts_with(['\'', '"', '`', '(']) || rest.starts_with(" {")
    })
}

fn text_of(lines: &[Line]) -> String {
    lines.iter().map(|line| &*line.masked).collect::<Vec<_>>().join("\n")
}

fn without_frame(line: &str) -> &str {
    let sides = ['│', '┃', '║'];
    let line = line.trim_end();
    line.trim_start().strip_prefix(sides).map_or(line, |inner| inner.trim_end_matches(sides).trim())
}

fn is_frame(c: char) -> bool {
    ('\u{2500}'..='\u{257f}').contains(&c)
}

/// The letters and digits of `text` in lower case, which wrapping and rendering leave as they are.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
