//! Files that people write by hand, in YAML or JSON, read so that every problem has its line.
//!
//! A document is parsed once into a tree that remembers places. Typed values are read from that tree under the same
//! rules for every file: an unknown key is an error with a suggestion unless it starts with `x-`, words match in any
//! case, numbers may be quoted, and numbers keep their digits.

mod duration;
mod node;
mod read;
mod rows;
mod schema;

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use seamline_core::json::Json;
use seamline_evidence::text_file::read_text;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::duration::Duration;
use self::node::{Located, Node};
use self::read::Reader;
pub use self::rows::{Row, Rows};
pub use self::schema::schema;

/// The largest document, in bytes.
const MAX_BYTES: u64 = 64 << 20;
/// The most problems that are shown. More than this usually have one cause, and would bury it.
const MAX_SHOWN: usize = 20;
/// How alike two words must be, by the Jaro measure from 0 to 1, for one to be suggested for the other.
const MIN_SIMILARITY: f64 = 0.8;

/// A parsed file.
pub struct Document {
    name: String,
    text: String,
    root: Node,
}

/// Everything that is wrong with a file.
#[derive(Debug)]
pub struct Problems(pub Vec<Problem>);

/// One thing that is wrong with a file, or that its author should know.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The problem is only a warning, and the file can still be used.
    pub warning: bool,
    /// The file's name.
    pub file: String,
    /// The line, from 1, unless the whole file is meant.
    pub line: Option<usize>,
    /// What is wrong, and the remedy.
    pub message: String,
    /// The message with the lines it is about.
    #[serde(skip)]
    rendered: String,
}

impl Document {
    /// Reads and parses the file at `path`.
    pub fn open(path: &Path) -> Result<Self, Problems> {
        let name = path.display().to_string();
        let text = read_text(path, MAX_BYTES).map_err(|message| Problem::whole(&name, message))?;
        Self::parse(name, text)
    }

    /// Parses `text`, which problems will call `name`.
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Result<Self, Problems> {
        let (name, text) = (name.into(), text.into());
        match Node::parse(&text) {
            Ok(root) => Ok(Self { name, text, root }),
            Err(Located { span, message }) => Err(Problem::new(&name, &text, span, false, message).into()),
        }
    }

    /// Replaces each text value by what `change` makes of it. Problems go on quoting the file as it was written.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> Result<String, String>) -> Result<(), Problems> {
        self.root.rewrite(&change).map_err(|Located { span, message }| self.problem(span, false, message).into())
    }

    /// The document as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Problems> {
        let unknown_keys = RefCell::default();
        let value = Reader::new(&self.root, &unknown_keys).read(std::marker::PhantomData);
        let mut errors = unknown_keys.into_inner();
        match value {
            Ok(value) if errors.is_empty() => return Ok(value),
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
        let locate = |error: read::Error| self.problem(error.span.unwrap_or_default(), false, error.message);
        Err(Problems(errors.into_iter().take(MAX_SHOWN).map(locate).collect()))
    }

    /// An error at `path`, such as `scenarios/0/id`, or at the nearest place above it that exists.
    pub fn error(&self, path: &str, message: impl Into<String>) -> Problem {
        self.problem(self.root.span_at(path), false, message.into())
    }

    /// A warning, placed like an [`error`](Self::error).
    pub fn warning(&self, path: &str, message: impl Into<String>) -> Problem {
        self.problem(self.root.span_at(path), true, message.into())
    }

    fn problem(&self, span: Range<usize>, warning: bool, message: String) -> Problem {
        Problem::new(&self.name, &self.text, span, warning, message)
    }
}

/// Reads JSON that came over the network by the same rules as a file. The error begins with `name`.
pub fn from_json<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, String> {
    let json: Json = serde_json::from_str(text).map_err(|error| format!("{name} is not JSON: {error}"))?;
    let document = Document { name: name.to_owned(), text: String::new(), root: Node::from_json(json) };
    document.read().map_err(|Problems(problems)| format!("{name}: {}", problems[0].message))
}

