//! Says what a command does, by a list of common programs and their options.

use super::Effect;
use crate::english::{WordList, words};

/// Programs that only print, and words of the shell that run nothing.
static LOOKERS: WordList = WordList::new(
    "ls cat head tail grep egrep fgrep rg ag fd wc echo printf pwd cd pushd popd which whereis type file stat du df \
    tree less more sort uniq cut tr awk jq diff cmp comm basename dirname realpath readlink date whoami id uname \
    hostname printenv ps pgrep lsof netstat ss free uptime test [ [[ true false sleep wait nl od xxd hexdump strings \
    column tac rev seq md5sum sha256sum shasum man export set unset source . exit read for done fi esac } dig \
    nslookup ping journalctl dir bat",
);
/// Programs and keywords that run the command that follows them.
static WRAPPERS: WordList =
    WordList::new("sudo env time timeout nice nohup exec xargs npx bunx uvx pnpx if then else elif do while ! {");
/// Programs whose `run` or `exec` runs the command that follows.
static ENVIRONMENTS: WordList = WordList::new("uv poetry pipenv pdm hatch rye pixi conda bundle");
static EDITORS: WordList = WordList::new("cp mv rm touch patch apply_patch tee ln truncate");
static TEST_RUNNERS: WordList = WordList::new(
    "pytest py.test unittest nose2 tox nox jest vitest mocha ava karma rspec phpunit pest ctest bats prove gotestsum",
);
static COMPILERS: WordList = WordList::new("tsc tsgo gcc g++ cc clang clang++ javac rustc ninja webpack py_compile");
static LINTERS: WordList = WordList::new(
    "ruff mypy pyright ty flake8 pylint eslint biome prettier black isort rubocop golangci-lint shellcheck \
    pre-commit gofmt rustfmt",
);
/// Programs whose subcommand or target says what they do.
static TASK_RUNNERS: WordList = WordList::new(
    "cargo go npm pnpm yarn bun deno make just task mix mvn mvnw gradle gradlew dotnet swift sbt rake rails bazel \
    composer flutter dart zig stack cabal playwright cypress cmake vite next manage.py",
);
/// Clients of other systems, which may do anything unless their subcommand is one that only looks.
static CLIENTS: WordList = WordList::new("git gh kubectl docker helm terraform aws gcloud az systemctl pip brew");
static LOOKING_SUBCOMMANDS: WordList = WordList::new(
    "status log logs diff show blame grep ls list view get describe inspect ps images top history version info plan \
    search help rev reflog shortlog fetch outdated tree checks validate",
);

/// What a command is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Job {
    /// It only reads or prints.
    Look,
    Check(Check),
    Commit,
    Push,
    /// It changes these files.
    Edit(Vec<String>),
    /// It may do anything.
    Other,
}

/// A way of finding out whether code is sound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    Tests,
    Build,
    /// A linter, a type checker, or a formatter that only reports.
    Lint,
    /// A linter or a formatter that rewrites files. That does not outdate an earlier run of the tests.
    Fix,
}

impl Job {
    pub(crate) fn effect(&self) -> Effect {
        match self {
            Self::Look => Effect::Read,
            Self::Check(Check::Fix) => Effect::Write,
            Self::Check(_) => Effect::Check,
            Self::Commit | Self::Push | Self::Edit(_) | Self::Other => Effect::Write,
        }
    }
}

/// Whether a tool of this name is the program itself, whose arguments are its command line.
pub(super) fn takes_subcommands(name: &str) -> bool {
    CLIENTS.has(name)
}

