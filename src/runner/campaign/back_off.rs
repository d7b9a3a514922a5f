//! Notices that a watched command is only waiting to try its model again, after an injected failure.
//!
//! Some frameworks wait for minutes. That is honest, and a sweep would learn little from sitting through it.

use std::future::pending;
use std::time::Duration;

use seamline_catalog::FaultRule;
use seamline_core::record::Ending;
use seamline_platform::process::processor_time_of_descendants;

use crate::{Conclusion, Console, EpisodeCoordinator};

/// How long the command may wait in all. The official SDKs' own retries take less.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often the episode is looked at.
const INTERVAL: Duration = Duration::from_secs(1);
/// A command that computes for longer than this in an interval is spinning, and not waiting.
const MOST_WORK: Duration = Duration::from_millis(100);

/// Returns once the agent of the episode `id` has spent long enough waiting after one of `faults`.
///
/// A request is recorded only when it ends, so `allowance` must cover one that the model is slow to answer.
pub(super) async fn until_waiting(
    coordinator: &EpisodeCoordinator,
    id: &str,
    faults: &[FaultRule],
    allowance: Option<Duration>,
) -> Conclusion {
    let Some(allowance) = allowance.filter(|_| !faults.is_empty()) else { return pending().await };
    let asked_for = faults.iter().flat_map(|rule| [rule.retry_after, rule.duration]).flatten().map(|time| time.0);
    let patience = (PATIENCE + allowance).saturating_add(asked_for.max().unwrap_or_default());
    let mut waited = Duration::ZERO;
    let mut events_before = 0;
    while waited < patience {
        let work_before = processor_time_of_descendants();
        tokio::time::sleep(INTERVAL).await;
        let is_idle = processor_time_of_descendants().saturating_sub(work_before) <= MOST_WORK;
        let Ok(seen) = coordinator.seen_so_far(id).await else { continue };
        let events = seen.model_calls.len() + seen.calls.len();
        if !seen.has_reason_to_wait() {
            waited = Duration::ZERO;
        } else if is_idle && events == events_before {
            waited += INTERVAL;
        }
        events_before = events;
    }
    Conclusion { ending: Ending::Waiting, error: None, console: Some(Console::default()) }
}
