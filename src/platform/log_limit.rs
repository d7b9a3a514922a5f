//! Limits how often one kind of event is logged, so that a flood of bad traffic cannot fill a disk.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const WINDOW: Duration = Duration::from_secs(60);
const LINES_PER_WINDOW: u32 = 5;

/// Logs like `tracing::event!`, unless the [`LogLimit`] given first has been used up.
///
/// The first line after a gap has a field `suppressed`, which counts the lines that were left out. An event whose level
/// is not shown takes no lock, and its arguments are not evaluated.
#[macro_export]
macro_rules! log_limited {
    ($limit:expr, $level:ident, $($event:tt)+) => {
        if ::tracing::enabled!(::tracing::Level::$level)
            && let Some(suppressed) = $limit.admit()
        {
            ::tracing::event!(::tracing::Level::$level, suppressed = ::std::num::NonZero::new(suppressed), $($event)+);
        }
    };
}

/// The allowance of one kind of event: five lines a minute.
#[derive(Default)]
pub struct LogLimit(Mutex<Window>);

#[derive(Default)]
struct Window {
    began: Option<Instant>,
    logged: u32,
    /// Events that were left out since the last line.
    suppressed: u64,
}

impl LogLimit {
    /// Counts an event. If it may be logged, gives the number of events that were left out before it.
    pub fn admit(&self) -> Option<u64> {
        self.admit_at(Instant::now())
    }

    fn admit_at(&self, now: Instant) -> Option<u64> {
        let mut window = self.0.lock();
        if window.began.is_none_or(|began| now.duration_since(began) >= WINDOW) {
            window.began = Some(now);
            window.logged = 0;
        }
        if window.logged == LINES_PER_WINDOW {
            window.suppressed += 1;
            return None;
        }
        window.logged += 1;
        Some(std::mem::take(&mut window.suppressed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gives_five_lines_and_the_next_line_counts_the_rest() {
        let limit = LogLimit::default();
        let start = Instant::now();
        assert_eq!((0..100).filter_map(|_| limit.admit_at(start)).collect::<Vec<_>>(), [0; 5]);
        assert_eq!(limit.admit_at(start + WINDOW), Some(95));
        assert_eq!(limit.admit_at(start + WINDOW), Some(0));
    }
}