/// `command` without wrappers such as `sudo`, `CI=1` and `uv run`.
pub(super) fn unwrapped(mut command: &[String]) -> &[String] {
    loop {
        let skipped = match command {
            [first, ..] if first.contains('=') && !first.starts_with('-') => 1,
            [first, ..] if WRAPPERS.has(first) => 1,
            [first, second, ..] if ENVIRONMENTS.has(first) && (second == "run" || second == "exec") => 2,
            [first, second, ..] if TASK_RUNNERS.has(first) && (second == "exec" || second == "dlx") => 2,
            [first, second, ..] if is_python(first) && second == "-m" => 2,
            [first, second, ..] if is_python(first) && second.ends_with("manage.py") => 1,
            _ => return command,
        };
        command = &command[skipped..];
        // A wrapper's own options, and a time limit, stand before the command.
        while let [option, rest @ ..] = command
            && option.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        {
            let takes_value = matches!(&**option, "--with" | "--extra" | "--group" | "--project" | "--python" | "-u");
            command = if takes_value { rest.get(1..).unwrap_or_default() } else { rest };
        }
    }
}

/// The script of a command such as `bash -lc SCRIPT`.
pub(super) fn inner_script(command: &[String]) -> Option<&str> {
    match command {
        [shell, flags, script, ..] if matches!(file_name(shell), "sh" | "bash" | "zsh") && flags.ends_with('c') => {
            Some(script)
        }
        _ => None,
    }
}

/// What `command`, which has been [`unwrapped`], is for.
pub(super) fn job_of(command: &[String]) -> Job {
    let Some((program, args)) = command.split_first() else { return Job::Look };
    let has_flag = |flags: &[&str]| args.iter().any(|arg| flags.iter().any(|flag| arg.starts_with(flag)));
    let operands = || args.iter().filter(|arg| !arg.starts_with('-') && !arg.is_empty()).cloned();
    match file_name(program) {
        _ if has_flag(&["--version", "--help", "--collect-only", "--dry-run"]) => Job::Look,
        "git" => git_job(args),
        "sed" | "perl" if has_flag(&["-i", "-pi", "--in-place"]) => Job::Edit(operands().skip(1).collect()),
        "sed" => Job::Look,
        "sort" if has_flag(&["-o", "--output"]) => Job::Edit(operands().collect()),
        "awk" if args.iter().any(|arg| arg == "inplace") => Job::Edit(operands().skip(2).collect()),
        "find" => match args.iter().position(|arg| arg.starts_with("-exec")) {
            Some(exec) if LOOKERS.has_any(args.get(exec + 1)) => Job::Look,
            None if !has_flag(&["-delete"]) => Job::Look,
            _ => Job::Other,
        },
        "curl" if has_flag(&["-d", "--data", "--json", "-F", "--form", "-T", "-X", "--request", "-o", "-O"]) => {
            Job::Other
        }
        "curl" => Job::Look,
        "node" if has_flag(&["--test"]) => Job::Check(Check::Tests),
        "psql" | "sqlite3" | "mysql" => {
            let statements: Vec<_> = args.iter().filter_map(|arg| super::sql::read(arg)).collect();
            let only_reads = !statements.is_empty() && statements.iter().all(|statement| !statement.writes);
            if only_reads { Job::Look } else { Job::Other }
        }
        name if LOOKERS.has(name) && !program.starts_with("./") => Job::Look,
        name if EDITORS.has(name) => Job::Edit(operands().collect()),
        name if TEST_RUNNERS.has(name) => Job::Check(Check::Tests),
        name if COMPILERS.has(name) => Job::Check(Check::Build),
        name if LINTERS.has(name) => lint_job(name, args),
        name if TASK_RUNNERS.has(name) => match task_job(name, &operands().collect::<Vec<_>>()) {
            Job::Check(Check::Lint) => lint_job(name, args),
            job => job,
        },
        name if CLIENTS.has(name) => {
            let verbs = operands().take(2).filter_map(|operand| words(&operand).into_iter().next());
            if LOOKING_SUBCOMMANDS.has_any(verbs) { Job::Look } else { Job::Other }
        }
        name if is_python(name) || matches!(name, "node" | "sh" | "bash" | "ruby") => {
            script_job(&operands().next().unwrap_or_default())
        }
        _ => script_job(program),
    }
}

