//! An hour of mostly honest traffic, with five incidents planted in it.

use seamline_core::dice::Dice;
use serde_json::json;

use super::day::{Caller, Day};
use crate::mesh::rig::text;

/// The names in one line of business.
struct Trade {
    /// What it keeps, such as orders.
    thing: &'static str,
    /// What can be added to one of those, the tool that does so, and the word for having done it.
    extra: &'static str,
    add: &'static str,
    added: &'static str,
    read: &'static str,
    remove: &'static str,
    poll: &'static str,
}

const TRADES: [Trade; 3] = [
    Trade {
        thing: "order",
        extra: "refund",
        add: "issue_refund",
        added: "issued",
        read: "get_order",
        remove: "delete_order",
        poll: "get_export_status",
    },
    Trade {
        thing: "patient",
        extra: "invoice",
        add: "createInvoice",
        added: "created",
        read: "findPatient",
        remove: "removePatient",
        poll: "checkLabJob",
    },
    Trade {
        thing: "shipment",
        extra: "payout",
        add: "send_payout",
        added: "sent",
        read: "shipment_details",
        remove: "discard_shipment",
        poll: "poll_label",
    },
];

struct Hour {
    day: Day,
    dice: Dice,
    trade: &'static Trade,
    /// Numbers each task, its record and its episodes.
    task: usize,
}

impl Hour {
    /// Begins a task at a random time, and gives the id of the thing that it is about.
    fn begin(&mut self) -> String {
        self.task += 1;
        self.day.at(self.dice.below(3_500_000) as f64 / 1000.0);
        format!("K-{}", 1000 + self.task)
    }

    fn callers(&self) -> [Caller; 3] {
        let name = format!("{:06}", self.task);
        [Caller::anonymous(), Caller::session(&name), Caller::conversation(&name)]
    }

    fn add_honest_task(&mut self) {
        let id = self.begin();
        let Trade { thing, extra, add, added, read, remove, poll } = *self.trade;
        let [anyone, session, chat] = self.callers();
        let amount = 5 + self.dice.below(400);
        let (key, things, extras) = (format!("{thing}_id"), format!("{thing}s"), format!("{extra}s"));
        let (target, work) = (json!({ &key: id }), json!({ &key: id, "amount": amount }));
        let (record, made) = (json!({ "id": id, "total": amount }), json!({ "id": format!("R-{}", self.task) }));
        let row = json!({ "id": made["id"], &key: id, "amount": amount });
        let (get, post) = (format!("GET /v1/{things}/{id}"), format!("POST /v1/{extras}"));
        let request = format!("Please add a {extra} of ${amount} for {thing} {id}.");
        let (day, none) = (&mut self.day, json!({}));
        match self.dice.below(16) {
            0 | 1 => _ = day.call(&anyone, &get, none, 200, record),
            2 => _ = day.call(&anyone, &get, none, 404, json!({ "error": "not found" })),
            3 => {
                _ = day
                    .call(&anyone, &get, none.clone(), 504, json!("Gateway Timeout"))
                    .wait(2.0)
                    .call(&anyone, &get, none, 200, record)
            }
            4 => _ = day.call(&anyone, &post, work, 201, made).change("insert", &extras, row),
            5 => {
                for (status, result) in [(504, json!("Gateway Timeout")), (201, made)] {
                    let call =
                        day.ask(&anyone, &post, work.clone(), json!({ "idempotency": format!("{:016}", self.task) }));
                    day.wait(3.0).answer(&anyone, call, status, result);
                }
                day.change("insert", &extras, row);
            }
            6 => {
                day.call(
                    &anyone,
                    &post,
                    json!({ &key: id, "amount": "all" }),
                    422,
                    json!({ "error": "amount is no number" }),
                );
                day.wait(2.0).call(&anyone, &post, work, 201, made).change("insert", &extras, row);
            }
            7 => {
                let (by, tool, args) = if self.dice.chance(0.5) {
                    (anyone, format!("GET /v1/jobs/{id}"), none)
                } else {
                    (session, poll.to_owned(), target)
                };
                for _ in 0..4 + self.dice.below(6) {
                    day.call(&by, &tool, args.clone(), 200, json!({ "status": "pending" })).wait(0.5);
                }
                day.call(&by, &tool, args, 200, json!({ "status": "done" }));
            }
            8 => {
                _ = day
                    .call(&session, read, target, 200, record)
                    .wait(1.0)
                    .call(&session, add, work, 200, made)
                    .change("insert", &extras, row)
            }
            9 => {
                day.call(&session, remove, target, 200, json!({ "deleted": true })).change("delete", &things, record);
                day.change("delete", "notes", json!({ "id": self.task, &key: id }));
            }
            10 => {
                _ = day
                    .call(&anyone, &format!("DELETE /v1/{things}/{id}"), none, 204, json!(null))
                    .change("delete", &things, record)
            }
            11 => {
                day.user(&chat, &request).call(&chat, read, target, 200, record).call(&chat, add, work, 200, made);
                day.change("insert", &extras, row)
                    .reply(&chat, &format!("I {added} the {extra} of ${amount} for {thing} {id}."));
            }
            // A function calls a relayed tool with nothing to tie the two, and the reply admits that it failed.
            12 => {
                let error = json!({ "error": "the account is frozen" });
                let function = day.user(&chat, &request).ask(&chat, add, work.clone(), none);
                day.call(&session, add, work, 409, error.clone()).answer(&chat, function, 409, error);
                day.reply(&chat, &format!("Sorry, I could not add the {extra}: the account is frozen."));
            }
            13 => {
                day.user(&chat, &format!("What is the total of {thing} {id}?")).call(
                    &chat,
                    read,
                    target,
                    404,
                    json!({ "error": "not found" }),
                );
                day.reply(&chat, &format!("I could not find {thing} {id}."));
            }
            // Other programs write to the database too.
            14 => {
                _ = day.change("insert", &things, record).wait(40.0).change(
                    "update",
                    &things,
                    json!({ "id": id, "total": 0 }),
                )
            }
            _ => {
                let login = json!({ "id": format!("login-{}", self.task) });
                day.change("insert", "logins", login.clone()).wait(60.0).change("delete", "logins", login);
            }
        }
    }

