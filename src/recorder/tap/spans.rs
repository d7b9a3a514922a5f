//! A tap as the sink of an OTLP receiver.

use seamline_core::record::{Body, Signal};
use seamline_core::{record, telemetry};
use seamline_proxies::observer::{Commit, Opaque, Refused};
use seamline_proxies::otlp::{Item, Sink, Span};

use super::Tap;
use crate::registry::Clues;

impl Sink for Tap {
    fn span(&self, &Span { trace_id, span_id, item }: &Span<'_>) -> Result<(), Refused> {
        let address = self.address(clues(Some(trace_id), &item), None);
        let span = record::Span { trace_id: trace_id.into(), span_id: span_id.into(), span: item.json };
        // The end of a turn waits for its spans, so an open episode is told of each one. No other span is parsed.
        let parsed = if address.open_episode.is_some() { telemetry::Span::parse(&span) } else { None };
        self.admit(&address.entry(Body::Span(span)))?;
        self.meters.spans.increment(1);
        if let Some(episode) = &address.open_episode
            && let Some(span) = parsed
        {
            episode.spans.send_modify(|spans| spans.add(span));
        }
        Ok(())
    }

    fn log(&self, trace_id: Option<&str>, log: &Item<'_>) -> Result<(), Refused> {
        let signal = Signal { trace_id: trace_id.map(Into::into), content: log.json };
        self.admit(&self.address(clues(trace_id, log), None).entry(Body::Log(signal)))
    }

    fn metric(&self, metric: &Item<'_>) -> Result<(), Refused> {
        let signal = Signal { trace_id: None, content: metric.json };
        self.admit(&self.address(clues(None, metric), None).entry(Body::Metric(signal)))
    }

    fn opaque(&self, traffic: &Opaque<'_>) -> Result<(), Refused> {
        self.record_opaque(traffic)
    }

    fn committed(&self) -> Commit<'_> {
        Box::pin(self.journal.committed())
    }
}

fn clues<'a>(trace: Option<&'a str>, item: &Item<'a>) -> Clues<'a> {
    Clues { token: None, trace, labels: item.labels, attribute: item.episode, batched: true, harmless: false }
}
