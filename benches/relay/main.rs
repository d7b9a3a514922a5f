//! What a relay costs beside plain nginx: `cargo bench --bench relay [-- NAME...]`. It needs `nginx`, `wrk` and `taskset`.
//!
//! Load, proxy and upstream share one core. Each proxy's round follows one of plain nginx, and the figure is the median
//! of their ratios, as a shared machine's speed drifts too much for anything else to mean something.

mod endurance;
mod load;
mod model;
mod proxy;
mod spans;
mod stdio;

use std::path::Path;

use anyhow::ensure;
use tempfile::TempDir;

use self::load::{Load, Traffic};
use self::proxy::{Kind, Proxy};

const ROUNDS: usize = 7;
const SECONDS: u32 = 3;

struct Case {
    name: &'static str,
    kind: Kind,
    traffic: Traffic,
    connections: u32,
    /// What it is measured against, if not plain nginx.
    against: Option<Kind>,
}

const fn case(name: &'static str, kind: Kind, traffic: Traffic, connections: u32) -> Case {
    Case { name, kind, traffic, connections, against: None }
}

const CASES: [Case; 8] = [
    case("mcp", Kind::Seamline("mcp"), Traffic::Mcp, 32),
    case("mcp-synced", Kind::Seamline("mcp --durability synced"), Traffic::Mcp, 32),
    case("mcp-alone", Kind::Seamline("mcp"), Traffic::Mcp, 1),
    Case {
        against: Some(Kind::OnTwoCores("mcp --workers 1")),
        ..case("two-workers", Kind::OnTwoCores("mcp --workers 2"), Traffic::Mcp, 32)
    },
    case("rest", Kind::Seamline("rest"), Traffic::Rest, 32),
    case("a2a", Kind::Seamline("a2a"), Traffic::A2a, 32),
    case("nginx-logging", Kind::NginxLogging, Traffic::Mcp, 32),
    case("mitmproxy", Kind::Mitmproxy, Traffic::Mcp, 32),
];

/// What `wrk` cannot measure. Each is given a folder and the upstream's port, and says what it found.
type Trial = fn(&Path, u16) -> anyhow::Result<String>;

/// `soak` takes over ten minutes, and runs only when it is named.
const TRIALS: [(&str, Trial); 8] = [
    ("model-paced", model::paced),
    ("model-burst", model::burst),
    ("stdio", stdio::start),
    ("large-bodies", endurance::large_bodies),
    ("otlp", spans::export),
    ("idle-streams", endurance::idle_streams),
    ("gibibyte", endurance::gibibyte),
    ("soak", endurance::soak),
];

/// One proxy under one round of load.
struct Round {
    load: Load,
    micros_a_request: f64,
}

fn main() -> anyhow::Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let upstream = Proxy::start(Kind::Upstream, folder.path(), 0)?;
    let plain = Proxy::start(Kind::Nginx, folder.path(), upstream.port)?;
    println!(
        "{:14} {:>9} {:>9} {:>8} {:>13} {:>6} {:>6} {:>8} {:>9}",
        "", "µs/call", "beside µs", "× CPU", "range", "× p50", "× p99", "peak MiB", "recorded"
    );
    for case in CASES.iter().filter(|case| wanted.is_empty() || wanted.iter().any(|name| name == case.name)) {
        if matches!(case.kind, Kind::Mitmproxy) && !proxy::is_installed("mitmdump") {
            println!("{:14} skipped: mitmdump is not installed", case.name);
            continue;
        }
        let other = case.against.map(|kind| Proxy::start(kind, folder.path(), upstream.port)).transpose()?;
        compare(case, other.as_ref().unwrap_or(&plain), Proxy::start(case.kind, folder.path(), upstream.port)?)?;
    }
    for (name, trial) in TRIALS {
        if wanted.iter().any(|wanted| wanted == name) || wanted.is_empty() && name != "soak" {
            println!("{name:14} {}", trial(folder.path(), upstream.port)?);
        }
    }
    Ok(())
}

fn compare(case: &Case, plain: &Proxy, proxy: Proxy) -> anyhow::Result<()> {
    let round = |proxy: &Proxy| {
        let before = proxy.cpu_time()?;
        let load = load::run(case.traffic, proxy.port, case.connections, SECONDS)?;
        anyhow::Ok(Round {
            micros_a_request: (proxy.cpu_time()? - before).as_secs_f64() * 1e6 / load.requests as f64,
            load,
        })
    };
    let rounds = (0..ROUNDS).map(|_| Ok((round(plain)?, round(&proxy)?))).collect::<anyhow::Result<Vec<_>>>()?;
    let sorted = |figure: &dyn Fn(&(Round, Round)) -> f64| {
        let mut figures: Vec<_> = rounds.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    };
    let median = |figure: &dyn Fn(&(Round, Round)) -> f64| sorted(figure)[ROUNDS / 2];
    let ratios = sorted(&|(plain, own)| own.micros_a_request / plain.micros_a_request);

    let (sent, peak) = (rounds.iter().map(|(_, own)| own.load.requests).sum::<u64>(), proxy.mebibytes("VmHWM")?);
    let recorded = matches!(case.kind, Kind::Seamline(_) | Kind::OnTwoCores(_))
        .then(|| proxy.stop_and_count_calls())
        .transpose()?;
    ensure!(recorded.is_none_or(|recorded| recorded >= sent), "{sent} calls were answered, and {recorded:?} recorded");
    println!(
        "{:14} {:9.1} {:9.1} {:8.2} {:>13} {:6.2} {:6.2} {peak:8.1} {:>9}",
        case.name,
        median(&|(_, own)| own.micros_a_request),
        median(&|(plain, _)| plain.micros_a_request),
        ratios[ROUNDS / 2],
        format!("{:.2} to {:.2}", ratios[0], ratios[ROUNDS - 1]),
        median(&|(plain, own)| own.load.p50 / plain.load.p50),
        median(&|(plain, own)| own.load.p99 / plain.load.p99),
        recorded.map_or("-".to_owned(), |recorded| recorded.to_string()),
    );
    Ok(())
}
