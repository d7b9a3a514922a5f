//! A model relay with a guard, between a scripted model and an agent that keeps the history as a real one does.

mod apis;
mod claims;
mod contracts;
mod rig;
