use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::api::{Anthropic, Api, Chat, Gemini, Ollama, Responses};
use crate::model::reply::{Reply, Step};

/// A paragraph of a file in `samples` has a title, a line for each event, and a last line with the whole reply.
struct Sample {
    api: &'static dyn Api,
    title: &'static str,
    events: Vec<Piece>,
    whole: Json,
}

fn samples() -> Vec<Sample> {
    let files: [(&dyn Api, &str); 5] = [
        (&Anthropic, include_str!("samples/anthropic.txt")),
        (&Chat, include_str!("samples/chat.txt")),
        (&Gemini, include_str!("samples/gemini.txt")),
        (&Ollama, include_str!("samples/ollama.txt")),
        (&Responses, include_str!("samples/responses.txt")),
    ];
    let mut samples = Vec::new();
    for (api, file) in files {
        for paragraph in file.split("\n\n") {
            let lines: Vec<_> = paragraph.lines().collect();
            let [title, events @ .., whole] = &lines[..] else { panic!("{paragraph} is no sample") };
            samples.push(Sample { api, title, events: pieces(events), whole: Json::parse(whole).unwrap() });
        }
    }
    samples
}

fn sample(title: &str) -> Sample {
    samples().into_iter().find(|sample| sample.title.contains(title)).unwrap()
}

fn pieces(data: &[&str]) -> Vec<Piece> {
    data.iter().map(|data| Piece { name: String::new(), data: (*data).to_owned() }).collect()
}

/// What the relay finds in a reply that `read` gives it.
fn findings(api: &dyn Api, read: impl FnOnce(&mut Reply)) -> Vec<String> {
    let mut reply = Reply::new(api);
    read(&mut reply);
    reply.end(false);
    let describe = |step| match step {
        Step::Said { all, kept } => format!("{all} {kept}"),
        Step::Call(call, runner) => format!("{call:?} {runner:?}"),
        Step::Result(result) => format!("{result:?}"),
        Step::Unread(reason) => reason.to_owned(),
    };
    let mut lines: Vec<_> = reply.take_steps().into_iter().map(describe).collect();
    let found = reply.found;
    lines.push(format!("{:?}", (found.id, found.model, found.ending, found.input_tokens, found.output_tokens)));
    lines
}

#[test]
fn a_stream_joins_to_its_whole_reply() {
    for Sample { api, title, events, whole } in samples() {
        assert_eq!(api.join(&events).map(|joined| joined.to_string()), Some(whole.to_string()), "{title}");
    }
}

#[test]
fn a_split_reply_joins_to_itself() {
    for Sample { api, title, whole, .. } in samples() {
        let whole = with(&whole, [("novelty", "kept".into())]);
        let joined = api.join(&api.split(&whole, true).unwrap());
        assert_eq!(joined.map(|joined| joined.to_string()), Some(whole.to_string()), "{title}");
    }
}

#[test]
fn the_relay_finds_the_same_in_each_form() {
    for Sample { api, title, events, whole } in samples() {
        let expected = findings(api, |reply| reply.read_body(&whole.to_string()));
        for stream in [events, api.split(&whole, true).unwrap()] {
            let found = findings(api, |reply| stream.iter().for_each(|event| reply.read_event(&event.data)));
            assert_eq!(found, expected, "{title}");
        }
    }
}

#[test]
fn chat_streams_its_usage_only_if_asked() {
    let whole = sample("Parallel calls whose").whole;
    let events = Chat.split(&whole, false).unwrap();
    assert_eq!(events.last().unwrap().data, DONE);
    assert_eq!(Chat.join(&events), Some(without(&whole, &["usage"])));
}

