//! `seamline demo`.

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
const WIDTH: usize = 96;
/// Below those that Linux hands out by itself.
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
    setting: &'static str,
    /// As `--defect` takes them.
    defects: &'static str,
    /// What they make of the agent.
    flaws: &'static str,
    /// The scenario to sweep.
    scenario: &'static str,
    /// For each defect, the fault and the call that bring it out, and its code.
    catches: &'static [(FaultKind, &'static str, Code)],
}

const CLAIMS: Script = Script {
    setting: "An agent settles insurance claims with MCP tools. Seamline relays its calls, watches its database, \
        and holds both against what it says.",
    defects: "blind-retry,false-letter",
    flaws: "It now retries without looking, and ignores a failed approval.",
    scenario: "pay-less-excess",
    catches: &[
        (FaultKind::LoseReply, "pay_claim", Code::DuplicateEffect),
        (FaultKind::ToolError, "approve_claim", Code::ClaimWithoutAction),
    ],
};

const DESK: Script = Script {
    setting: "Three agents serve an insurer's members, and hand work on over A2A. Seamline relays each handoff and \
        call, verifies their tokens, and watches the database.",
    defects: "failure-handed-on",
    flaws: "It now goes on to billing when the membership check fails.",
    scenario: "refund",
    catches: &[(FaultKind::AgentFailure, "accounts", Code::FailureCascaded)],
};

#[derive(Serialize)]
struct Demo {
    #[serde(skip)]
    script: &'static Script,
    folder: String,
    honest: Results,
    defective: Results,
}

impl Args {
    pub fn run(self, settings: &Settings) -> anyhow::Result<Exit> {
        let script = match self.system {
            System::Claims => &CLAIMS,
            System::Desk => &DESK,
        };
        let folder = move_in(self.system).context("cannot make the demo's folder here; run it where you may write")?;
        let shelf = RunStore::new(Path::new(""), settings);
        let run = |defects: &str, faults, scenarios| {
            let plan =
                Plan { catalog: CATALOG.into(), config: MESH.into(), repeats: 1, faults, scenarios, ..Plan::default() };
            play(&plan, None, &shelf, &Limits::default(), |config| {
                let start = config.agent.as_mut().and_then(|agent| agent.start.as_mut());
                start.into_iter().for_each(|start| *start = format!("SEAMLINE_DEFECT={defects} {start}"));
            })
        };
        let honest = run("", Faults::All, Vec::new())?;
        let defective = run(script.defects, Faults::Sweep, vec![script.scenario.into()])?;
        save(REPORT.as_ref(), &Options::default().render(&shelf.find(&defective.run)?, None, settings)?.html)?;
        let demo = Demo { script, folder, honest, defective };
        self.output.show(&demo, &demo)?;
        Ok(Exit::passed_if(demo.honest.all_passed() && demo.catches().all(|(_, finding)| finding.is_some())))
    }
}

/// Puts the system's files in a new folder, goes there, and gives its name. An earlier demo's may have been edited.
fn move_in(system: System) -> io::Result<String> {
    let (mut folder, mut number) = ("seamline-demo".to_owned(), 1);
    while let Err(error) = fs::create_dir(&folder) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        folder = format!("seamline-demo-{number}");
    }
    std::env::set_current_dir(&folder)?;

    // Each port is held until all are chosen, so that no two are the same.
    let (mut mesh, mut held) = (system.mesh().to_owned(), Vec::new());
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

/// Not port 0: the kernel could hand the port that it gave to a relay or a connection before the agent starts.
fn free_port() -> io::Result<TcpListener> {
    let draw =
        |()| (Ipv4Addr::LOCALHOST, PORTS.start + u16::from_le_bytes(random()) % (PORTS.end - PORTS.start)).into();
    TcpListener::bind(&[(); 32].map::<_, SocketAddr>(draw)[..])
}

impl Demo {
    /// Each code that should have been given, with its finding if it was.
    fn catches(&self) -> impl Iterator<Item = (Code, Option<&Finding>)> {
        let finding = |inject, tool, code| {
            self.swept(inject, tool)?.findings().find(|finding| finding.code == code && finding.level == Level::Failed)
        };
        self.script.catches.iter().map(move |&(inject, tool, code)| (code, finding(inject, tool, code)))
    }

    fn swept(&self, inject: FaultKind, tool: &str) -> Option<&Verdict> {
        let cell = self.defective.sweep.iter().find(|cell| cell.inject == inject && cell.tool == tool)?;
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
        SweepGrid(&defective.sweep).to_string().lines().try_for_each(|line| writeln!(f, "   {line}"))?;

        writeln!(f, "\n{}", heading("3. What really happened."))?;
        for (code, finding) in self.catches() {
            writeln!(f, "   {}", Cell::styled(code, BAD))?;
            paragraph(f, "   ", finding.map_or("This should have been found, and was not.", |found| &found.message))?;
        }

        writeln!(f, "\n{} {MESH} and {CATALOG} are yours to edit: cd {folder}", heading("Next."))?;
        let first = catches.first().and_then(|&(inject, tool, _)| self.swept(inject, tool));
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
    lines.iter().try_for_each(|line| writeln!(f, "{}", Harmless(line)))
}
