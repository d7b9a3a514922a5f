//! The driver of `seamline watch`: runs the user's own command, the first time in their terminal and then out of sight.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use seamline_catalog::document;
use seamline_core::json::Json;
use seamline_core::record::Ending;
use seamline_evidence::log::SourceName;
use seamline_platform::shell::{Ended, Input, MAX_OUTPUT, MAX_PIPED, Output, PipedInput, Program};
use seamline_recorder::Handover;

use super::Error;
use super::driver::{read_printed, url_variable};
use super::player::LONGEST_EPISODE;
use crate::redirect::Redirects;
use crate::shell::last_lines;
use crate::{Conclusion, Console, EpisodeCoordinator, Reply, Ticket};

/// Unless a limit is given, a later episode may take this many times as long as the first, and a minute more.
const SLOWDOWN: u32 = 5;
const ALLOWANCE: Duration = Duration::from_secs(60);
/// How long a pipe may be silent before a scenario's task is sent in its place. In CI, one is often left open.
const PIPE_PATIENCE: Duration = Duration::from_secs(2);
/// The most piped input that a suggested command spells out.
const LONGEST_QUOTED_INPUT: usize = 300;

/// A command that is watched.
pub struct WatchedCommand {
    name: OsString,
    args: Vec<OsString>,
    pub(crate) redirects: Redirects,
    /// The relays and observers that were added for it, and that no mesh file has.
    pub(crate) added_sources: Vec<SourceName>,
    /// The limit that the user has set on each episode.
    pub(crate) timeout: Option<Duration>,
    /// Whether a scenario's task is recorded before it is sent. A mesh's agent may talk to no model that would show it.
    pub(crate) records_task: bool,
    /// Whether standard output is copied even from a terminal, as a sweep's failure may lie in what was printed.
    pub(crate) needs_output: bool,
    /// `None` if standard input is a terminal.
    piped: Option<PipedInput>,
    /// Whether the pipe brings anything, once a scenario with a task has made that matter.
    has_piped_input: Cell<Option<bool>>,
    /// How long the first episode took, once it is over.
    first_took: Cell<Option<Duration>>,
    is_in_front: Arc<AtomicBool>,
}

impl WatchedCommand {
    pub(crate) fn new(name: OsString, args: Vec<OsString>, redirects: Redirects) -> io::Result<Self> {
        Ok(Self {
            name,
            args,
            redirects,
            added_sources: Vec::new(),
            timeout: None,
            records_task: false,
            needs_output: false,
            piped: if io::stdin().is_terminal() { None } else { Some(PipedInput::start()?) },
            has_piped_input: Cell::new(None),
            first_took: Cell::new(None),
            is_in_front: Arc::default(),
        })
    }

    /// A flag that is set while the first episode is played. Signals are then the command's, to make of what it will.
    pub fn front_flag(&self) -> Arc<AtomicBool> {
        self.is_in_front.clone()
    }

    /// Whether the first episode, whose output is shown, is still to come.
    pub fn is_yet_to_run(&self) -> bool {
        self.first_took.get().is_none()
    }

    /// What was piped to the command, if that is text.
    pub(crate) fn piped_text(&self) -> Option<String> {
        match &self.piped {
            Some(piped) => String::from_utf8(piped.so_far()?).ok(),
            None => Some(String::new()),
        }
    }

