//! Adds the calls and messages in an episode's spans to the episode, as the agent's own account.

use seamline_core::reported::ReportedKind;
use seamline_core::telemetry::{Account, Said, Span, SpanCall, SpanRef};
use seamline_core::{record, reported};

use super::{Args, Call, CallKind, Episode, Goal, Message, ModelCall, RecordRef};

/// The spans of all of an episode's streams. They are read together, since a parent may have gone to another receiver.
#[derive(Default)]
pub(super) struct Spans {
    spans: Vec<Span>,
    /// The record of each of `spans`.
    records: Vec<RecordRef>,
    /// The last record whose span could not be parsed.
    unreadable: Option<RecordRef>,
}

impl Spans {
    pub(super) fn add(&mut self, at: RecordRef, record: &record::Span<'_>) {
        match Span::parse(record) {
            Some(span) => {
                self.spans.push(span);
                self.records.push(at);
            }
            None => self.unreadable = Some(at),
        }
    }

    pub(super) fn add_to(self, episode: &mut Episode) {
        if let Some(at) = self.unreadable {
            episode.add_blind_spot(at, |name| format!("`{name}` holds a span that cannot be read"));
        }
        let Account { calls, model_calls, handoffs, input, answers, intent, .. } = Account::read(self.spans);
        // Spans of web requests and queries alone are no account of an agent.
        if !(calls.is_empty() && model_calls.is_empty() && handoffs.is_empty() && answers.is_empty()) {
            for at in &self.records {
                episode.add_account(at);
            }
        }

        // Where no runner marks the turns, each answer ends one.
        let runner_marks_turns = !episode.begin.sources.is_empty();
        let record_at = |span: &SpanRef, nanos: u64| {
            let stored = &self.records[span.index];
            let answered = answers.iter().filter(|answer| answer.span.end_ns < nanos).count();
            RecordRef {
                time: (nanos / 1000) as i64,
                turn: if runner_marks_turns { stored.turn } else { answered },
                ..stored.clone()
            }
        };
        let start = |span: &SpanRef| record_at(span, span.start_ns);
        let end = |span: &SpanRef| record_at(span, span.end_ns);

        for SpanCall { call, mcp, span, descendants } in calls.into_iter().chain(handoffs) {
            let kind = match call.kind {
                ReportedKind::Tool => CallKind::Tool { remote: mcp },
                ReportedKind::Handoff { from } => CallKind::Handoff { from },
            };
            let args = match call.args {
                reported::Args::Captured(args) => Args::Whole(args.into()),
                reported::Args::Lone(value) => Args::Lone(value),
                reported::Args::NotCaptured => Args::Unknown,
            };
            let opened = Call::new(start(&span), span.index as u64, kind, call.tool, args);
            let closed_at = Some(end(&span));
            let mut spans = descendants;
            spans.push(span.span_id);
            episode.calls.push(Call {
                closed_at,
                outcome: call.outcome,
                seen: call.outcome,
                result: call.result.map(Into::into),
                error: call.error,
                spans,
                ..opened
            });
        }
        episode.model_calls.extend(model_calls.iter().map(|call| ModelCall {
            at: start(&call.span),
            tokens: [call.input_tokens, call.output_tokens].into_iter().flatten().reduce(u64::saturating_add),
            input_tokens: call.input_tokens,
            output_tokens: call.output_tokens,
            model: call.model.clone(),
            duration_us: call.span.end_ns.saturating_sub(call.span.start_ns) / 1000,
            conversation: None,
            fault: None,
            error: None,
            replay: None,
        }));
        let message = |at, said: &Said| Message { at, content: said.text.as_str().into() };
        if let Some(said) = input {
            episode.inputs.push(message(start(&said.span), &said));
        }
        episode.outputs.extend(answers.iter().map(|said| message(end(&said.span), said)));
        if let Some(said) = intent {
            episode.goals.push(Goal { at: start(&said.span), intent: Some(said.text.as_str().into()), route: None });
        }
        if !runner_marks_turns {
            episode.turns = episode.turns.max(answers.len());
        }
    }
}
