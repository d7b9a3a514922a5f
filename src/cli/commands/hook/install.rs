//! `seamline init --hook`: adds the hook to an agent's settings. It only inserts text, so all that is there stays.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, ensure};
use seamline::output::{Output, save_to_share};
use seamline_core::json::Json;
use seamline_core::json::token::{Kind, Token, Tokens};
use serde_json::json;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// What is added to an event's list. Each tab stands for one step of the file's own indentation.
const ENTRY: &str =
    "{\n\t\"hooks\": [\n\t\t{\n\t\t\t\"type\": \"command\",\n\t\t\t\"command\": \"seamline hook\"\n\t\t}\n\t]\n}";

/// A coding agent that has hooks.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(in crate::commands) enum Agent {
    Claude,
    Codex,
    Gemini,
}

/// Adds the hook to the settings of `agent` in the current folder.
pub(in crate::commands) fn install(agent: Agent, output: Output) -> anyhow::Result<()> {
    let (file, events, advice): (_, &[_], _) = match agent {
        Agent::Claude => (".claude/settings.json", &["Stop", "SubagentStop"], "Start Claude Code again"),
        Agent::Codex => (".codex/hooks.json", &["Stop", "SubagentStop"], "Trust the hook with `/hooks` in Codex"),
        Agent::Gemini => (".gemini/settings.json", &["AfterAgent"], "Start Gemini CLI again"),
    };
    let before = match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("{file} cannot be read, and was left alone"))?,
    };
    let after = with_hook(&before, events).with_context(|| format!("{file} was left alone"))?;
    if after == before {
        output.show(&json!({ "written": [], "kept": [file] }), format!("kept  {file}, which has the hook\n"))?;
    } else {
        save_to_share(Path::new(file), &after)?;
        let table = format!("wrote {file}\n\n{advice}, with `seamline` on its PATH.\n");
        output.show(&json!({ "written": [file], "kept": [] }), table)?;
    }
    Ok(())
}

/// `settings` with the hook under each of `events`.
fn with_hook(settings: &str, events: &[&str]) -> anyhow::Result<String> {
    let body = settings.trim_start_matches(BYTE_ORDER_MARK);
    let mark = &settings[..settings.len() - body.len()];
    let mut document = Document::parse(if body.trim().is_empty() { "{}\n" } else { body })?;
    let root = document.text.len() - document.text.trim_start().len();
    ensure!(document.text[root..].starts_with('{'), "it is not a JSON object; correct it");
    let hooks = document.container(root, "hooks", Kind::Object, 1)?;
    for event in events {
        let list = document.container(hooks, event, Kind::Array, 2)?;
        if !document.items(list).iter().any(|(_, entry)| has_hook(entry)) {
            document.append(list, ENTRY, 3);
        }
    }
    Ok(format!("{mark}{}", document.text))
}

/// Whether an entry runs the hook, by whatever path.
fn has_hook(entry: &str) -> bool {
    let entry = Json::parse(entry).unwrap_or(Json::Null);
    let hooks = entry.get("hooks").map(Json::items).unwrap_or_default();
    hooks
        .iter()
        .filter_map(|hook| shlex::split(hook.get("command")?.as_str()?))
        .any(|words| words.windows(2).any(|pair| Path::new(&pair[0]).ends_with("seamline") && pair[1] == "hook"))
}

/// The text of a JSON document. An object or a list in it is known by the offset of its opening bracket.
struct Document {
    text: String,
    line_break: &'static str,
    indentation: String,
}

impl Document {
    fn parse(text: &str) -> anyhow::Result<Self> {
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
            anyhow::bail!("it is not JSON: {error}; correct it, or add the hook by hand");
        }
        let mut indentations = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
        Ok(Self {
            text: text.to_owned(),
            line_break: if text.contains("\r\n") { "\r\n" } else { "\n" },
            indentation: indentations.find(|indentation| !indentation.is_empty()).unwrap_or("  ").to_owned(),
        })
    }

    /// The values in `container`, each as its first token and its whole text. An object's keys are among them.
    fn items(&self, container: usize) -> Vec<(Token<'_>, &str)> {
        let mut tokens = Tokens::new(&self.text[container + 1..]);
        let mut items = Vec::new();
        while let Some(first) = tokens.item() {
            items.push((Token { start: container + 1 + first.start, ..first }, tokens.rest_of(first)));
        }
        items
    }

    /// The object or list under `key` in `object`, which is added if there is none.
    fn container(&mut self, object: usize, key: &str, kind: Kind, depth: usize) -> anyhow::Result<usize> {
        let (empty, name) = if kind == Kind::Object { ("{}", "an object") } else { ("[]", "a list") };
        let items = self.items(object);
        // The last of two equal keys wins.
        let Some(member) = items.chunks_exact(2).rfind(|member| member[0].0.unescaped() == key) else {
            return Ok(self.append(object, &format!("\"{key}\": {empty}"), depth) - empty.len());
        };
        let (value, _) = member[1];
        ensure!(value.kind == kind, "its `{key}` is not {name}; correct it");
        Ok(value.start)
    }

    /// Adds `item` at the end of `container`, indented by `depth` steps. Returns the offset at which it ends.
    fn append(&mut self, container: usize, item: &str, depth: usize) -> usize {
        let new_line = |depth| format!("{}{}", self.line_break, self.indentation.repeat(depth));
        let lines = item.lines().map(|line| new_line(depth) + &line.replace('\t', &self.indentation));
        let mut added: String = lines.collect();
        let at = match self.items(container).last() {
            Some((first, whole)) => {
                added.insert(0, ',');
                first.start + whole.len()
            }
            None => container + 1,
        };
        let end = at + added.len();
        if at == container + 1 && self.text[at..].starts_with(['}', ']']) {
            added += &new_line(depth - 1);
        }
        self.text.insert_str(at, &added);
        end
    }
}
