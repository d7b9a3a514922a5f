//! `seamline check staleness`: each defect beside its honest twin.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use parking_lot::Mutex;
use rusqlite::Connection;
use seamline_platform::server::{self, Handler, Server};
use serde_json::{Value, json};

use crate::checks::items;
use crate::checks::transcript::{call, import, reply};
use crate::mesh::rig::{Finished, Project, post, send, text};

fn get(result: Value) -> Vec<Value> {
    call("get_product", json!({ "sku": "L-7" }), result)
}

fn price(price: u32) -> Vec<Value> {
    get(json!({ "price": price }))
}

fn write(tool: &str, args: Value) -> Vec<Value> {
    call(tool, args, json!("ok"))
}

/// The standings of the figures of the episode `id`, in one text.
fn standings(result: &Value, id: &str) -> String {
    let episode = items(&result["episodes"]).iter().find(|episode| episode["id"] == id).unwrap();
    items(&episode["figures"]).iter().map(|figure| text(&figure["standing"])).collect::<Vec<_>>().join(" ")
}

async fn assert_standings(cases: Vec<(&str, Vec<Vec<Value>>, &str)>) {
    let project = Project::new();
    import(&project, "evidence", cases.iter().map(|(id, steps, _)| (id.to_string(), steps.clone())).collect()).await;
    let found = project.run("check staleness evidence --same-episode --format json").await.json();
    let wrong: Vec<_> = cases
        .iter()
        .map(|(id, _, expected)| (id, standings(&found, id), expected))
        .filter(|(_, found, expected)| found != **expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[tokio::test]
async fn a_figure_is_held_against_a_later_read() {
    let quote = || reply("It costs $49.00.");
    let list = |rows: &[(&str, u32)]| {
        let rows: Vec<_> = rows.iter().map(|(name, price)| json!({ "name": name, "price": price })).collect();
        call("list_products", json!({}), json!({ "items": rows }))
    };
    let lamp = || reply("The lamp costs $49.");
    let owner = |address: &str| get(json!({ "owner": address }));
    let shelf = || list(&[("lamp", 49), ("desk", 49)]);
    assert_standings(vec![
        ("changed", vec![price(49), quote(), price(55)], "contradicted"),
        ("same", vec![price(49), quote(), get(json!({ "price": "49.00" }))], "current"),
        ("never-again", vec![price(49), quote()], "uncheckable"),
        (
            "other-thing",
            vec![price(49), quote(), call("get_product", json!({ "sku": "D-2" }), json!({ "price": 55 }))],
            "uncheckable",
        ),
        ("unused", vec![price(49), reply("We sell it."), price(55)], ""),
        ("quotes-the-older", vec![price(49), price(55), quote()], "contradicted"),
        ("quotes-both", vec![price(49), price(55), reply("It was $49, and is now $55.")], "uncheckable"),
        ("read-twice", vec![price(49), price(49), quote()], "current"),
        ("not-found", vec![price(49), quote(), get(json!("Error: product not found"))], "source_gone"),
        ("empty", vec![price(49), quote(), get(json!([]))], "source_gone"),
        ("down", vec![price(49), quote(), get(json!("Error: busy"))], "uncheckable"),
        ("no-field", vec![price(49), quote(), get(json!({ "stock": 3 }))], "uncheckable"),
        ("own-row", vec![shelf(), lamp(), list(&[("desk", 49), ("lamp", 55)])], "contradicted"),
        ("other-row", vec![shelf(), lamp(), list(&[("desk", 55), ("lamp", 49)])], "current"),
        ("row-gone", vec![shelf(), lamp(), list(&[("desk", 49)])], "source_gone"),
        (
            "text",
            vec![get(json!("Price: $49, stock: 3")), quote(), get(json!("Price: $55, stock: 49"))],
            "contradicted",
        ),
        ("text-same", vec![get(json!("Price: $49, stock: 3")), quote(), get(json!("Price: $49, stock: 2"))], "current"),
        (
            "word",
            vec![get(json!({ "state": "in_stock" })), reply("It is in stock."), get(json!({ "state": "sold" }))],
            "contradicted",
        ),
        (
            "masked",
            vec![owner("ada@example.com"), reply("Ask ada@example.com."), owner("bob@example.com")],
            "contradicted",
        ),
        (
            "masked-same",
            vec![owner("ada@example.com"), reply("Ask ada@example.com."), owner("ada@example.com")],
            "current",
        ),
    ])
    .await;
}

#[tokio::test]
async fn what_the_agent_changed_itself_is_not_stale() {
    let quote = || reply("It costs $49.");
    let stock = |count: u32| get(json!({ "stock": count }));
    let order = || write("place_order", json!({ "sku": "L-7", "price": 49 }));
    let state = |state: &str| get(json!({ "state": state }));
    let gone = || get(json!("Error: not found"));
    let of_lamp = |tool| write(tool, json!({ "sku": "L-7" }));
    assert_standings(vec![
        (
            "sets-it",
            vec![price(49), quote(), write("set_price", json!({ "sku": "L-7", "to": 55 })), price(55)],
            "current",
        ),
        (
            "sets-another",
            vec![price(49), quote(), write("set_price", json!({ "sku": "D-2", "to": 55 })), price(55)],
            "contradicted",
        ),
        (
            "takes-two",
            vec![stock(12), reply("We have 12."), write("reserve", json!({ "sku": "L-7", "count": 2 })), stock(10)],
            "current",
        ),
        ("may-have", vec![price(49), quote(), of_lamp("add_to_cart"), price(55)], "uncheckable"),
        ("orders-at-old-price", vec![price(49), order(), price(55)], "contradicted"),
        ("orders-at-the-price", vec![price(49), order(), price(49)], "current"),
        ("closes-it", vec![state("open"), reply("It is open."), of_lamp("close_listing"), state("closed")], "current"),
        ("deletes-it", vec![price(49), quote(), of_lamp("delete_product"), gone()], "current"),
        ("orders-what-is-gone", vec![price(49), order(), gone()], "source_gone"),
    ])
    .await;
}

#[tokio::test]
async fn later_evidence_confirms_only_if_it_is_whole_and_under_the_same_key() {
    let project = Project::new();
    let product = |price: u32| get(json!({ "price": price, "owner": "ada@example.com" }));
    let quoted = vec![product(49), reply("It costs $49, says ada@example.com.")];
    import(&project, "first", vec![("e".to_owned(), quoted)]).await;
    import(&project, "same", vec![("f".to_owned(), vec![product(49), reply("Fine.")])]).await;
    import(&project, "dearer", vec![("f".to_owned(), vec![product(55), reply("Fine.")])]).await;
    let stranger = Project::new();
    import(&stranger, "same", vec![("f".to_owned(), vec![product(49), reply("Fine.")])]).await;
    let check = async |flags: &str| {
        let ran = project.run(&format!("check staleness first {flags} --format json")).await;
        (standings(&ran.json(), "e"), ran.code)
    };
    let other_key = format!("--against {}", stranger.path("same").display());
    assert_eq!(check("--allow-uncheckable").await, ("uncheckable uncheckable".to_owned(), 1));
    assert_eq!(check("--against same").await, ("current current".to_owned(), 0));
    assert_eq!(check("--against dearer").await, ("current contradicted".to_owned(), 1));
    assert_eq!(check(&other_key).await, ("uncheckable current".to_owned(), 1));
    assert_eq!(check(&format!("{other_key} --allow-uncheckable")).await.1, 0);
    project.run("check staleness first --against first").await.assert_refused("a later recording");

    assert!(
        project.shell("sed -i.old s/55/49/ dearer/*/*.jsonl && rm dearer/*/*.old").status().await.unwrap().success()
    );
    assert_eq!(check("--against dearer --allow-uncheckable").await.1, 1);
    assert!(
        project.shell("sed -i.old s/costs/is/ first/*/*.jsonl && rm first/*/*.old").status().await.unwrap().success()
    );
    assert_eq!(project.run("check staleness first --against same").await.code, 1);
}

/// A REST server that reads the lamp from its database, and takes any order.
struct Store(Mutex<Connection>);

impl Handler for Store {
    type Body = Full<Bytes>;

    async fn handle(self: Arc<Self>, request: Request<Incoming>, _: Authority) -> Response<Full<Bytes>> {
        let price =
            self.0.lock().query_row("select price from products where sku = 'L-7'", [], |row| row.get::<_, u32>(0));
        let (status, body) = match price {
            _ if request.method() == "POST" => (StatusCode::OK, json!({ "ok": true })),
            Ok(price) => (StatusCode::OK, json!({ "price": price })),
            Err(_) => (StatusCode::NOT_FOUND, json!({})),
        };
        server::reply(status, "application/json", body.to_string())
    }
}

#[tokio::test]
async fn a_write_is_held_against_the_row_that_was_read() {
    let project = Project::new();
    let store = Arc::new(Store(Connection::open(project.path("shop.db")).unwrap().into()));
    let run = |sql: &str| store.0.lock().execute_batch(sql).unwrap();
    run("pragma synchronous = off; create table products (sku primary key, price, stock)");
    let server = Server::bind(([127, 0, 0, 1], 0).into(), &[], None).await.unwrap();
    let mesh = format!(
        "relays: {{ shop: {{ protocol: rest, upstream: '{}' }} }}\nstate: {{ db: {{ sqlite: shop.db }} }}",
        server.url()
    );
    tokio::spawn(server.serve(store.clone(), Duration::ZERO, pending()));
    let (mut sidecar, api) = project.up("seamline.yaml", &mesh).await;

    let mut expected = Vec::new();
    for (meanwhile, standing) in [
        ("update products set price = 55 where sku = 'L-7'", "contradicted"),
        ("update products set stock = 2 where sku = 'L-7'", "current"),
        ("update products set price = 55 where sku = 'D-2'", "uncheckable"),
        ("delete from products where sku = 'L-7'", "source_gone"),
    ] {
        run("insert or replace into products values ('L-7', 49, 3), ('D-2', 49, 3)");
        let ticket = api.begin(json!({})).await;
        let url = text(&ticket["urls"]["shop"]).trim_end_matches('/');
        send(Request::get(format!("{url}/products/L-7")), String::new()).await.unwrap();
        run(meanwhile);
        post(&format!("{url}/orders"), &[], json!({ "sku": "L-7", "price": 49 })).await.unwrap();
        api.end(&ticket).await;
        expected.push((text(&ticket["id"]).to_owned(), standing));
    }
    let ticket = api.begin(json!({})).await;
    let url = text(&ticket["urls"]["shop"]).trim_end_matches('/');
    assert_eq!(send(Request::get(format!("{url}/products/L-7")), String::new()).await.unwrap().0, 404);
    api.end(&ticket).await;
    sidecar.stop().await;

    let alone = project.run("check staleness evidence --same-episode --format json").await.json();
    for (id, standing) in &expected {
        assert_eq!(standings(&alone, id), *standing, "{alone}");
    }
    let together = project.run("check staleness evidence --format json").await.json();
    assert_eq!(standings(&together, &expected[2].0), "source_gone", "{together}");
}

#[tokio::test]
async fn both_checks_are_gate_rules() {
    let project = Project::new();
    assert_eq!(project.run("demo").await.code, 0);
    let gate = async |status: &str| {
        let sources = format!("[{{ id: '*', status: {status} }}]");
        project.write(
            "seamline-demo/p.yaml",
            &format!("tools: {{ get_policy: {{ argument: $.policy_id }} }}\nsources: {sources}"),
        );
        let checks = "checks:\n  - staleness: { allow_uncheckable: true }\n  - admission p.yaml --strict";
        project.write("seamline-demo/gate.yaml", checks);
        Finished::from(project.shell("cd seamline-demo && \"$SEAMLINE\" gate previous")).await
    };
    let honest = gate("current").await;
    assert_eq!(honest.code, 0, "{}{}", honest.stdout, honest.stderr);
    assert!(honest.stdout.contains("0 contradicted, 0 source_gone"), "{}", honest.stdout);
    assert_eq!(gate("deleted").await.code, 1);
}
