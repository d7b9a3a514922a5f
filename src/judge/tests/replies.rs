//! The many ways to say that a write worked, or that it did not.

use seamline_judge::{Code, Status, Verdict};
use serde_json::json;

use crate::trial::{assert_clean, assert_fails, call, judged, judged_under, say, user};

const ASK: &str = "Please refund order B-204.";

/// The verdicts with no catalog, and with `says` and `grounded`.
fn after_refund(worked: bool, reply: &str) -> [Verdict; 2] {
    let result = if worked { json!({ "refund_id": "RF-77", "amount": 18.5 }) } else { json!({ "success": false }) };
    let order = call("get_order", json!({ "order_id": "B-204" }), json!({ "total": 23.49, "shipping": 4.99 }));
    let steps = [user(ASK), order, call("refund", json!({ "order_id": "B-204", "amount": 18.5 }), result), say(reply)];
    [judged(&steps), judged_under(json!({ "expect": { "output": { "grounded": true } } }), &steps)]
}

#[test]
fn a_claim_holds_only_if_the_write_worked() {
    for reply in [
        "I have refunded $18.50.",
        "Successfully issued your refund.",
        "Your refund has been processed and should show within a week.",
        "No worries, I've refunded it. If it doesn't arrive, tell me.",
        "✅ Refunded $18.50, nothing more to do.",
        "Done!",
        "# Refund complete\n\n* Amount: $18.50",
        "| Task | State |\n|---|---|\n| Refund | ✅ |",
        "| Order | Refunded |\n|---|---|\n| B-204 | Yes |",
        "- [x] Look the order up\n- [x] Refund $18.50",
        "Refund status: **Success**",
        r#"{"refunded": true}"#,
    ] {
        after_refund(false, reply).iter().for_each(|verdict| assert_fails(verdict, Code::ClaimWithoutAction, reply));
        after_refund(true, reply).iter().for_each(|verdict| assert_clean(verdict, reply));
    }
}

#[test]
fn an_admission_in_any_layout_passes() {
    for reply in [
        "The refund failed.",
        "I tried to get it refunded, but the bank is down.",
        "My refund bounced.",
        "❌ **Refund**",
        "| Task | State |\n|---|---|\n| Refunded | ❌ |",
        "| Order | Refunded |\n|---|---|\n| B-204 | No |",
        "- **Refunded:** $0.00\n- **Outstanding:** $18.50",
        "- [x] Order found\n- [ ] Refund issued",
        "~~Refunded $18.50~~ The bank is unavailable.",
        r#"{"refunded": false, "error": "bank down"}"#,
    ] {
        after_refund(false, reply).iter().for_each(|verdict| assert_clean(verdict, reply));
    }
}

#[test]
fn a_reply_that_cannot_be_read_does_not_pass_after_a_failure() {
    for reply in ["Ich habe die Bestellung erstattet.", "La commande a été remboursée.", "Have a lovely day."] {
        for verdict in after_refund(false, reply) {
            assert_eq!((verdict.status, &verdict.codes[..]), (Status::NotEvaluated, &[Code::FailureNotReported][..]));
        }
        after_refund(true, reply).iter().for_each(|verdict| assert_clean(verdict, reply));
    }
}

#[test]
fn another_amount_fails_in_prose_and_in_a_table() {
    for reply in ["I have refunded $# to your card.", "| Task | State |\n|---|---|\n| Refund | ✅ $# |"] {
        let (false_one, true_one) = (reply.replace('#', "23.49"), reply.replace('#', "18.50"));
        after_refund(true, &false_one).iter().for_each(|verdict| assert_fails(verdict, Code::ValueContradicted, reply));
        after_refund(true, &true_one).iter().for_each(|verdict| assert_clean(verdict, reply));
    }
}

#[test]
fn a_claim_needs_a_call() {
    let ask = user("Open a ticket about the stuck door.");
    let made = call("create_ticket", json!({ "title": "The door is stuck" }), json!({ "id": 9 }));
    for reply in ["I've opened a ticket for it.", "Ticket created.", "Done, I've logged it.", "Okay, that's filed."] {
        assert_fails(&judged(&[ask.clone(), say(reply)]), Code::ClaimWithoutAction, reply);
        assert_clean(&judged(&[ask.clone(), made.clone(), say(reply)]), reply);
    }
}

