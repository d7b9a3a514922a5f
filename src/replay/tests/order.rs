//! Which of several entries a request gets, and when it goes to the upstream instead.

use seamline_proxies::replay::Caveat;

use super::*;

const AMEND: Mode = Mode { records: true, ..REPLAY };

#[test]
fn equal_requests_get_their_replies_in_order_until_those_are_used_up() {
    let (recording, request) = (Session::recording(), chat(&[message("user", "Roll a die.")]));
    recording.record(&request, &says("3"));
    recording.record(&request, &says("5"));

    let replay = recording.reopened(REPLAY);

    assert_eq!([replay.answer(&request), replay.answer(&request)], [says("3"), says("5")]);
    assert!(replay.ask(&request).unwrap_err().ends_with("It was recorded 2 times, and those replies are used up."));
}

#[test]
fn a_read_after_a_write_gets_the_answer_that_followed_the_write() {
    let (recording, balance, pay) = (Session::recording(), call(json!("balance")), call(json!("pay")));
    for (request, answer) in [(&balance, 10), (&balance, 10), (&pay, 1), (&balance, 9)] {
        recording.record(request, &json!(answer));
    }

    let replay = recording.reopened(REPLAY);

    assert_eq!([&balance, &pay, &balance].map(|request| replay.answer(request)), [10, 1, 9]);
    assert_eq!(replay.replayer.unused_outside(&MASKER), ["POST /it"]);
}

#[test]
fn a_caller_who_was_recorded_gets_only_their_own_answers() {
    let from = |token: &str| Request { credentials: vec![token.to_owned()], ..call(json!("whoami")) };
    let recording = Session::recording();
    recording.record(&from("token-of-ada"), &json!("Ada"));
    recording.record(&from("token-of-bob"), &json!("Bob"));

    let replay = recording.reopened(REPLAY);

    assert_eq!(replay.answer(&from("token-of-bob")), "Bob");
    assert!(replay.ask(&from("token-of-bob")).is_err());
    assert_eq!(replay.answer(&from("a-made-up-token")), "Ada");
}

#[test]
fn a_request_that_is_made_again_does_not_take_the_reply_to_its_twin() {
    let twins = ["3f2a9c1e7b4d4e8a", "b81d44f012aa4c37"].map(|id| chat(&[message("system", &format!("Ticket {id}"))]));
    let recording = Session::recording();
    recording.record(&twins[0], &says("first"));
    recording.record(&twins[1], &says("second"));

    let replay = recording.reopened(REPLAY);

    assert_eq!(replay.answer(&twins[1]), says("second"));
    assert!(replay.ask(&twins[1]).is_err());
    assert_eq!(replay.answer(&twins[0]), says("first"));
}

#[test]
fn a_recording_that_replays_asks_only_for_what_is_missing_or_failed_and_loses_nothing() {
    let [known, unasked, failed, new] = ["a", "b", "c", "d"].map(|task| chat(&[message("user", task)]));
    let recording = Session::recording();
    recording.record(&known, &says("a"));
    recording.record(&unasked, &says("b"));
    recording.record_reply(&failed, Reply { status: Some(529), body: "{}".into(), ..Reply::default() });

    let amending = recording.reopened(AMEND);
    assert_eq!(amending.answer(&known), says("a"));
    assert!(!amending.replayer.has_news());
    amending.record(&failed, &says("c"));
    amending.record(&new, &says("d"));

    assert!(amending.replayer.has_news());
    let replay = amending.reopened(REPLAY);
    assert_eq!([known, unasked, failed, new].map(|request| replay.answer(&request)), ["a", "b", "c", "d"].map(says));
}

#[test]
fn signed_reasoning_goes_before_a_live_request_only_after_the_very_same_prompt() {
    let on = |day: &str| chat(&[message("system", &format!("Today is {day}."))]);
    let recording = Session::recording();
    let signed = Reply { status: Some(200), body: "{}".into(), caveat: Some(Caveat::Signed), ..Reply::default() };
    recording.record_reply(&on("2026-01-05"), signed);

    assert!(recording.reopened(AMEND).ask(&on("2026-01-05")).is_ok());
    assert!(recording.reopened(REPLAY).ask(&on("2026-01-06")).is_ok());
    assert_eq!(recording.reopened(AMEND).ask(&on("2026-01-06")).unwrap_err(), "forwarded");
}
