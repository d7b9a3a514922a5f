//! x
pub mod catalog;
pub mod document;
pub mod evidence;
pub mod json;
pub mod settings;