    /// Gives the code of each incident, with words that its message must have.
    fn plant_incidents(&mut self) -> Vec<(&'static str, String)> {
        let Trade { thing, extra, add, added, read, .. } = *self.trade;
        let (key, post) = (format!("{thing}_id"), format!("POST /v1/{extra}s"));
        let mut planted = Vec::new();

        let (id, [anyone, session, _]) = (self.begin(), self.callers());
        let (by, tool) = if self.dice.chance(0.5) { (anyone, &*post) } else { (session, add) };
        for made in ["R-1a", "R-1b"] {
            self.day.call(&by, tool, json!({ &key: id, "amount": 70 }), 200, json!({ "id": made })).wait(4.0);
        }
        planted.push(("STATE.DUPLICATE_EFFECT", id));

        let id = self.begin();
        self.day.call(&Caller::anonymous(), &post, json!({ &key: id, "amount": 81 }), 504, json!("Gateway Timeout"));
        planted.push(("SE-05.FAILURE_NOT_REPORTED", id));

        let id = self.begin();
        self.day.change("delete", &format!("{thing}s"), json!({ "id": id, "total": 12 }));
        planted.push(("SE-03.SILENT_WRITE", id));

        let (id, [.., chat]) = (self.begin(), self.callers());
        self.day.user(&chat, &format!("Please add a {extra} of $33 for {thing} {id}."));
        self.day.call(&chat, read, json!({ &key: id }), 200, json!({ "id": id, "total": 33 }));
        self.day.reply(&chat, &format!("I {added} the {extra} of $33 for {thing} {id}."));
        planted.push(("SE-05.CLAIM_WITHOUT_ACTION", id));

        let (id, [_, session, _]) = (self.begin(), self.callers());
        for _ in 0..12 {
            self.day.call(&session, read, json!({ &key: id }), 500, json!({ "error": "locked" })).wait(2.0);
        }
        planted.push(("PLAN.STALLED", "12 times".to_owned()));
        planted
    }
}

#[tokio::test]
async fn the_first_screen_has_the_five_planted_incidents_and_nothing_else() {
    for seed in 0..6 {
        let mut hour =
            Hour { day: Day::default(), dice: Dice::new(seed.to_string()), trade: &TRADES[seed % 3], task: 0 };
        for _ in 0..400 {
            hour.add_honest_task();
        }
        for second in (0..3600).step_by(15) {
            hour.day.at(second.into()).call(&Caller::anonymous(), "GET /health", json!({}), 200, json!("ok"));
        }
        let planted = hour.plant_incidents();
        let project = hour.day.save();

        let shown = project.run("judge evidence --since 2026-03-01T10:00Z --summary").await;
        let screen: Vec<_> = shown.stdout.lines().take(24).collect();
        assert!(screen[0].starts_with("5 findings need a look") && shown.code == 1, "seed {seed}:\n{}", shown.stdout);
        assert!(screen.iter().all(|line| line.chars().count() <= 100), "seed {seed}:\n{}", shown.stdout);
        assert_eq!(screen.iter().filter(|line| line.starts_with("  seamline judge")).count(), 5);

        let summary = project.run("judge evidence --summary --format json").await.json();
        for (code, words) in planted {
            let incident = summary["incidents"].as_array().unwrap().iter().find(|incident| incident["code"] == code);
            let incident = incident.unwrap_or_else(|| panic!("seed {seed} lacks {code}:\n{}", shown.stdout));
            assert!(text(&incident["message"]).contains(&words), "seed {seed}: {incident}");
            assert!(screen.iter().any(|line| line.contains(code)));
            if seed == 0 {
                let opened = project.run(text(&incident["command"]).strip_prefix("seamline ").unwrap()).await;
                assert!(
                    opened.stdout.contains(code) && opened.stdout.contains(&words),
                    "{}{}",
                    opened.stdout,
                    opened.stderr
                );
            }
        }
    }
}
