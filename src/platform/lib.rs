//! All that differs from one system to another: HTTP and TLS, object storage, processes and signals.
//!
//! This crate knows nothing of records, episodes or verdicts.

pub mod client;
pub mod local_socket;
pub mod process;
pub mod runtime;
pub mod server;
pub mod shell;
pub mod signals;
pub mod store;
pub mod tls;
pub mod tunnel;

mod environment;
mod guest;
mod log_limit;
mod open_files;
mod run_queue;

pub use environment::withhold_secrets;
pub use guest::Guest;
pub use log_limit::LogLimit;
pub use open_files::path_of;
pub use run_queue::let_others_run;