    /// `line`, with what was piped to the command piped to it too.
    pub(crate) fn input_for(&self, line: &str) -> String {
        let text = self.piped_text().filter(|text| text.len() <= LONGEST_QUOTED_INPUT);
        let Some(text) = text.filter(|text| !text.contains(|c: char| c.is_control() && c != '\n')) else {
            let file = seamline_platform::path_of(std::io::stdin());
            let file = file.and_then(|path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()));
            return format!("{line} < {}", file.as_deref().unwrap_or("THE_SAME_INPUT"));
        };
        if text.is_empty() {
            return line.to_owned();
        }
        let lines = shlex::try_join(text.lines()).unwrap_or_default();
        format!("printf '%s\\n' {lines} | {line}")
    }

    /// How long the command may run. The first time, a person may be working with it.
    pub(super) fn limit(&self) -> Duration {
        let by_first = self.first_took.get().map(|took| Duration::from_secs(took.as_secs()) * SLOWDOWN + ALLOWANCE);
        self.timeout.or(by_first).unwrap_or(LONGEST_EPISODE)
    }

    /// How long one request to the model may take. `None` if the command's waits are not to be cut short, as in the
    /// first episode and under a limit of the user's.
    pub(super) fn allowance_for_a_request(&self) -> Option<Duration> {
        self.first_took.get().filter(|_| self.timeout.is_none()).map(|took| took * 2)
    }

    /// Plays the episode of `ticket`. `inputs` are the scenario's, and there may be none.
    pub(super) async fn play(
        &self,
        coordinator: &EpisodeCoordinator,
        ticket: &Ticket,
        inputs: Vec<Json>,
    ) -> Result<Conclusion, Error> {
        let began = Instant::now();
        self.is_in_front.store(self.is_yet_to_run(), Ordering::Relaxed);
        let conclusion = if inputs.len() > 1 {
            self.converse(coordinator, ticket, inputs).await
        } else {
            self.run_once(coordinator, ticket, inputs.into_iter().next()).await
        };
        if self.is_in_front.swap(false, Ordering::Relaxed) {
            self.first_took.set(Some(began.elapsed()));
        }
        conclusion
    }

    async fn run_once(
        &self,
        coordinator: &EpisodeCoordinator,
        ticket: &Ticket,
        task: Option<Json>,
    ) -> Result<Conclusion, Error> {
        let mut task = if task.is_some() && !self.has_piped_input().await { task } else { None };
        let input = match (&task, &self.piped) {
            (Some(task), _) => Input::Text(task.to_text() + "\n"),
            (_, Some(piped)) if piped.so_far().is_none() => {
                let most = MAX_PIPED >> 20;
                let remedy = "have the command read it from a file";
                return Err(Error::Plan(format!("more than {most} MiB of input cannot be given again; {remedy}")));
            }
            (_, Some(piped)) => Input::Piped(piped),
            (_, None) if self.is_yet_to_run() => Input::Inherited,
            (_, None) => Input::Text(String::new()),
        };
        if let Some(task) = task.take_if(|_| self.records_task) {
            coordinator.input(&ticket.id, task).await?;
        }
        let keeps_terminal = io::stdout().is_terminal() && !self.needs_output;
        let Some(ended) = self.run(ticket, input, keeps_terminal).await? else { return Ok(self.overrun()) };

        let mut conclusion = conclusion_of(&ended);
        let has_reply = ended.status.success() && ended.output.len() < MAX_OUTPUT;
        let piped = self.piped_text().filter(|text| !text.trim().is_empty());
        conclusion.console = Some(Console {
            input: task.or(piped.map(|text| text.trim().into())),
            output: if has_reply { ended.output } else { String::new() },
            was_interrupted: ended.was_interrupted,
        });
        Ok(conclusion)
    }

    /// Runs the command once for each prompt of a conversation, as the `command` of a mesh file is run.
    async fn converse(
        &self,
        coordinator: &EpisodeCoordinator,
        ticket: &Ticket,
        prompts: Vec<Json>,
    ) -> Result<Conclusion, Error> {
        for (turn, prompt) in prompts.into_iter().enumerate() {
            if turn > 0 {
                coordinator.checkpoint(&ticket.id).await?;
            }
            let input = Input::Text(prompt.to_text() + "\n");
            coordinator.input(&ticket.id, prompt).await?;
            let Some(ended) = self.run(ticket, input, false).await? else { return Ok(self.overrun()) };
            if ended.was_interrupted {
                return Ok(Conclusion::abandoned("the run was interrupted"));
            }
            if !ended.status.success() {
                return Ok(conclusion_of(&ended));
            }
            let reply = Reply { content: read_printed(&ended.output), intent: None, route: None, trace: None };
            coordinator.output(&ticket.id, reply).await?;
        }
        Ok(Conclusion { console: Some(Console::default()), ..Conclusion::default() })
    }

    /// Runs the command, and returns `None` if it ran out of time.
    async fn run(&self, ticket: &Ticket, input: Input<'_>, keeps_terminal: bool) -> Result<Option<Ended>, Error> {
        let output = match (self.is_yet_to_run(), keeps_terminal) {
            (true, true) => Output::Inherited,
            (true, false) => Output::Copied,
            (false, _) => Output::Hidden,
        };
        let mut variables = self.redirects.variables(&ticket.urls);
        variables.extend(ticket.urls.iter().map(|(name, url)| (url_variable(name), url.clone())));
        variables.push(("SEAMLINE_EPISODE".into(), ticket.id.clone()));
        variables.push((Handover::VARIABLE.into(), Handover::to_this_run(Some(&ticket.id)).to_string()));
        variables.extend(ticket.token.clone().map(|token| ("SEAMLINE_TOKEN".into(), token)));
        let program = Program { name: &self.name, args: &self.args, variables, input, output };
        match tokio::time::timeout(self.limit(), program.run()).await {
            Ok(ended) => ended.map(Some).map_err(|error| self.cannot_run(&error)),
            Err(_) => Ok(None),
        }
    }

    async fn has_piped_input(&self) -> bool {
        let Some(piped) = &self.piped else { return false };
        if self.has_piped_input.get().is_none() {
            self.has_piped_input.set(Some(piped.has_any(PIPE_PATIENCE).await));
        }
        self.has_piped_input.get() == Some(true)
    }

    fn overrun(&self) -> Conclusion {
        let remedy = if self.timeout.is_none() { "; --timeout sets another limit" } else { "" };
        let error = format!("the command did not end within {}{remedy}", document::Duration(self.limit()));
        Conclusion { ending: Ending::Timeout, error: Some(error), console: Some(Console::default()) }
    }

    fn cannot_run(&self, error: &io::Error) -> Error {
        let name = self.name.to_string_lossy();
        // The rest of a whole line could hold a secret.
        let first_word = name.split([' ', '=']).next().unwrap_or_default();
        Error::Environment(match error.kind() {
            ErrorKind::NotFound if name.contains('=') => {
                format!("`{first_word}=…` is no command; set variables before `seamline watch`")
            }
            ErrorKind::NotFound if name.contains(' ') => {
                format!("the command `{first_word} …` was not found; leave out the quotes, or put `sh -c` before it")
            }
            ErrorKind::NotFound => format!("the command `{name}` was not found; check its name, and PATH"),
            _ => format!("the command `{name}` cannot be run: {error}; make it executable, or name its interpreter"),
        })
    }
}

/// How the agent's work ended. An interrupted command has not crashed, whatever its exit code.
fn conclusion_of(ended: &Ended) -> Conclusion {
    if ended.status.success() || ended.was_interrupted {
        return Conclusion::default();
    }
    let how = match ended.status.code() {
        Some(code) => format!("the command exited with {code}"),
        None => format!("the command was killed by {}", ended.status),
    };
    // A finding quotes only the start of an error, and a traceback has its cause at the end.
    let said = last_lines(ended.errors.trim());
    let error = match said.lines().rfind(|line| line.contains(char::is_alphanumeric)) {
        Some(line) => format!("{how}: {}", line.trim()),
        None => how,
    };
    Conclusion { ending: Ending::Error, error: Some(error), console: None }
}
