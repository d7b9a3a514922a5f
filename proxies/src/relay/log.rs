//! What a relay logs about its upstream. No line quotes a URL's path or query, a header or a body.

use seamline_platform::{LogLimit, log_limited};

/// The name of one relay, and its allowance for each kind of event.
#[derive(Default)]
pub(crate) struct UpstreamLog {
    name: String,
    failures: LogLimit,
    broken_replies: LogLimit,
}

impl UpstreamLog {
    pub(crate) fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// A request could not be passed on, or got no reply.
    pub(crate) fn failed(&self, reason: &str) {
        log_limited!(self.failures, WARN, listener = %self.name, "{reason}");
    }

    /// A reply began and did not end. It is no warning, since an open event stream ends so whenever its server stops.
    pub(crate) fn reply_broke_off(&self, reason: &str) {
        log_limited!(self.broken_replies, INFO, listener = %self.name, "{reason}");
    }
}
