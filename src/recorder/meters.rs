//! Prometheus metrics. Their labels are source names and fixed words, so they hold nothing to mask.

use std::sync::OnceLock;
use std::time::Duration;

use metrics::{Counter, Histogram, counter, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use seamline_core::record::{Outcome, word};

const OUTCOMES: [Outcome; 8] = [
    Outcome::Ok,
    Outcome::ToolError,
    Outcome::ProtocolError,
    Outcome::Denied,
    Outcome::TransportError,
    Outcome::Cancelled,
    Outcome::Unanswered,
    Outcome::NotForwarded,
];
/// The buckets of the histogram of durations.
const SECONDS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0];
/// Samples pile up in memory until they are sorted into buckets.
const UPKEEP_EVERY: Duration = Duration::from_secs(1);

/// One relay's metrics. Until [`enable_metrics`] has been called, new ones count nothing and cost nothing.
pub(crate) struct Meters {
    pub faults: Counter,
    pub opaque: Counter,
    pub refused: Counter,
    pub spans: Counter,
    calls: [(Outcome, Counter); 8],
    duration: Histogram,
}

impl Meters {
    pub(crate) fn new(source: &str) -> Self {
        let by_source = |name| counter!(name, "source" => source.to_owned());
        let calls =
            |outcome| counter!("seamline_calls_total", "source" => source.to_owned(), "outcome" => word(outcome));
        Self {
            faults: by_source("seamline_faults_total"),
            opaque: by_source("seamline_opaque_total"),
            refused: by_source("seamline_refused_total"),
            spans: by_source("seamline_spans_total"),
            calls: OUTCOMES.map(|outcome| (outcome, calls(outcome))),
            duration: histogram!("seamline_call_duration_seconds", "source" => source.to_owned()),
        }
    }

    /// Counts a call that has ended.
    pub(crate) fn count(&self, outcome: Outcome, duration: Duration) {
        if let Some((_, counter)) = self.calls.iter().find(|(counted, _)| *counted == outcome) {
            counter.increment(1);
        }
        self.duration.record(duration);
    }
}

/// Counts a reply that the guard of `source` held, by what became of it.
pub(crate) fn count_guarded(source: &str, outcome: String) {
    counter!("seamline_guarded_replies_total", "source" => source.to_owned(), "outcome" => outcome).increment(1);
}

/// Turns metrics on for this process. Only relays that start afterwards are counted.
pub fn enable_metrics() {
    exporter();
}

/// The metrics of this process, in Prometheus's text format.
pub fn render_metrics() -> String {
    exporter().render()
}

fn exporter() -> &'static PrometheusHandle {
    static EXPORTER: OnceLock<PrometheusHandle> = OnceLock::new();
    EXPORTER.get_or_init(|| {
        let builder = PrometheusBuilder::new().set_buckets(&SECONDS).expect("there are buckets");
        let handle = builder.install_recorder().expect("nothing else installs a recorder");
        let kept = handle.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP_EVERY).await;
                kept.run_upkeep();
            }
        });
        handle
    })
}
