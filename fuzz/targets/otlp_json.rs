//! OTLP's JSON encoding.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| seamline_proxies::fuzz::otlp_json(bytes));
