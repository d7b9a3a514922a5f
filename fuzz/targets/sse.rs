//! Server-sent events.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| seamline_proxies::fuzz::sse(bytes));
