//! Recording and replaying under `seamline proxy` and `seamline run`. `tests/watch` has the same for `watch`.

mod campaign;
mod forms;
mod hurts;
mod rig;
mod stored;
mod tools;
mod wrappers;
