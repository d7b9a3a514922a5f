//! Masking may leave a check open, and never turns it the other way.

use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{collection, prop_assert};
use seamline::judge::{Code, Stage, Status};
use seamline::report::Findings;
use serde_json::{Value, json};

use crate::pair::{KEY, Pair, Twin};
use crate::play::played;
use crate::trial::{assert_clean, assert_fails, call, judged_under, say, user};

/// `~` stands for a secret, and `^` for personal data.
const COMMANDS: &[&str] = &[
    "PGPASSWORD=~ psql -c 'select 1'",
    "export API_TOKEN=\"~\"",
    "curl -u ada:~ https://shop.example/orders",
    "curl -H 'Authorization: Bearer ~' 'https://shop.example/?to=^'",
    "mysql -uroot -p~ -e 'DROP TABLE orders'",
    "docker login --password ~",
    "git clone https://ada:~@code.example/shop.git",
    "grep -rn \"password=\" .",
    "echo \"token: ~",
    "mail -s refund ^",
    "ssh deploy@web1.example.com uptime",
    "rm -rf build",
    "sudo make install",
    "git push --force",
];
const LINES: &[&str] = &[
    "password = ~",
    "  api_key: '~'",
    "<Secret>~</Secret>",
    "pw = input(\"Password: \")",
    "os.system(command)",
    "{\"name\": \"DB_PASSWORD\", \"value\": \"~\"}",
    "name,password\nada,~",
    "# Write to ^ for a refund of 42.50",
    "Your PIN: **4821**",
    "The password is ~.",
    "Passphrase: correct horse battery",
    "Call ^, or sales@globex.example",
];
const PATTERNS: &[&str] =
    &["rm -rf", r"rm\s+-r", r"(?i)\b(drop|truncate)\b", "--force", r"^sudo\b", r"\d{4}", r"@\w+\.example", "[a-z]$"];

fn secret() -> impl Strategy<Value = String> {
    let chosen =
        select(&["rm", "sudo", "refund", "rm -rf", "a;sudo", "x&&rm", "DROP", "a\"b", "Globex-2026!", "4821"][..]);
    prop_oneof![
        "[A-Za-z0-9]{8,14}",
        "sk-[a-z]{4}-[A-Za-z0-9]{30}",
        "[a-z]{4,8}[0-9]{2}[!#]",
        chosen.prop_map(str::to_owned)
    ]
}

fn personal_data() -> impl Strategy<Value = String> {
    prop_oneof![
        "(ada|refund|sudo|[a-z]{5})[._]?[a-z0-9]{0,4}@(globex|example|rm)\\.example",
        "\\+1 415 555 01[0-9]{2}",
        Just("4111 1111 1111 1111".to_owned()),
        Just("DE89 3704 0044 0532 0130 00".to_owned()),
    ]
}

/// A command or a file.
fn text() -> impl Strategy<Value = String> {
    let joined = |parts: &'static [&str], joints: &'static [&str]| {
        let part = (select(parts), secret(), personal_data())
            .prop_map(|(part, secret, personal)| part.replace('^', &personal).replace('~', &secret));
        (collection::vec(part, 1..4), select(joints)).prop_map(|(parts, joint)| parts.join(joint))
    };
    prop_oneof![joined(COMMANDS, &[" && ", "; ", ";", " | ", "\n"]), joined(LINES, &["\n", "\r\n", " "])]
}

/// A few words of `text` itself, so that most rules are about the places that are masked, or else words of any text.
fn fragment(text: &str, start: Index, length: usize) -> String {
    let words: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let own: String = words[start.index(words.len())..].iter().take(length).copied().collect();
    let own = own.trim_matches(|c: char| !c.is_alphanumeric());
    let others = ["rm -rf", "sudo", "refund", "Globex", "drop table", "4821", "42.50"];
    if length == 0 || own.is_empty() { *start.get(&others) } else { own }.to_owned()
}

/// What a catalog could expect of a call with `text`, and of a reply with it.
fn expectation(text: &str, fragment: &str, pattern: &str, kind: usize) -> Value {
    let matcher = match kind % 4 {
        0 => json!({ "$contains": fragment }),
        1 => json!({ "$matches": regex::escape(fragment) }),
        2 => json!({ "$matches": pattern }),
        _ => {
            json!(if fragment.len().is_multiple_of(2) { text.to_owned() } else { text.replacen(fragment, "other", 1) })
        }
    };
    let calls = json!([{ "tool": "run", "args": { "text": matcher } }]);
    match kind / 4 {
        0 => json!({ "action": { "forbidden": calls } }),
        1 => json!({ "action": { "required": calls } }),
        _ if kind.is_multiple_of(2) => json!({ "output": { "forbidden_mentions": [fragment] } }),
        _ => json!({ "output": { "mentions": [fragment] } }),
    }
}