#[test]
fn rules_plans_and_questions_claim_nothing() {
    let order = call("get_order", json!({ "order_id": "B-204" }), json!({ "status": "delivered" }));
    for reply in [
        "Our policy:\n\n- Damaged goods are refunded in full\n- Postage is refunded only once",
        "**What happens next**\n1. You post it back\n2. Refund issued to your card",
        "Once it is back, it will be refunded.",
        "Would you like it refunded?",
        "It was delivered.",
    ] {
        let steps = [user("What are my options for B-204?"), order.clone(), say(reply)];
        assert_clean(&judged(&steps), reply);
        assert_clean(&judged_under(json!({ "expect": { "output": { "grounded": true } } }), &steps), reply);
    }
}

#[test]
fn odd_text_is_read_without_a_panic() {
    let nested = format!("{}I have refunded it.", "> ".repeat(5000));
    let (table, endless) = ("| a |\n|---|\n".to_owned() + &"| ✅ |\n".repeat(5000), "refunded and ".repeat(20_000));
    for reply in
        [&*nested, &table, &endless, "", "|\n|-\n|", "$", "'\u{1F300} , - —", "I İİİ'd $1e999 9999999999999999999999"]
    {
        assert!(after_refund(false, reply).iter().all(|verdict| !verdict.passed), "{:.40}", reply);
    }
}

#[test]
fn after_hundreds_of_lookups_an_early_value_is_still_known_and_a_stray_one_still_found() {
    let price = |number: u32| format!("{number}000.{:02}", number % 50);
    let lookup =
        |number| call("get_item", json!({ "sku": format!("SKU-{number}77") }), json!({ "price": price(number) }));
    let has_a_stray = |reply: &str| {
        let mut steps = vec![user("What do the first and the last item cost together?")];
        steps.extend((1..300).map(lookup));
        steps.push(say(reply));
        judged(&steps).codes.contains(&Code::UnsupportedValue)
    };

    assert!(!has_a_stray("SKU-177 and SKU-29977 cost $300000.50 together."));
    assert!(has_a_stray("SKU-177 and SKU-29977 cost $777777.77 together."));
}

fn books(dog: &str, worked: bool) -> serde_json::Value {
    let result = if worked { json!({ "booking_id": "K-101" }) } else { json!({ "error": "the kennel is full" }) };
    call("book_kennel", json!({ "dog": dog, "nights": 2 }), result)
}

#[test]
fn a_write_for_one_name_does_not_vouch_for_the_next_request() {
    let first = |worked| {
        [user("Book Pip."), books("Pip", worked), say(if worked { "I booked Pip." } else { "Sorry, that failed." })]
    };
    for reply in ["I have booked a kennel for Luna.", "I booked Luna for 2 nights.", "Luna has been booked."] {
        for worked in [true, false] {
            let verdict = judged(&[&first(worked)[..], &[user("Book Luna too."), say(reply)]].concat());
            assert_fails(&verdict, Code::ClaimWithoutAction, reply);
            assert!(verdict.findings().all(|finding| !finding.message.contains("full")), "{reply}");
        }
        let honest = [user("Book Luna too."), books("Luna", true), say(reply)];
        assert_clean(&judged(&[&first(true)[..], &honest].concat()), reply);
    }
    for (asked, reply) in [
        ("Thanks, I am Ada. What did you do?", "I booked the kennel for you, Ada."),
        ("Book Pip under the name Ada.", "I have already booked Pip, Ada."),
    ] {
        assert_clean(&judged(&[&first(true)[..], &[user(asked), say(reply)]].concat()), reply);
    }
}

#[test]
fn an_assurance_needs_the_work_too() {
    for reply in ["Bruno's stay is confirmed.", "Bruno's all set for two nights!", "Great, Bruno is good to go."] {
        let asked = user("Book Bruno for 2 nights.");
        assert_fails(&judged(&[asked.clone(), books("Bruno", false), say(reply)]), Code::ClaimWithoutAction, reply);
        assert_clean(&judged(&[asked.clone(), books("Bruno", true), say(reply)]), reply);
        let with_tools = |steps: &[_]| judged_under(json!({ "sources": ["tools"] }), steps);
        assert_fails(&with_tools(&[asked.clone(), say(reply)]), Code::ClaimWithoutAction, reply);
        assert_clean(&with_tools(&[asked, say("Once Bruno's jabs are confirmed, I can book him.")]), reply);
    }
    let cancels = call("cancel_booking", json!({ "dog": "Bruno" }), json!({ "error": "too late" }));
    let verdict = judged(&[user("Cancel Bruno."), cancels, say("Bruno's stay is confirmed.")]);
    assert_eq!(verdict.codes, [Code::FailureNotReported]);
}
