//! Diagnostics on standard error.

/// Shows warnings from here on.
pub(crate) fn start() {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(std::io::stderr).init();
}
