//! What may differ between a request and its recording, and what becomes of the reply.

use super::*;

const UUID: [&str; 2] = ["3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c", "b81d44f0-12aa-4c37-8e55-0a9f3c2d7e61"];

/// A request with `text` as a system prompt, the user's words, a tool's arguments, or the result of the tool `place`.
fn with_text(place: &str, text: &str) -> Request<'static> {
    match place {
        "system" | "user" => chat(&[message(place, text)]),
        "arguments" => call(serde_json::from_str(text).unwrap()),
        tool => chat(&[message("user", "Go."), calls("c1", tool), result("c1", text)]),
    }
}

/// Records `reply` to the text with the first of each pair in `<old|new>`, and asks with the second.
fn replayed(place: &str, template: &str, reply: &str) -> Result<(String, Vec<String>), String> {
    let pair = regex::Regex::new(r"<([^<>|]*)\|([^<>|]*)>").unwrap();
    let template = template.replace("<uuid>", &format!("<{}|{}>", UUID[0], UUID[1]));
    let [old, new] = ["$1", "$2"].map(|side| with_text(place, &pair.replace_all(&template, side)));
    let recording = Session::recording();
    recording.record(&old, &says(reply));
    let (answer, notes) = recording.reopened(REPLAY).ask(&new)?;
    assert_eq!(answer["choices"][0]["index"], 1);
    Ok((answer["choices"][0]["message"]["content"].as_str().unwrap().to_owned(), notes))
}

