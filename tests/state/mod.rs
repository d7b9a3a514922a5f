//! The state observers, against real databases, folders, repositories and servers.

mod diff;
mod files;
mod git;
mod http;
mod paging;
mod paths;
mod postgres;
mod rig;
mod spec;
mod sqlite;
