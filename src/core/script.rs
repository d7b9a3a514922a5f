//! The scripts through which some of Codex's models call their tools.
//!
//! Such a model has one tool, `exec`, whose argument is JavaScript like `text(await tools.exec_command({cmd: "ls"}))`.
//! The script is never run here. It is only searched for the calls that are written out in it.

use std::iter::Peekable;
use std::str::Chars;

use crate::json::Json;
use crate::record::Outcome;

/// The name of the tool that runs a script.
pub const TOOL: &str = "exec";

/// A call that a script has in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScriptCall {
    /// This line is given to a shell.
    Command(String),
    /// This patch is applied.
    Patch(String),
    /// The tool with this name is called, with arguments that are not read.
    Other(String),
}

/// What a script gave the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptOutput {
    /// How the script itself ended. It completes whatever the commands in it exit with.
    pub outcome: Outcome,
    /// Whether the script printed the result of a call that failed.
    pub has_failed_call: bool,
    /// Whether the script, or a command that it began, has not ended yet.
    pub is_running: bool,
    /// Whether the script printed the exit code of a command.
    pub has_exit_code: bool,
    /// What the script printed, with the output of commands taken out of their JSON.
    pub text: String,
}

#[derive(PartialEq, Eq)]
enum Token {
    Word(String),
    Text(String),
    /// Any other character. A string that is built at run time is a backtick.
    Mark(char),
}

/// The calls in a script, in the order of its text, or `None` if a call of `tool` with `args` runs no script.
pub fn calls(tool: &str, args: &Json) -> Option<Vec<ScriptCall>> {
    // Converters that need an object put the script under `input`.
    let source = args.get("input").unwrap_or(args).as_str().filter(|_| tool == TOOL)?;
    if !["tools.", "tools[", "ALL_TOOLS", "text("].iter().any(|sign| source.contains(sign)) {
        return None;
    }
    let tokens = tokens(source);
    let mut calls = Vec::new();
    for start in 0..tokens.len() {
        match &tokens[start..] {
            [Token::Word(tools), Token::Mark('.'), Token::Word(name), Token::Mark('('), rest @ ..]
                if tools == "tools" =>
            {
                let known = match name.as_str() {
                    "exec_command" | "shell_command" => command(rest, &tokens[..start]).map(ScriptCall::Command),
                    "apply_patch" => value(rest, &tokens[..start]).map(ScriptCall::Patch),
                    _ => None,
                };
                calls.push(known.unwrap_or_else(|| ScriptCall::Other(name.clone())));
            }
            [Token::Word(tools), Token::Mark('['), ..] if tools == "tools" => {
                calls.push(ScriptCall::Other(String::new()))
            }
            _ => {}
        }
    }
    // Another program's `exec` may take a shell command that only happens to have one of the signs.
    let is_script = !calls.is_empty()
        || source.contains("ALL_TOOLS")
        || source.contains("text(") && source.ends_with([')', ';', '\n']);
    if is_script { Some(calls) } else { None }
}

impl ScriptOutput {
    /// Reads `output`, if it is that of a script.
    pub fn read(output: &str) -> Option<Self> {
        let status = output.strip_prefix("Script ")?.split_whitespace().next()?;
        let (_, printed) = output.split_once("\nOutput:")?;
        let outcome = match status {
            "completed" | "running" => Outcome::Ok,
            "terminated" => Outcome::Cancelled,
            _ => Outcome::ToolError,
        };
        let mut read = Self {
            outcome,
            has_failed_call: false,
            is_running: status == "running",
            has_exit_code: false,
            text: String::new(),
        };
        for line in printed.trim_start().lines() {
            match Json::parse(line).filter(|_| line.starts_with(['{', '['])) {
                Some(Json::Array(results)) if results.iter().all(is_result) => {
                    for result in &results {
                        read.add_result(result);
                    }
                }
                Some(result) if is_result(&result) => read.add_result(&result),
                _ => read.text.extend([line, "\n"]),
            }
        }
        Some(read)
    }

    fn add_result(&mut self, result: &Json) {
        let exit_code = result.get("exit_code").map(Json::to_text).filter(|code| code != "null");
        self.has_failed_call |= exit_code.as_ref().is_some_and(|code| code != "0");
        self.has_failed_call |= result.get("isError") == Some(&Json::Bool(true));
        self.has_exit_code |= exit_code.is_some();
        self.is_running |= exit_code.is_none() && result.get("session_id").is_some();
        self.text.extend([&result.get("output").unwrap_or(result).to_text(), "\n"]);
    }
}

/// Whether a script printed the whole result of a command or of an MCP tool.
fn is_result(printed: &Json) -> bool {
    let has = |key| printed.get(key).is_some();
    has("output") && (has("exit_code") || has("session_id")) || has("content") && has("isError")
}

