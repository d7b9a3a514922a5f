//! The evidence log: what a record is, how it is masked, and how streams are written, read and verified.
//!
//! `docs/evidence.md` specifies the stored format. Nothing here opens a socket.

pub mod import;
pub mod keys;
pub mod log;
pub mod mask;
pub mod private;
pub mod settings;
pub mod text_file;
