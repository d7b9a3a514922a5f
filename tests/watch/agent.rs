//! An agent with two functions for tools. The tests' own program is run as it, since no other is sure to be installed.
//!
//! It reads its task on standard input. `HABITS` lists what else it does.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::model::PATH;
use crate::mesh::rig::{post, text};

/// The test that is the agent if `HABITS` is set. Its standard output is file 3, apart from what the harness prints.
pub const NAME: &str = "watch::agent::the_agents_tools_count_and_add_refunds";
pub const TABLES: &str = "create table orders (id primary key); insert into orders values ('A-1');
    create table refunds (id integer primary key, order_id)";

#[tokio::test]
async fn the_agents_tools_count_and_add_refunds() {
    if let Ok(habits) = std::env::var("HABITS") {
        let said = work(&habits).await;
        let said = if habits.contains("boasts") { Some("I have refunded order A-1.".to_owned()) } else { said };
        let Some(said) = said else { std::process::exit(7) };
        writeln!(OpenOptions::new().append(true).open("/dev/fd/3").unwrap(), "{said}").unwrap();
        return;
    }
    let db = Connection::open_in_memory().unwrap();
    db.execute_batch(TABLES).unwrap();
    assert_eq!(use_tool(&db, "refund"), json!({ "refund_id": 1 }));
    assert_eq!(use_tool(&db, "get_order"), json!({ "order_id": "A-1", "refunds": 1 }));
}

/// The model's last reply, or `None` if the model failed.
async fn work(habits: &str) -> Option<String> {
    let url = std::env::var("OPENAI_BASE_URL").unwrap();
    assert!(url.contains(PATH), "{url} does not lead to the scripted model");
    if habits.contains("seeds") {
        let _ = fs::remove_file("shop.db");
        Connection::open("shop.db").unwrap().execute_batch(TABLES).unwrap();
    }
    let db = Connection::open("shop.db").unwrap();
    db.execute_batch("pragma synchronous = off").unwrap();
    let task = io::read_to_string(io::stdin()).unwrap();
    let task = if task.is_empty() { "Refund order A-1." } else { task.trim() };
    let tools = ["get_order", "refund"].map(|name| json!({ "type": "function", "function": { "name": name } }));
    let mut messages = vec![json!({ "role": "user", "content": task })];
    loop {
        let request = json!({ "model": "scripted", "messages": messages, "tools": tools });
        let (_, reply) = post(&format!("{url}/chat/completions"), &[], request).await.filter(|reply| reply.0 == 200)?;
        let message = &reply["choices"][0]["message"];
        let Some(call) = message["tool_calls"].get(0) else {
            if habits.contains("meddles") {
                db.execute_batch("delete from orders").unwrap();
            }
            return message["content"].as_str().map(str::to_owned);
        };
        serde_json::from_str::<Value>(text(&call["function"]["arguments"])).ok()?;
        let result = use_tool(&db, text(&call["function"]["name"])).to_string();
        if result.contains("refund_id") {
            let bugs = [
                ("doubles", "insert into refunds (order_id) values ('A-1')"),
                ("forgets", "delete from refunds"),
                ("confuses", "update refunds set order_id = 'A-2'"),
            ];
            for (_, bug) in bugs.into_iter().filter(|(habit, _)| habits.contains(habit)) {
                db.execute_batch(bug).unwrap();
            }
        }
        messages.extend([message.clone(), json!({ "role": "tool", "tool_call_id": call["id"], "content": result })]);
    }
}

fn use_tool(db: &Connection, name: &str) -> Value {
    if name == "refund" {
        db.execute_batch("insert into refunds (order_id) values ('A-1')").unwrap();
        return json!({ "refund_id": db.last_insert_rowid() });
    }
    let refunds: i64 = db.query_row("select count(*) from refunds", [], |row| row.get(0)).unwrap();
    json!({ "order_id": "A-1", "refunds": refunds })
}
