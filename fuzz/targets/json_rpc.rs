//! JSON-RPC messages, and the pairing of MCP and A2A calls.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| seamline_proxies::fuzz::json_rpc(bytes));
