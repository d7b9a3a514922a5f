//! Traffic that nobody begins or ends: its summary, its periods, and a log that is kept for weeks.

mod checks;
mod day;
mod generated;
mod live;
mod periods;
mod retention;
