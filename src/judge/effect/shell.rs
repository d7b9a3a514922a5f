//! Cuts a shell script into its commands.

use std::iter::Peekable;
use std::str::Chars;

use super::program::{self, Job};

/// How deep `sh -c` and `$(…)` are followed. A command below that counts as unknown.
const MOST_NESTING: usize = 4;

/// One program in a script, with its arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Command {
    /// The program and its arguments, less any wrapper such as `sudo` or `uv run`.
    pub words: Vec<String>,
    pub job: Job,
    /// Whether the script can exit with 0 only if this command did. A pipe, a `;` or a `||` after it hides its code.
    pub decides_exit: bool,
}

impl Command {
    /// Stands for a call that runs no program, and only shows what others have printed.
    pub(super) fn looking() -> Self {
        Self { words: Vec::new(), job: Job::Look, decides_exit: false }
    }
}

/// The commands of `script`, in order.
pub(super) fn parse(script: &str) -> Vec<Command> {
    parse_within(script, 0)
}

fn parse_within(script: &str, depth: usize) -> Vec<Command> {
    if depth > MOST_NESTING {
        return vec![Command { words: Vec::new(), job: Job::Other, decides_exit: false }];
    }
    let mut parser = Parser::new(script, depth);
    parser.run();
    parser.commands
}

/// What the next word is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Argument,
    OutputFile,
    InputFile,
    HeredocEnd,
}

/// Reads a script letter by letter. It knows enough of the shell to find the programs and the files that they write.
struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    depth: usize,
    /// The finished commands.
    commands: Vec<Command>,
    /// The finished words of the current command, and the word that is being read.
    words: Vec<String>,
    word: Option<String>,
    role: Role,
    output_files: Vec<String>,
    /// The words that will end the here-documents which begin on the next line.
    heredoc_ends: Vec<String>,
    /// Whether the operator before the current command hides the exit codes of those before it.
    hides_earlier: bool,
}

impl<'a> Parser<'a> {
    fn new(script: &'a str, depth: usize) -> Self {
        Self {
            rest: script.chars().peekable(),
            depth,
            commands: Vec::new(),
            words: Vec::new(),
            word: None,
            role: Role::Argument,
            output_files: Vec::new(),
            heredoc_ends: Vec::new(),
            hides_earlier: false,
        }
    }

    fn run(&mut self) {
        while let Some(letter) = self.rest.next() {
            match letter {
                '\\' => self.escaped(),
                '\'' | '"' => self.quoted(letter),
                '$' if self.rest.next_if_eq(&'(').is_some() => self.substitution(),
                '#' if self.word.is_none() => while self.rest.next_if(|&next| next != '\n').is_some() {},
                '>' | '<' => self.redirection(letter),
                '&' if self.rest.peek() == Some(&'>') => self.end_word(),
                '&' if self.rest.next_if_eq(&'&').is_some() => self.end_command(),
                '(' | ')' => self.end_command(),
                '|' | ';' | '&' | '\n' => {
                    self.end_command();
                    self.hides_earlier = true;
                    if letter == '\n' {
                        self.skip_heredocs();
                    }
                }
                _ if letter.is_whitespace() => self.end_word(),
                _ => self.word.get_or_insert_default().push(letter),
            }
        }
        self.end_command();
    }

    fn escaped(&mut self) {
        if let Some(letter) = self.rest.next()
            && letter != '\n'
        {
            self.word.get_or_insert_default().push(letter);
        }
    }

    fn quoted(&mut self, quote: char) {
        self.word.get_or_insert_default();
        while let Some(letter) = self.rest.next() {
            match letter {
                _ if letter == quote => return,
                '\\' if quote == '"' => self.escaped(),
                '$' if quote == '"' && self.rest.next_if_eq(&'(').is_some() => self.substitution(),
                _ => self.word.get_or_insert_default().push(letter),
            }
        }
    }

    /// Reads the rest of a `$(…)`, whose commands run too.
    fn substitution(&mut self) {
        let mut inner = String::new();
        let mut open = 1;
        for letter in self.rest.by_ref() {
            open += i32::from(letter == '(') - i32::from(letter == ')');
            if open == 0 {
                break;
            }
            inner.push(letter);
        }
        self.word.get_or_insert_default();
        let is_arithmetic = inner.starts_with('(');
        if !is_arithmetic {
            let commands = parse_within(&inner, self.depth + 1);
            self.commands.extend(commands.into_iter().map(|command| Command { decides_exit: false, ..command }));
        }
    }