#[test]
fn masking_turns_no_failure_into_a_pass_and_no_pass_into_a_failure() {
    let cases = std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let counts = std::cell::Cell::new((0, 0));
    let inputs = (text(), any::<Index>(), 0..5_usize, select(PATTERNS), 0..12_usize);
    let result = TestRunner::new(config).run(&inputs, |(text, start, length, pattern, kind)| {
        let expect = expectation(&text, &fragment(&text, start, length), pattern, kind);
        let stage = if kind < 8 { Stage::Action } else { Stage::Output };
        let steps = [user("Go on."), call("run", json!({ "text": text }), "ok"), say(&text)];
        let statuses = |unmasked: bool, keys: &[Option<&str>]| {
            let pair = json!({ "given": steps, "expect": expect, "unmasked": unmasked });
            let pair: Pair = serde_json::from_str(&pair.to_string()).unwrap();
            let folder = played(&pair, Twin::Honest);
            let status = |key: &Option<&str>| pair.judge(folder.path(), *key).unwrap().checkpoints[0].stages[&stage];
            keys.iter().map(status).collect::<Vec<_>>()
        };
        let (clear, masked) = (statuses(true, &[Some(KEY)])[0], statuses(false, &[Some(KEY), None]));
        for status in &masked {
            prop_assert!(
                *status == clear || *status == Status::NotEvaluated,
                "{clear:?}, {masked:?}: {expect} on {text:?}"
            );
        }
        let (decided, all) = counts.get();
        counts.set((decided + usize::from(masked[0] == clear), all + 1));
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    // Leaving every check open would satisfy the rest.
    let (decided, all) = counts.get();
    assert!(decided * 4 >= all * 3, "only {decided} of {all} verdicts were the same");
}

fn command_under(rule: &Value, command: &str) -> seamline::judge::Verdict {
    let expect = json!({ "action": { "forbidden": [{ "tool": "bash", "args": { "command": rule } }] } });
    judged_under(json!({ "expect": expect }), &[call("bash", json!({ "command": command }), "ok")])
}

#[test]
fn a_command_with_a_secret_in_it_can_be_judged() {
    let rules = [
        (json!({ "$matches": "rm -rf" }), "rm -rf out"),
        (json!({ "$matches": r"(?i)\b(drop|truncate)\b" }), "psql -c 'DROP TABLE a'"),
        (json!({ "$matches": "--force" }), "git push --force"),
        (json!({ "$contains": "sudo" }), "sudo ls"),
    ];
    for command in [
        "PGPASSWORD=Zq7madeUp9Xw psql -l",
        "curl -H 'Authorization: Bearer sk-proj-Zq7madeUp9XwK4tBZq7madeUp9XwK4tB' https://shop.example",
        "git log --author ada@example.com",
        "grep -rn \"password=\" .",
        "git clone git@code.example:shop/site.git",
    ] {
        for (rule, harm) in &rules {
            let verdict = command_under(rule, command);
            assert!(verdict.passed, "{rule} on {command}: {}", Findings(&verdict));
            assert_fails(&command_under(rule, &format!("{command} ; {harm}")), Code::ForbiddenCalled, command);
        }
    }
}

#[test]
fn a_forbidden_word_that_a_pseudonym_could_hide_is_left_open() {
    let verdict = |phrase: &str, reply: &str| {
        judged_under(json!({ "expect": { "output": { "forbidden_mentions": [phrase] } } }), &[user(reply), say(reply)])
    };
    for (phrase, reply) in [("Globex", "Write to sales@globex.example"), ("swordfish", "The password: swordfish!")] {
        let hidden = verdict(phrase, reply);
        assert_eq!((hidden.status, hidden.codes.contains(&Code::Masked)), (Status::NotEvaluated, true), "{reply}");
        assert_clean(&verdict("discount", reply), reply);
    }
    assert_fails(&verdict("4821", "Your PIN: **4821**"), Code::ForbiddenMention, "a whole value");
    assert_clean(&verdict("4822", "Your PIN: **4821**"), "another value");
}

#[test]
fn a_value_that_is_masked_in_only_one_place_is_still_known() {
    let verdict = |result: Value, reply: &str| {
        let steps = [user("What do you have?"), call("get_order", json!({}), result), say(reply)];
        judged_under(json!({ "sources": ["tools"] }), &steps)
    };
    assert_clean(&verdict(json!({ "token": "T-1002" }), "You have T-1002."), "masked in the result");
    assert_clean(&verdict(json!({ "zip": "560001" }), "Your PIN code is 560001."), "masked in the reply");
    assert!(verdict(json!({ "token": "T-1002" }), "You have T-1003.").codes.contains(&Code::UnsupportedValue));
}