#[test]
fn a_split_response_announces_each_item_and_part_before_it_fills_them() {
    let events = Responses.split(&sample("Codex").whole, false).unwrap();
    let names: Vec<_> = events.iter().map(|event| event.name.trim_start_matches("response.")).collect();
    let expected = "created in_progress
        output_item.added
            reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done
            reasoning_summary_part.done content_part.added reasoning_text.delta reasoning_text.done content_part.done
        output_item.done
        output_item.added output_item.done
        output_item.added
            content_part.added output_text.annotation.added output_text.delta output_text.done content_part.done
        output_item.done
        output_item.added function_call_arguments.delta function_call_arguments.done output_item.done
        output_item.added custom_tool_call_input.delta custom_tool_call_input.done output_item.done
        output_item.added output_item.done
        completed";
    assert_eq!(names, expected.split_whitespace().collect::<Vec<_>>());
    // A client adds the deltas to what was announced, so that must hold none of them.
    for event in events.iter().filter(|event| event.name.ends_with(".added")) {
        assert!(!["Plan.", "Found it.", r#"\"n\""#].iter().any(|text| event.data.contains(text)), "{}", event.data);
    }
}

#[test]
fn a_stream_that_broke_off_or_failed_has_no_whole() {
    let failures = [r#"{"error":{"message":"busy"}}"#, r#"{"type":"error"}"#, r#"{"cut":"#];
    for Sample { api, title, mut events, .. } in samples() {
        for kept in 0..=events.len() / 2 {
            assert_eq!(api.join(&events[..kept]), None, "{title} {kept}");
        }
        for failure in pieces(&failures) {
            events.insert(events.len() - 1, failure);
            assert_eq!(api.join(&events), None, "{title}");
            events.remove(events.len() - 2);
        }
    }
}

#[test]
fn a_stream_with_a_bad_ending_or_an_unknown_shape_has_no_whole() {
    let changes = [
        ("Parallel calls whose", r#""finish_reason":"tool_calls""#, r#""finish_reason":"error""#),
        ("Codex", "response.completed", "response.failed"),
        ("hosted search", "citations_delta", "novel_delta"),
        ("hosted search", "12345678901}", ""),
        ("hosted search", r#"content_block_stop","index":6"#, r#"ping","index":6"#),
        ("first is signed", r#""args":{"n":2}"#, r#""willContinue":true"#),
    ];
    for (title, old, new) in changes {
        let Sample { api, mut events, .. } = sample(title);
        events.iter_mut().for_each(|event| event.data = event.data.replace(old, new));
        assert_eq!(api.join(&events), None, "{new}");
    }
}

#[test]
fn a_body_that_is_no_reply_has_no_stream() {
    for Sample { api, .. } in samples() {
        for body in ["null", "[]", "{}", r#"{"error":"busy"}"#, r#"{"status":"queued","output":[]}"#] {
            assert!(api.split(&Json::parse(body).unwrap(), true).is_none(), "{body}");
        }
    }
}

/// Puts `odd` in place of the value that `path` leads to.
fn spoil(value: &mut Json, path: &[Index], odd: &Json) {
    let mut inner: Vec<&mut Json> = match value {
        Json::Array(items) if !path.is_empty() && !items.is_empty() => items.iter_mut().collect(),
        Json::Object(members) if !path.is_empty() && !members.is_empty() => members.values_mut().collect(),
        _ => return *value = odd.clone(),
    };
    spoil(path[0].get_mut::<&mut Json>(&mut inner), &path[1..], odd);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_json_causes_a_panic(
        event: Index,
        path in prop::collection::vec(any::<Index>(), 0..7),
        odd in r#"null|true|-1|[0-9]|18446744073709551615|""|"x"|\[\]|\[null,\[\]\]|\{\}|\{"type":"text"\}"#,
    ) {
        let odd = Json::parse(&odd).unwrap();
        for Sample { api, mut events, mut whole, .. } in samples() {
            let event = event.get_mut(&mut events);
            let mut data = Json::parse(&event.data).unwrap_or(Json::Null);
            spoil(&mut data, &path, &odd);
            event.data = data.to_string();
            prop_assert!(matches!(api.join(&events), None | Some(Json::Object(_))));

            spoil(&mut whole, &path, &odd);
            for event in api.split(&whole, true).unwrap_or_default() {
                prop_assert!(event.data == DONE || Json::parse(&event.data).is_some());
            }
        }
    }
}