    fn redirection(&mut self, arrow: char) {
        let is_descriptor = |word: &mut String| matches!(&**word, "1" | "2");
        self.word.take_if(is_descriptor);
        self.end_word();
        let mut arrows = 1;
        while self.rest.next_if_eq(&arrow).is_some() {
            arrows += 1;
        }
        let joins_streams = self.rest.next_if_eq(&'&').is_some();
        self.role = match (arrow, arrows) {
            ('>', _) if !joins_streams => Role::OutputFile,
            ('<', 2) => Role::HeredocEnd,
            _ => Role::InputFile,
        };
    }

    fn skip_heredocs(&mut self) {
        for end in std::mem::take(&mut self.heredoc_ends) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|&letter| letter != '\n').collect();
                if line.trim() == end.trim_start_matches('-') {
                    break;
                }
            }
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match std::mem::replace(&mut self.role, Role::Argument) {
            Role::Argument => self.words.push(word),
            Role::OutputFile if !word.starts_with("/dev/") => self.output_files.push(word),
            Role::HeredocEnd => self.heredoc_ends.push(word),
            Role::OutputFile | Role::InputFile => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let words = std::mem::take(&mut self.words);
        let words = program::unwrapped(&words);
        let output_files = std::mem::take(&mut self.output_files);
        if words.is_empty() && output_files.is_empty() {
            return;
        }
        if std::mem::take(&mut self.hides_earlier) {
            for earlier in self.commands.iter_mut().rev().take(64) {
                earlier.decides_exit = false;
            }
        }
        if let Some(script) = program::inner_script(words) {
            self.commands.extend(parse_within(script, self.depth + 1));
            return;
        }
        let job = match program::job_of(words) {
            Job::Look if !output_files.is_empty() => Job::Edit(output_files),
            job => job,
        };
        self.commands.push(Command { words: words.to_vec(), job, decides_exit: true });
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Check, Effect};
    use super::*;

    fn effect(script: &str) -> Option<Effect> {
        parse(script).iter().map(|command| command.job.effect()).max()
    }

    #[test]
    fn a_script_writes_if_any_of_its_commands_does() {
        for script in [
            "ls -la && cat a.txt | grep 'rm -rf; x' 2>/dev/null",
            "cd /repo; git -C sub log --oneline | head -5 # then > nothing",
            "sed -n '1,5p' a.py",
            "find . -name '*.py' | xargs wc -l",
            "curl -s https://example.com/status",
            "bash -lc 'git status'",
        ] {
            assert_eq!(effect(script), Some(Effect::Read), "{script}");
        }
        for script in [
            "ls; rm -rf build",
            "echo hi > a.txt",
            "echo \"$(rm a)\"",
            "cat <<'EOF' >a.py\nls\nEOF",
            "sed -i s/a/b/ a.py",
            "find . -name '*.pyc' -delete",
            "ls | xargs rm",
            "curl -d x=1 https://example.com",
            "git branch -D old",
            "./deploy.sh",
            "sort -o a a",
            "black .",
            "ruff check --fix .",
            "npx prettier --write .",
            "cargo fmt",
        ] {
            assert_eq!(effect(script), Some(Effect::Write), "{script}");
        }
        for script in
            ["black --check .", "ruff check --output-format json", "cargo fmt --check", "npm run format:check"]
        {
            assert_eq!(effect(script), Some(Effect::Check), "{script}");
        }
    }

    #[test]
    fn a_test_run_is_known_behind_wrappers_and_pipes() {
        for (script, decides_exit) in [
            ("cd app && CI=1 timeout 60 uv run python -m pytest -q 2>&1", true),
            ("cargo +nightly test --workspace | tail -5", false),
            ("npm run test:unit || true", false),
            ("./mvnw -q verify && echo ok", true),
            ("go test ./...; echo done", false),
        ] {
            let commands = parse(script);
            let tests = commands.iter().find(|command| command.job == Job::Check(Check::Tests));
            assert_eq!(tests.map(|command| command.decides_exit), Some(decides_exit), "{script}");
        }
    }
}