/// Ends a sentence about an unknown `word`: the nearest of the `known` ones, or else all of them.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "none is defined".to_owned(),
        None => format!("expected one of `{}`", known.join("`, `")),
    }
}

/// The one of `known` that `word` is probably a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = known.into_iter().map(|known| (strsim::jaro(&word, &known.to_lowercase()), known));
    scored.filter(|&(score, _)| score > MIN_SIMILARITY).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

impl Problem {
    fn new(file: &str, text: &str, span: Range<usize>, warning: bool, message: String) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
        let span = start..text.floor_char_boundary(span.end).clamp(start, line_end);
        let snippet = Snippet::source(text).path(file).annotation(AnnotationKind::Primary.span(span));
        let level = if warning { Level::WARNING } else { Level::ERROR };
        let rendered = Renderer::plain().render(&[level.primary_title(&message).element(snippet)]);
        Self { warning, file: file.to_owned(), line: Some(text[..start].matches('\n').count() + 1), message, rendered }
    }

    /// An error about a file as a whole.
    pub fn whole(file: &str, message: String) -> Self {
        Self {
            warning: false,
            file: file.to_owned(),
            line: None,
            rendered: format!("error: {file}: {message}"),
            message,
        }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|problem| problem.rendered.as_str()).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for Problems {}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Sample {
        name: String,
        count: u32,
        colour: Option<Colour>,
        tags: Vec<String>,
        data: Option<Json>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Colour {
        DarkRed,
    }

    fn read(text: &str) -> Result<Sample, Problems> {
        Document::parse("sample.yaml", text)?.read()
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        let sample = read("name: 42.50\r\nCount: \"7\"\r\ncolour: Dark_Red\r\ntags: no\r\nx-note: hi\r\n").unwrap();
        let expected = Sample {
            name: "42.50".into(),
            count: 7,
            colour: Some(Colour::DarkRed),
            tags: vec!["no".into()],
            data: None,
        };
        assert_eq!(sample, expected);
    }

    #[test]
    fn numbers_keep_their_digits_and_ids_stay_text() {
        let text = "x-é: &n 12345678901234567890123.50\ndata: [*n, 007, +14155550100, 0x1F, 1e3, '5', .inf, ~, true]";
        let data = read(text).unwrap().data.unwrap().to_string();
        assert_eq!(data, r#"[12345678901234567890123.50,"007","+14155550100","0x1F",1e3,"5",".inf",null,true]"#);
    }

    #[test]
    fn every_unknown_key_is_shown_with_its_line_and_a_suggestion() {
        let Problems(problems) = read("name: a\ncuont: 1\nzzz: 2\n").unwrap_err();
        assert_eq!(problems.iter().map(|problem| problem.line).collect::<Vec<_>>(), [Some(2), Some(3)]);
        let shown = problems[0].to_string();
        assert!(shown.contains("did you mean `count`?") && shown.contains("sample.yaml:2:1"), "{shown}");
        assert!(shown.contains("cuont: 1"), "{shown}");
    }

    #[test]
    fn bad_values_and_bad_syntax_have_their_line() {
        for (text, line) in
            [("name: a\ncount: many", 2), ("\n\ncolour: blue", 3), ("name: a\nname: b", 2), ("name: a\ntags: ]", 2)]
        {
            assert_eq!(read(text).unwrap_err().0[0].line, Some(line), "{text}");
        }
    }

    #[test]
    fn an_alias_bomb_and_deep_nesting_are_refused() {
        let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb = format!("x-0: &a0 [1]\n{}", (1..12).map(level).collect::<String>());
        assert!(read(&bomb).is_err());
        assert!(read(&format!("data: {}{}", "[".repeat(5000), "]".repeat(5000))).is_err());
    }
}
