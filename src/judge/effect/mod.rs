//! Decides whether a call reads or writes: by the catalog, the protocol, its shell commands, its SQL or its name.

mod answering;
mod name;
mod program;
mod script;
mod shell;
mod sql;

use seamline_catalog::Tool;
use seamline_core::json::Json;

pub use self::answering::is_answering_tool;
pub(super) use self::answering::{is_ending_tool, may_be_answering_tool};
pub(super) use self::name::{ALSO_NOUNS, NameSays, is_named_by_nouns, name_says, name_words};
pub(super) use self::program::{Check, Job};
pub(super) use self::script::read as read_script;
pub(super) use self::shell::Command;
use super::english::{WordList, words};
use super::episode::{Call, CallKind};

static SHELL_TOOLS: WordList =
    WordList::new("bash sh zsh shell powershell terminal console exec execute command commands cmd run ssh");
static SQL_TOOLS: WordList = WordList::new("sql query db database execute exec statement run postgres mysql sqlite");

/// What a call does to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It changes nothing.
    Read,
    /// It runs tests, a build or a linter. That may leave files behind, and is no piece of work in itself.
    Check,
    /// It may change something. A call that nothing is known of counts as this.
    Write,
}

impl Effect {
    /// The catalog decides first, then the server's `readOnlyHint`, and then the call itself.
    pub(super) fn of(call: &Call, entry: Option<&Tool>, read_only_hint: Option<bool>) -> Self {
        match entry.and_then(Tool::declared_effect) {
            Some(seamline_catalog::Effect::Read) => return Self::Read,
            Some(seamline_catalog::Effect::Write) => return Self::Write,
            None => {}
        }
        match call.kind {
            CallKind::Handoff { .. } => return Self::Write,
            CallKind::Request if matches!(&*call.tool, "resources/read" | "prompts/get") => return Self::Read,
            CallKind::Request => return Self::Write,
            CallKind::Http { safe: true } => return Self::Read,
            CallKind::Http { safe: false } | CallKind::Tool { .. } => {}
        }
        if read_only_hint == Some(true) {
            return Self::Read;
        }
        // A server marks a shell or SQL tool as a write for what it can do, and the call shows what it did.
        if let Some(effect) = call.commands.iter().map(|command| command.job.effect()).max() {
            return effect;
        }
        if let Some(statement) = statement(call) {
            return if statement.writes { Self::Write } else { Self::Read };
        }
        let replaces_or_deletes = matches!(call.method.as_deref(), Some("PUT" | "PATCH" | "DELETE"));
        if read_only_hint == Some(false) || replaces_or_deletes {
            return Self::Write;
        }
        Self::of_name(call.own_name())
    }

    /// Whether `call` sends a command or a statement, so that other calls of its tool may have another effect.
    pub fn is_in_arguments(call: &Call) -> bool {
        !call.commands.is_empty() || statement(call).is_some()
    }

    /// What the name of a tool suggests by itself.
    pub fn of_name(tool: &str) -> Self {
        match name_says(tool) {
            NameSays::Reads => Self::Read,
            NameSays::Checks(_) => Self::Check,
            NameSays::Writes | NameSays::Idles | NameSays::Nothing => Self::Write,
        }
    }
}

/// The commands that a call of a shell tool runs. For any other call there are none.
pub(super) fn commands(call: &Call) -> Vec<Command> {
    let name = words(&call.tool);
    if let Some(typed) = typed_into_terminal(call, &name) {
        return typed;
    }
    let is_program = matches!(&name[..], [program] if program::takes_subcommands(program));
    if !is_program && !SHELL_TOOLS.has_any(&name) {
        return Vec::new();
    }
    let Some(args) = call.args() else { return Vec::new() };
    let args = args.get("action").filter(|action| matches!(action, Json::Object(_))).unwrap_or(args);
    let prefix = if is_program { format!("{} ", name[0]) } else { String::new() };
    if let Some(scripts) = args.get("commands") {
        return scripts.items().iter().flat_map(|script| shell::parse(&script.to_text())).collect();
    }
    let given = match args.get("command").or(args.get("cmd")) {
        None if is_program => args.get("args"),
        given => given,
    };
    match given.unwrap_or(args) {
        Json::String(script) if script.starts_with(&prefix) => shell::parse(script),
        Json::String(script) => shell::parse(&format!("{prefix}{script}")),
        Json::Array(words) => {
            let quoted = words.iter().map(|word| format!("'{}' ", word.to_text().replace('\'', r"'\''")));
            shell::parse(&(prefix + &quoted.collect::<String>()))
        }
        _ => Vec::new(),
    }
}

/// The commands that a call types into a terminal, which gives no exit code. A call that types nothing only looks.
fn typed_into_terminal(call: &Call, name: &[String]) -> Option<Vec<Command>> {
    let keys = match name {
        [write, stdin] if write == "write" && stdin == "stdin" => call.args()?.get("chars").unwrap_or(&Json::Null),
        _ if SHELL_TOOLS.has_any(name) => call.args()?.get("keystrokes")?,
        _ => return None,
    };
    let typed = shell::parse(keys.as_str().unwrap_or_default().trim_matches(char::is_control));
    let typed: Vec<_> = typed.into_iter().map(|command| Command { decides_exit: false, ..command }).collect();
    Some(if typed.is_empty() { vec![Command::looking()] } else { typed })
}

/// The SQL or GraphQL that a call sends.
pub(super) fn statement(call: &Call) -> Option<sql::Statement> {
    let args = call.args()?;
    if let Some(text) = args.get("sql").and_then(Json::as_str) {
        return sql::read(text);
    }
    let text = args.get("query").or(args.get("statement")).unwrap_or(args).as_str()?;
    let name = words(&call.tool);
    // A search tool's `query` is prose, which may well begin with "delete".
    let is_sql_tool = SQL_TOOLS.has_any(&name) && !name.iter().any(|word| word == "search");
    sql::read_graphql(text).or_else(|| if is_sql_tool { sql::read(text) } else { None })
}
