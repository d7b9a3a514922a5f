//! `seamline demo`: plays a built-in example twice, honest and then with defects, and explains what was found.

use std::fmt::{self, Display};
use std::fs;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::path::Path;

use anyhow::Context;
use seamline::Exit;
use seamline::output::{Output, save};
use seamline_core::fault::FaultKind;
use seamline_evidence::keys::random;
use seamline_evidence::settings::Settings;
use seamline_examples::System;
use seamline_judge::{Code, Finding, Level, Verdict};
use seamline_runner::campaign::{Faults, Plan};
use seamline_runs::analysis::Results;
use seamline_runs::archive::RunStore;
use seamline_runs::report::{BAD, Cell, FAINT, GOOD, Harmless, STRONG, SweepGrid};
use serde::Serialize;

use super::report::Options;
use super::run::{Limits, play};

const MESH: &str = "seamline.yaml";
const CATALOG: &str = "catalog.yaml";
const REPORT: &str = "report.html";
/// The column at which paragraphs wrap.
const WIDTH: usize = 96;
/// The ports for the example's servers. They are below those that Linux hands out by itself.
const PORTS: Range<u16> = 20_000..30_000;

/// See the whole loop on a built-in example. It needs no keys, network or Docker
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  seamline demo\n  seamline demo desk")]
pub(super) struct Args {
    /// The example
    #[arg(ignore_case = true, default_value = "claims")]
    system: System,
    #[command(flatten)]
    output: Output,
}

/// What the demo sets out to show. All that it says of results comes from the runs.
struct Script {
    /// What the example system is.
    setting: &'static str,
    /// The defects to switch on, as `--defect` takes them.
    defects: &'static str,
    /// What those defects make the agent do.
    flaws: &'static str,
    /// The scenario to sweep.
    scenario: &'static str,
    /// One for each defect.
    catches: &'static [Catch],
}

/// A fault on a tool that brings a defect out, and the code that the judge should then give.
struct Catch {
    fault: FaultKind,
    tool: &'static str,
    code: Code,
}

const CLAIMS: Script = Script {
    setting: "An agent settles insurance claims with MCP tools. Seamline relays its calls, watches its database, \
        and holds both against what it says.",
    defects: "blind-retry,false-letter",
    flaws: "It now retries without looking, and ignores a failed approval.",
    scenario: "pay-less-excess",
    catches: &[
        Catch { fault: FaultKind::LoseReply, tool: "pay_claim", code: Code::DuplicateEffect },
        Catch { fault: FaultKind::ToolError, tool: "approve_claim", code: Code::ClaimWithoutAction },
    ],
};

const DESK: Script = Script {
    setting: "Three agents serve an insurer's members, and hand work on over A2A. Seamline relays each handoff and \
        call, verifies their tokens, and watches the database.",
    defects: "failure-handed-on",
    flaws: "It now goes on to billing when the membership check fails.",
    scenario: "refund",
    catches: &[Catch { fault: FaultKind::AgentFailure, tool: "accounts", code: Code::FailureCascaded }],
};

/// The two runs. This is the JSON output, and its `Display` tells the story.
#[derive(Serialize)]
struct Demo {
    #[serde(skip)]
    script: &'static Script,
    folder: String,
    honest: Results,
    defective: Results,
}

impl Args {
    pub(super) fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let script = match self.system {
            System::Claims => &CLAIMS,
            System::Desk => &DESK,
        };
        let folder =
            enter_new_folder(self.system).context("cannot make the demo's folder here; run it where you may write")?;
        let store = RunStore::new(Path::new(""), settings);
        let run = |defects: &str, faults, scenarios| {
            let plan =
                Plan { catalog: CATALOG.into(), config: MESH.into(), repeats: 1, faults, scenarios, ..Plan::default() };
            play(&plan, None, &store, &Limits::default(), |config| {
                if let Some(agent) = &mut config.agent
                    && let Some(start) = &mut agent.start
                {
                    *start = format!("SEAMLINE_DEFECT={defects} {start}");
                }
            })
        };
        let honest = run("", Faults::All, Vec::new())?;
        let defective = run(script.defects, Faults::Sweep, vec![script.scenario.into()])?;
        save(REPORT.as_ref(), &Options::default().html(&store.find(&defective.run)?, None, settings)?)?;
        let demo = Demo { script, folder, honest, defective };
        self.output.show(&demo, &demo)?;
        Ok(Exit::passed_if(demo.honest.all_passed() && demo.catches().all(|(_, finding)| finding.is_some())))
    }
}

