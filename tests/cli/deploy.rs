//! What a deployment needs of the program, short of an engine or a store.

use std::fs;
use std::net::TcpListener;

use crate::cli::rig::Desk;

#[test]
fn keys_are_made_once_and_the_public_one_verifies_evidence() {
    let desk = Desk::with_example();
    let (public, token) = (desk.run(&["keys"]).out, fs::read(desk.path("keys/control.token")).unwrap());
    assert_eq!(desk.run(&["keys"]).out, public);
    assert_eq!(fs::read(desk.path("keys/control.token")).unwrap(), token);

    assert_eq!(desk.run(&["log", "verify", "evidence", "--key", public.trim()]).code, 0);
    assert_eq!(desk.run(&["log", "verify", "evidence", "--key", Desk::new().run(&["keys"]).out.trim()]).code, 1);
}

#[test]
fn health_tells_an_open_port_from_a_ready_sidecar() {
    let (desk, listener) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    let health = |scheme| desk.run(&["health", &format!("{scheme}://{address}")]);
    assert_eq!(health("tcp").code, 0);
    assert_eq!(health("http").code, 1);
    health("ftp").is_refused_with("write the URL like");
}

#[test]
fn a_store_is_refused_before_any_request_without_credentials_or_the_feature() {
    let desk = Desk::with_example();
    let remedy = if cfg!(feature = "s3") { "there are no credentials" } else { "--features s3" };
    desk.write(".env", "AWS_ENDPOINT_URL=http://127.0.0.1:1");
    desk.write("seamline.yaml", "{ ship: { to: 's3://evidence' }, relays: { spans: { protocol: otlp } } }");
    for command in ["judge s3://evidence", "log verify S3://evidence/a/", "log ship evidence s3://evidence", "up"] {
        desk.run(&command.split(' ').collect::<Vec<_>>()).is_refused_with(remedy);
    }
    desk.run(&["judge", "s3://evidence", "--follow"]).is_refused_with("--follow needs a folder");
}

#[test]
#[cfg(not(feature = "parquet"))]
fn an_export_names_the_feature_that_it_needs() {
    Desk::with_example().run(&["log", "export", "evidence"]).is_refused_with("--features parquet");
}
