//! The interface by which the receiver reports to the rest of Seamline. All that passes through it is unmasked.

use serde_json::value::RawValue;

use crate::observer::{Commit, Labels, Opaque, Refused};

/// Is told about every item that a receiver gets. After a refusal the exporter is asked to send the batch again.
pub trait Sink: Send + Sync + 'static {
    /// A span arrived for the first time.
    fn span(&self, span: &Span<'_>) -> Result<(), Refused>;

    /// A log record arrived, with the trace that it names, in lower-case hex.
    fn log(&self, trace_id: Option<&str>, log: &Item<'_>) -> Result<(), Refused>;

    /// A metric arrived, with all its points.
    fn metric(&self, metric: &Item<'_>) -> Result<(), Refused>;

    /// An export, or a part of one, could not be read and will not be sent again.
    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused>;

    /// Resolves once all that was reported so far would outlive this process. No export succeeds before that.
    fn committed(&self) -> Commit<'_>;
}

/// A span with valid ids.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    /// 32 lower-case hex digits.
    pub trace_id: &'a str,
    /// 16 lower-case hex digits.
    pub span_id: &'a str,
    /// The span's content and labels.
    pub item: Item<'a>,
}

/// What spans, log records and metrics have in common.
#[derive(Debug, Clone, Copy)]
pub struct Item<'a> {
    /// One compact object, the same in whichever encoding it came. `docs/otlp.md` gives its shape.
    pub json: &'a RawValue,
    /// The episode labels on the request that carried the item.
    pub labels: Labels<'a>,
    /// The item's own `seamline.episode` attribute, or else its resource's.
    pub episode: Option<&'a str>,
}