/// Puts the system's files in a new folder, makes that the working folder, and returns its name. An earlier demo's
/// folder is never reused, since the user may have edited it.
fn enter_new_folder(system: System) -> io::Result<String> {
    let mut folder = "seamline-demo".to_owned();
    let mut number = 1;
    while let Err(error) = fs::create_dir(&folder) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        folder = format!("seamline-demo-{number}");
    }
    std::env::set_current_dir(&folder)?;

    // Each port is held until all are chosen, so that no two are the same.
    let mut held = Vec::new();
    let mut mesh = system.mesh().to_owned();
    for part in system.parts() {
        let free = free_port()?;
        let variable = format!("${{{}_PORT:-{}}}", part.name.to_uppercase(), part.port);
        mesh = mesh.replace(&variable, &free.local_addr()?.port().to_string());
        held.push(free);
    }
    fs::write(MESH, mesh)?;
    fs::write(CATALOG, system.catalog())?;
    Ok(folder)
}

/// Binds the first free one of some random ports. Port 0 would not do: once the port is released, the kernel could hand
/// it to a relay or a connection before the agent binds it.
fn free_port() -> io::Result<TcpListener> {
    let random_port = || PORTS.start + u16::from_le_bytes(random()) % (PORTS.end - PORTS.start);
    let candidates: Vec<_> = (0..32).map(|_| SocketAddr::from((Ipv4Addr::LOCALHOST, random_port()))).collect();
    TcpListener::bind(candidates.as_slice())
}

impl Demo {
    /// Each code that should have been given, with its finding if it was.
    fn catches(&self) -> impl Iterator<Item = (Code, Option<&Finding>)> {
        self.script.catches.iter().map(|catch| (catch.code, self.finding_of(catch)))
    }

    fn finding_of(&self, catch: &Catch) -> Option<&Finding> {
        let mut findings = self.verdict_under(catch)?.findings();
        findings.find(|finding| finding.code == catch.code && finding.level == Level::Failed)
    }

    /// The verdict on the episode of the sweep that had the fault of `catch`.
    fn verdict_under(&self, catch: &Catch) -> Option<&Verdict> {
        let cell = self.defective.sweep.iter().find(|cell| cell.inject == catch.fault && cell.tool == catch.tool)?;
        self.defective.judgement.episodes.iter().find(|verdict| verdict.id == cell.episode)
    }
}

impl Display for Demo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { script: Script { setting, defects, flaws, scenario, catches }, folder, honest, defective } = self;
        paragraph(f, "", setting)?;

        let summary = &honest.judgement.summary;
        let tally = format!("{} of {} episodes passed", summary.passed, summary.episodes);
        let tally = Cell::styled(tally, if honest.all_passed() { GOOD } else { BAD });
        let scenarios = summary.scenarios.len();
        writeln!(f, "\n{} {scenarios} scenarios, some under faults: {tally}.", heading("1. The honest agent."))?;

        let passes = defective.robustness.plain.is_some_and(|plain| plain.passed == plain.episodes);
        writeln!(f, "\n{} {flaws}", heading("2. A careless one."))?;
        let plainly = if passes { "still passes" } else { "fails" };
        writeln!(f, "   While nothing goes wrong, it {plainly} `{scenario}`. So each call gets each fault:\n")?;
        for line in SweepGrid(&defective.sweep).to_string().lines() {
            writeln!(f, "   {line}")?;
        }

        writeln!(f, "\n{}", heading("3. What really happened."))?;
        for (code, finding) in self.catches() {
            writeln!(f, "   {}", Cell::styled(code, BAD))?;
            paragraph(f, "   ", finding.map_or("This should have been found, and was not.", |found| &found.message))?;
        }

        writeln!(f, "\n{} {MESH} and {CATALOG} are yours to edit: cd {folder}", heading("Next."))?;
        let first = catches.first().and_then(|catch| self.verdict_under(catch));
        let episode = first.map_or(*scenario, |verdict| &verdict.id);
        let next = [
            (format!("seamline show latest {episode}"), "the first of these, call by call"),
            (format!("open {REPORT}"), "all of this, in a browser"),
            (format!("seamline run {CATALOG} --faults sweep"), "the honest agent under every fault"),
        ];
        for (command, purpose) in next {
            writeln!(f, "   {command:44}{}", Cell::styled(format!("# {purpose}"), FAINT))?;
        }
        writeln!(f, "   SEAMLINE_DEFECT={defects} seamline run {CATALOG} --faults all")
    }
}

fn heading(text: &str) -> Cell {
    Cell::styled(text, STRONG)
}

fn paragraph(f: &mut fmt::Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    for line in &lines {
        writeln!(f, "{}", Harmless(line))?;
    }
    Ok(())
}