#[test]
fn what_changes_by_itself_matches_and_is_reported() {
    let cases = [
        ("system", "Today is <2026-01-05|2031-07-19>. Be brief.", "a date"),
        ("system", "Today's date is <Monday, January 5, 2026|Saturday, July 19, 2031>.", "a date"),
        ("system", "Be brief.\nDate: <05.01.2026|19.07.2031>\nTime: <9:15 AM|11:02 PM>", "a date"),
        ("system", "The current date and time is <2026-01-05 09:15:02.123|2031-07-19 23:02:59.9>", "a date"),
        ("system", "Shop desk, <December 29, 2026|March 9, 2027>.", "a date"),
        ("user", "[current_date]<2026-01-05|2031-07-19>", "a date"),
        ("user", "Deliver by <2026-12-31|2027-03-11>.", "a date"),
        ("refund", r#"{"created_at": "<2026-12-29T09:59:58.120Z|2027-03-09T11:59:59.731Z>"}"#, "a date"),
        ("refund", r#"{"at": "<2026-12-29 10:59:58|2027-03-09 11:59:57>"}"#, "a date"),
        ("refund", r#"{"expires": <1798542000|1804597201>, "ms": <1798538399123|1804593599007>}"#, "a date"),
        ("refund", "Date: <Tue, 29 Dec 2026 09:59:58 GMT|Tue, 09 Mar 2027 11:59:59 GMT>", "a date"),
        ("system", "Heute ist <Montag, der 2. März 2026|Donnerstag, der 16. April 2026>.", "a date"),
        ("system", "現在の日時: <2026年3月2日 09:14|2026年4月16日 17:01>", "a date"),
        (
            "system",
            "It is <Monday the 2nd of March, 2026|Friday the 17th of April, 2026>.\nWeekday: <Monday|Friday>",
            "a date",
        ),
        ("save", r#"{"created_at": "<2020-03-02T09:14:07Z|2020-04-16T17:01:44Z>"}"#, "a date"),
        ("save", "{'created': datetime.datetime(<2026, 3, 2, 9, 14, 7|2026, 4, 16, 17, 1, 44, 99812>)}", "a date"),
        ("shell", "-rw-r--r-- 1 ada ada 120 <Mar  2 09:14|Apr 16 17:01> a.py", "a date"),
        ("system", r"Working directory: <C:\Users\ada\shop|D:\a\shop>", "a folder"),
        ("shell", "BUILD SUCCESSFUL in <48s|1m 3s>, added 12 packages in <812ms|2s>", "a duration"),
        ("shell", "ok adds item (<3|11> ms)\n  Duration  <812ms|1.04s> (transform <91|120>ms)", "a duration"),
        ("shell", "<2020-03-04 09:15:22,104|2020-03-07 10:01:47,553> INFO done", "a date"),
        ("user", "[<2020-03-04 09:15|2020-03-06 21:03> UTC] Hello", "a date"),
        ("user", "Action: file\nObservation: claim <uuid> filed", "a generated id"),
        ("user", "Context: [Document(id='<uuid>', page_content='Hello')]", "a generated id"),
        ("shell", "Started server process [<48213|1907>]", "a generated id"),
        ("shell", "pod/web-<7d9f8b6c5d-x2k4p|5c6b7d8f9b-q8w7z>", "a generated id"),
        ("refund", r#"{"id": "<V1StGXR8_Z5jdHi6B-myT|k9Qw-3LpZx7_bN2cVf8Rt>"}"#, "a generated id"),
        ("system", "Files are in </home/ada/shop|/ci/work/shop>/src.", "a folder"),
        ("system", "Notes: </home/ada|/root>/.claude/projects/<-home-ada-shop|-ci-work-shop>/memory", "a folder"),
        ("system", "Primary working directory: </srv/a|/opt/other/b>.", "a folder"),
        ("save", "Wrote /tmp/<tmpq8_ab3xk|tmpzzzzyyyy>/report.txt", "a folder"),
        ("save", "Wrote /tmp/<pytest-of-ada/pytest-9|pytest-of-root/pytest-12>/test_a0/x", "a folder"),
        ("shell", "Chunk ID: <123456|908172>\nWall time: <0.0012|1.5> seconds", "a generated id"),
        ("shell", "3 passed in <0.53|12.10>s", "a duration"),
        ("search", r#"{"hits": 3, "duration_ms": <9|112>, "elapsed": <0.1|2.25>}"#, "a duration"),
        ("refund", r#"{"refund_id": "<uuid>"}"#, "a generated id"),
        ("refund", r#"{"id": "re_<3NfX9kQ2aLm0Zp|8YtB1cWq7Hs4Dv>"}"#, "a generated id"),
        ("refund", "Done, reference RF-<9F3A2B|04C7E1>.", "a generated id"),
        ("commit", "[main <a1b2c3d|9f8e7d6>] Fix", "a generated id"),
        ("refund", r#"{"refund_id": <1|17>, "amount": 1}"#, "a generated id"),
        ("createTicket", "{'id': 'T-<99|100>'}", "a generated id"),
        ("system", "Session <uuid>", "a generated id"),
        (
            "refund",
            "503 for http://127.0.0.1:<41234|39001>/seamline-episode/<ep-bcdfghjkmnpq|ep-vtsrqpnmkjhg>/a",
            "a port",
        ),
        ("arguments", r#"{"order": 1, "idempotency_key": "<uuid>"}"#, "a generated id"),
        ("arguments", r#"{"message": {"messageId": "<uuid>"}}"#, "a generated id"),
    ];
    for (place, template, what) in cases {
        let (reply, notes) = replayed(place, template, "Done.").unwrap_or_else(|why| panic!("{template}: {why}"));
        assert!(reply == "Done." && notes[0].starts_with(what), "{template}: {notes:?}");
    }
}

#[test]
fn what_a_reply_could_depend_on_is_a_miss_that_shows_both_values() {
    let cases = [
        ("system", "Be <brief|verbose>."),
        ("system", "Today is 2026-01-05. Refunds are allowed until <2027-01-31|2026-01-31>."),
        ("system", "The due date is <2027-01-31|2027-02-28>."),
        ("system", "The deadline is now <2027-01-31|2027-02-28>."),
        ("system", "Never touch </etc/passwd|/etc/shadow>."),
        ("user", "Book it for <2027-01-05|2027-01-06>."),
        ("user", "Book it for <Monday|Friday> at 10:00."),
        ("user", "Book it for <2026-12-29T12:00:00|2027-03-09T14:05:00>."),
        ("user", "Refund order A-<1001|1002>."),
        ("user", "Refund order <uuid>."),
        ("user", "Wait <1.25|9.75> seconds."),
        ("get_order", r#"{"total": <42.5|43.5>}"#),
        ("get_order", r#"{"status": "<paid|void>"}"#),
        ("get_order", r#"{"date": "<2026-11-02|2024-11-02>"}"#),
        ("get_order", r#"{"created_at": "<2026-11-02T08:01:07Z|2024-11-02T08:01:07Z>"}"#),
        ("get_order", r#"{"created_at": "<2024-11-02T08:01:07Z|2026-11-02T08:01:07Z>"}"#),
        (
            "get_order",
            r#"{"assignee_id": "<3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c|00000000-0000-0000-0000-000000000000>"}"#,
        ),
        ("get_order", r#"{"status_code": "<waiting_for_payment1|cancelled_by_seller2>"}"#),
        ("get_payment", r#"{"timestamp": "<2020-03-02T08:01:07Z|2020-05-02T08:01:07Z>"}"#),
        ("metrics", r#"{"p95_latency_ms": <180|2400>}"#),
        ("get_agenda", "<2020-03-04 09:15:00|2020-03-07 10:00:00> Dentist"),
        ("shell", "timeout: <300|30>ms"),
        ("shell", "Try again in <30|5>s"),
        ("get_order", r#"{"order_id": <7|8>}"#),
        ("get_order", r#"{"sku": "AB12CD3<4|5>"}"#),
        ("get_order", r#"{"tracking": "<1Z999AA101234|7Q123ZZ987650>"}"#),
        ("get_order", r#"{"note": <null|"">}"#),
        ("get_order", r#"{"signature": "<yes|no>"}"#),
        ("refund", r#"{"customer_id": <7|8>}"#),
        ("refund", "<Confirmation|Cancellation> sent"),
        ("get_meeting", r#"{"duration": <30|45>}"#),
        ("get_meeting", r#"{"duration": <1.25|2.5>}"#),
        ("track", "Delivery took <3|9> days"),
        ("shell", "<3|2> passed in 0.53s"),
        ("save", "Wrote /tmp/tmpq8_ab3xk/<report|invoice>.txt"),
        ("save", "Wrote /tmp/<reports|invoices>/a.txt"),
        ("arguments", r#"{"order_id": "<uuid>"}"#),
        ("arguments", r#"{"amount": <10|100>}"#),
        ("arguments", r#"{"id": <9007199254740993|9007199254740992>}"#),
    ];
    for (place, template) in cases {
        let why = replayed(place, template, "Done.").expect_err(template);
        assert!(why.contains("It differs from the nearest") && why.contains("`, and now has `"), "{template}: {why}");
    }
}

#[test]
fn a_new_value_is_carried_into_the_reply() {
    let sha = "<a1b2c3d4e5f60718293a4b5c6d7e8f9012345678|9f8e7d6c5b4a39281706f5e4d3c2b1a098765432>";
    let cases = [
        ("refund", "Refund <uuid>", &*format!("It is {}.", UUID[0]), &*format!("It is {}.", UUID[1])),
        ("refund", "<uuid>", &*UUID[0].to_uppercase(), &*UUID[1].to_uppercase()),
        (
            "system",
            "Today is <2026-01-05|2031-07-19>. We close on 2040-03-03.",
            "Saturday, March 3rd",
            "Saturday, March 3rd",
        ),
        ("serve", "On 127.0.0.1:<43817|39251>", "Get http://127.0.0.1:43817/up", "Get http://127.0.0.1:39251/up"),
        ("commit", sha, "Committed a1b2c3d.", "Committed 9f8e7d6."),
        ("refund", r#"{"refund_id": <1|17>}"#, "Refund #1 of $1 (1.50 with tax).", "Refund #17 of $1 (1.50 with tax)."),
        (
            "refund",
            r#"{"refund_id": <1|2>}"#,
            r#"{"refund_id": 1, "order_id": 1, "count": 1}"#,
            r#"{"refund_id": 2, "order_id": 1, "count": 1}"#,
        ),
        ("system", "cwd: </home/ada/shop|/ci/work/shop>", "See /home/ada/shop/a.rs.", "See /ci/work/shop/a.rs."),
        ("system", "Today is <2026-01-05|2031-07-19>.", "Booked for 2026-01-05.", "Booked for 2031-07-19."),
        ("system", "Today is <2026-01-05|2031-07-19>. We opened on 2026-01-05.", "On 2026-01-05.", "On 2026-01-05."),
        ("system", "Today is <2026-01-05|2031-07-19>. We close on March 3, 2040.", "On 2040-03-03.", "On 2040-03-03."),
    ];
    for (place, template, recorded, served) in cases {
        assert_eq!(replayed(place, template, recorded).map(|(reply, _)| reply), Ok(served.to_owned()), "{template}");
    }
}

#[test]
fn a_reply_that_rests_on_a_changed_value_in_another_way_is_not_served() {
    for reply in
        ["Tomorrow is January 6th, 2026.", "It is Monday.", r#"{"month": "2025-12"}"#, "By January 9.", "In December."]
    {
        let why = replayed("system", "Today is <2026-01-05|2031-07-19>.", reply).unwrap_err();
        assert!(why.contains("has a date that the model may have worked out"), "{why}");
    }
    assert!(replayed("system", "Today is <2026-01-05|2031-07-19>.", "It is within the return window.").is_err());
    assert!(replayed("system", "Now: 2026-01-05 <10:00:01|10:00:09>.", "It is within the return window.").is_ok());
    let why = replayed("user", "Current time: <10:14|23:40>. Are you open now?", "Yes.").unwrap_err();
    assert!(why.contains("may rest on a date or time"), "{why}");
    let why = replayed("refund", r#"{"refund_id": <3|4>}"#, "Quote 3 when you call.").unwrap_err();
    assert!(why.contains("may or may not be a generated id"), "{why}");
}

#[test]
fn a_duration_that_the_user_asks_about_must_be_equal() {
    for (question, is_served) in [("Is it under 200 ms?", false), ("Is it up?", true)] {
        let probe =
            |ms: u32| chat(&[message("user", question), calls("c", "probe"), result("c", &format!("latency: {ms}"))]);
        let recording = Session::recording();
        recording.record(&probe(120), &says("Yes."));
        assert_eq!(recording.reopened(REPLAY).ask(&probe(950)).is_ok(), is_served);
    }
}

#[test]
fn a_miss_quotes_the_recording_as_it_was() {
    let why = replayed("system", "Today is <Monday|Wednesday>. Be <brief|kind>.", "").unwrap_err();
    assert!(why.ends_with("it had `Today is Monday. Be brief.`, and now has `Today is Wednesday. Be kind.`."), "{why}");
}

#[test]
fn an_id_must_be_renamed_everywhere_and_one_to_one() {
    let [old, new] = UUID;
    assert!(replayed("find", "<uuid> owns <uuid>", "").is_ok());
    assert!(replayed("find", &format!("<uuid> owns {old}"), "").is_err());
    assert!(replayed("find", &format!("<uuid> owns <7c0e5b9a-3d11-4f6b-a2c8-e94d1b7f0355|{new}>"), "").is_err());
}

#[test]
fn a_carried_id_matches_in_the_history_and_reaches_replies_whose_request_lacks_it() {
    let history = |id: &str| {
        let made = result("c1", &format!(r#"{{"refund_id": {id}}}"#));
        [calls("c1", "refund"), made, message("assistant", &format!("Refund {id} is done.")), message("user", "Thanks")]
    };
    let recording = Session::recording();
    recording.record(&chat(&history("5")), &says("You are welcome."));
    recording.record(&chat(&[message("user", "Which was it?")]), &says("It was refund 5."));

    let replay = recording.reopened(REPLAY);

    assert_eq!(replay.answer(&chat(&history("61"))), says("You are welcome."));
    assert_eq!(replay.answer(&chat(&[message("user", "Which was it?")])), says("It was refund 61."));
}

#[test]
fn parallel_results_match_in_any_order_and_with_any_ids_but_never_swapped() {
    let history = |ids: [&str; 2], results: [(usize, &str); 2]| {
        let [first, second] = results.map(|(call, content)| result(ids[call], content));
        chat(&[calls(ids[0], "price"), calls(ids[1], "stock"), first, second])
    };
    let recording = Session::recording();
    recording.record(&history(["a", "b"], [(0, "cheap"), (1, "none")]), &says("Done."));
    let matches = |request| recording.reopened(REPLAY).ask(&request).is_ok();

    assert!(matches(history(["a", "b"], [(1, "none"), (0, "cheap")])));
    assert!(matches(history(["x", "y"], [(0, "cheap"), (1, "none")])));
    assert!(matches(history(["y", "x"], [(1, "none"), (0, "cheap")])));
    assert!(!matches(history(["a", "b"], [(1, "cheap"), (0, "none")])));
    assert!(!matches(history(["x", "y"], [(1, "cheap"), (0, "none")])));
}

#[test]
fn a_file_or_a_setting_must_be_equal_however_generated_it_looks() {
    let file = |id: &str| chat(&[json!({ "role": "system", "content": [{ "type": "input_file", "file_id": id }] })]);
    let setting = |id: &str| request(Kind::Completion, "model", Shape::Setting, &[json!(format!("ft:{id}"))]);
    for request in [&file as &dyn Fn(&str) -> _, &setting] {
        let recording = Session::recording();
        recording.record(&request(UUID[0]), &says("Done."));
        assert!(recording.reopened(REPLAY).ask(&request(UUID[1])).is_err());
    }
}

#[test]
fn a_miss_names_the_first_real_difference_and_shows_no_personal_value() {
    let template = "Today is <2026-01-05|2031-07-19>. Write to <ada|bob>@example.com about card 4111 1111 1111 1111.";
    let why = replayed("system", template, "").unwrap_err();
    assert!(why.contains("the system prompt, at messages[0].content: a masked value differs"), "{why}");
    assert!(
        why.contains("[email] about card [card]") && !why.contains("example.com") && !why.contains("1111"),
        "{why}"
    );

    let why = replayed("get_user", r#"{"password": "<hunter2-old|hunter2-new>"}"#, "").unwrap_err();
    assert!(why.contains("a tool's result, at messages[2].content.password") && !why.contains("hunter"), "{why}");
}

#[test]
fn any_two_texts_are_compared_without_a_panic() {
    let pieces = [
        "2026-12-29",
        "T10:00:01Z",
        "Today is ",
        "é",
        "😀",
        "/tmp/tmpabcdef",
        "/home/ada/shop",
        "/ci/work/shop",
        UUID[0],
        UUID[1],
        "refund_id: ",
        "1",
        "17",
        "0.25",
        "s",
        " ",
        "-",
        "_",
        "{\"a\":",
        "}",
        "1798538400",
        "9999-99-99",
        "took ",
    ];
    let mut dice = seamline_core::dice::Dice::new("texts".to_owned());
    let mut piece = || pieces[dice.roll() as usize % pieces.len()];
    let mut matched = 0;
    for _ in 0..1000 {
        let template = format!("{}{}<{}|{}>{}{}", piece(), piece(), piece(), piece(), piece(), piece());
        matched += usize::from(replayed("refund", &template, &[piece(), piece()].concat()).is_ok());
    }
    assert!((1..500).contains(&matched), "{matched}");
}