/// The command in the object that `arguments` begins with. `earlier` is the script before the call.
fn command(arguments: &[Token], earlier: &[Token]) -> Option<String> {
    let end = arguments.iter().position(|token| matches!(token, Token::Mark('}' | ')')))?;
    (1..end).find_map(|index| match &arguments[index..] {
        [Token::Word(key) | Token::Text(key), rest @ ..] if key == "cmd" || key == "command" => match rest {
            [Token::Mark(':'), rest @ ..] => value(rest, earlier),
            _ if matches!(arguments[index - 1], Token::Mark('{' | ',')) => value(&arguments[index..], earlier),
            _ => None,
        },
        _ => None,
    })
}

/// The string that `tokens` begins with, either written out or as a constant that `earlier` defines.
fn value(tokens: &[Token], earlier: &[Token]) -> Option<String> {
    match tokens {
        [Token::Text(text), Token::Mark(',' | '}' | ')'), ..] => Some(text.clone()),
        [name @ Token::Word(_), Token::Mark(',' | '}' | ')'), ..] => {
            let defined = earlier.windows(2).rposition(|pair| pair[0] == *name && pair[1] == Token::Mark('='))?;
            match &earlier[defined + 2..] {
                [Token::Text(text), Token::Mark(';') | Token::Word(_), ..] => Some(text.clone()),
                _ => None,
            }
        }
        _ => None,
    }
}

fn tokens(source: &str) -> Vec<Token> {
    let is_in_word = |letter: &char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let mut tokens = Vec::new();
    let mut rest = source.chars().peekable();
    while let Some(letter) = rest.next() {
        match letter {
            '"' | '\'' | '`' => tokens.push(string(letter, &mut rest)),
            '/' if rest.peek() == Some(&'/') => while rest.next_if(|&next| next != '\n').is_some() {},
            _ if letter.is_whitespace() => {}
            _ if is_in_word(&letter) => {
                let others = std::iter::from_fn(|| rest.next_if(is_in_word));
                tokens.push(Token::Word(std::iter::once(letter).chain(others).collect()));
            }
            _ => tokens.push(Token::Mark(letter)),
        }
    }
    tokens
}

/// The rest of a string that `quote` has opened.
fn string(quote: char, rest: &mut Peekable<Chars<'_>>) -> Token {
    let mut text = String::new();
    let mut is_fixed = true;
    while let Some(letter) = rest.next() {
        match letter {
            _ if letter == quote && is_fixed => return Token::Text(text),
            // A quote that its line does not close was part of something else, such as a pattern.
            _ if letter == quote || letter == '\n' && quote != '`' => break,
            '$' if quote == '`' && rest.peek() == Some(&'{') => is_fixed = false,
            '\\' => match rest.next() {
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some('r') => text.push('\r'),
                Some('u') => {
                    let digits: String = rest.by_ref().take(4).collect();
                    let code = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
                    is_fixed &= code.is_some();
                    text.extend(code);
                }
                other => text.extend(other),
            },
            _ => text.push(letter),
        }
    }
    Token::Mark('`')
}

#[cfg(test)]
mod tests {
    use super::ScriptCall::{Command, Other, Patch};
    use super::*;

    #[test]
    fn calls_are_found_however_their_strings_are_written() {
        let ls = || Command("ls 'a'\n".into());
        let unread = || Other("exec_command".into());
        for (source, expected) in [
            (r#"text(await tools.exec_command({"cmd": "ls 'a'\n"}))"#, vec![ls()]),
            (r"const r = await tools.exec_command({workdir: '/', cmd: 'l\u0073 \'a\'\n'});", vec![ls()]),
            ("// it's tools.x()\nconst cmd = `ls 'a'\n`; await tools.exec_command({cmd})", vec![ls()]),
            (r#"const p = "tools.x()"; await tools.apply_patch(p)"#, vec![Patch("tools.x()".into())]),
            ("await tools.exec_command({cmd: `ls ${folder}`})", vec![unread()]),
            ("await tools.exec_command({cmd: 'ls ' + folder})", vec![unread()]),
            ("for (const cmd of all) await tools.exec_command({cmd})", vec![unread()]),
            ("await tools.pay({cmd: 'ls'}); await tools[name]()", vec![Other("pay".into()), Other(String::new())]),
            ("text(1 + 1)", vec![]),
        ] {
            assert_eq!(calls(TOOL, &source.into()), Some(expected), "{source}");
        }
    }

    #[test]
    fn a_shell_command_is_no_script() {
        for command in ["rm -rf build", "python tools.py"] {
            assert_eq!(calls(TOOL, &command.into()), None);
        }
    }

    #[test]
    fn the_results_that_a_script_printed_are_read() {
        let read = |status, printed| ScriptOutput::read(&format!("Script {status}\nWall time 1\nOutput:\n\n{printed}"));
        let red = read("completed", r#"{"exit_code":3,"output":"a\nb"}"#).unwrap();
        assert_eq!((red.has_failed_call, &*red.text), (true, "a\nb\n"));
        assert!(!read("completed", r#"[{"exit_code":0,"output":""}]"#).unwrap().has_failed_call);
        assert_eq!(read("failed", "Script error").unwrap().outcome, Outcome::ToolError);
        assert!(read("completed", r#"{"session_id":7,"output":""}"#).unwrap().is_running);
        assert_eq!(ScriptOutput::read("Script tags are escaped"), None);
    }
}