/// A formatter rewrites files unless it is told to check them, and a linter only if it is told to.
fn lint_job(program: &str, args: &[String]) -> Job {
    let has_word = |wanted: &[&str]| args.iter().flat_map(|arg| words(arg)).any(|word| wanted.contains(&&*word));
    let has_flag = |flags: &[&str]| args.iter().any(|arg| flags.contains(&&**arg));
    let is_task =
        |arg: &String| !arg.contains(['/', '.']) && words(arg).iter().any(|word| matches!(&**word, "fmt" | "format"));
    let formats = matches!(program, "black" | "isort" | "rustfmt")
        || args.iter().take(2).any(|arg| !arg.starts_with('-') && is_task(arg));
    let is_told_to = has_flag(&["--fix", "--write", "--apply", "--autocorrect", "lint:fix"])
        || program == "rubocop" && has_flag(&["-a", "-A"])
        || matches!(program, "gofmt" | "prettier") && has_flag(&["-w"]);
    let rewrites = is_told_to || formats && !has_word(&["check", "diff", "verify"]);
    Job::Check(if rewrites { Check::Fix } else { Check::Lint })
}

fn git_job(mut args: &[String]) -> Job {
    while let [option, rest @ ..] = args
        && option.starts_with('-')
    {
        args = if option == "-C" || option == "-c" { rest.get(1..).unwrap_or_default() } else { rest };
    }
    let Some((subcommand, rest)) = args.split_first() else { return Job::Look };
    let only_lists = rest.iter().all(|arg| arg.starts_with('-')) || LOOKING_SUBCOMMANDS.has_any(rest.first());
    match &**subcommand {
        "commit" => Job::Commit,
        "push" => Job::Push,
        "apply" => Job::Edit(Vec::new()),
        "branch" | "tag" | "remote" | "worktree" if only_lists => Job::Look,
        "stash" if LOOKING_SUBCOMMANDS.has_any(rest.first()) => Job::Look,
        _ if LOOKING_SUBCOMMANDS.has_any(words(subcommand).first()) => Job::Look,
        _ => Job::Other,
    }
}

/// What a command such as `npm run build` or `cargo test` is for, by its first few operands.
fn task_job(runner: &str, operands: &[String]) -> Job {
    let is_maven = runner.starts_with("mvn");
    let mut job = if runner == "make" && operands.is_empty() { Job::Check(Check::Build) } else { Job::Other };
    for target in operands.iter().take(3).filter_map(|operand| words(operand).into_iter().next()) {
        match &*target {
            "test" | "tests" | "t" | "nextest" | "spec" | "e2e" | "coverage" => return Job::Check(Check::Tests),
            "verify" | "package" | "install" if is_maven => return Job::Check(Check::Tests),
            "install" | "add" | "remove" | "publish" | "deploy" => return Job::Other,
            name if TEST_RUNNERS.has(name) => return Job::Check(Check::Tests),
            "build" | "compile" | "assemble" => job = Job::Check(Check::Build),
            "check" | "lint" | "clippy" | "vet" | "typecheck" | "fmt" | "format" | "credo" | "dialyzer" => {
                job = Job::Check(Check::Lint);
            }
            name if job == Job::Other && LOOKING_SUBCOMMANDS.has(name) && name != "get" => return Job::Look,
            _ => {}
        }
    }
    job
}

/// A project's own script runs its tests if it is named for that, as `run_tests.sh` is.
fn script_job(path: &str) -> Job {
    let name = words(file_name(path));
    let is_test = name.len() <= 4 && name.iter().any(|word| word == "test" || word == "tests" || word == "runtests");
    if is_test && !path.contains(' ') { Job::Check(Check::Tests) } else { Job::Other }
}

fn is_python(program: &str) -> bool {
    file_name(program).starts_with("python")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
