//! Whether to ask a busy endpoint again, and after how long.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

const MAX_TRIES: u32 = 4;
/// The limit for all the waits of one question. Quotas are mostly counted by the minute.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(60);
/// The first wait where the endpoint names none. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// The failed tries of one question.
#[derive(Default)]
pub(super) struct Retries {
    tries: u32,
    waited: Duration,
}

/// What follows a refusal.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Next {
    Wait(Duration),
    /// The endpoint has refused this many times.
    OutOfTries(u32),
    /// The endpoint asks for this wait, which is more than is left.
    TooLong(Duration),
    /// Asking again would get the same answer.
    Final,
}

impl Retries {
    pub(super) fn after(&mut self, status: StatusCode, headers: &HeaderMap) -> Next {
        // 529 is how some providers say that they are overloaded.
        if !matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504 | 529) {
            return Next::Final;
        }
        self.tries += 1;
        if self.tries >= MAX_TRIES {
            return Next::OutOfTries(self.tries);
        }
        let left = MAX_TOTAL_WAIT - self.waited;
        let pause = match requested_wait(headers, Timestamp::now()) {
            Some(pause) if pause > left => return Next::TooLong(pause),
            Some(pause) => pause,
            None => left.min(FIRST_WAIT * 2_u32.pow(self.tries - 1)),
        };
        self.waited += pause;
        Next::Wait(pause)
    }
}

/// `retry-after-ms` is the more exact, so it wins. `Retry-After` holds seconds or a date.
fn requested_wait(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms").and_then(|text| text.parse::<f64>().ok())
        && let Ok(pause) = Duration::try_from_secs_f64(milliseconds / 1000.0)
    {
        return Some(pause);
    }
    let text = header(headers, RETRY_AFTER.as_str())?;
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text).ok()?;
    // A date that has passed means "now".
    Some(Duration::try_from(date.duration_since(now)).unwrap_or_default())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use http::{HeaderName, HeaderValue};

    use super::*;

    fn headers(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))).collect()
    }

    #[test]
    fn a_wait_is_read_in_each_form_and_nonsense_is_no_wait() {
        let now = "2026-10-21T07:28:00Z".parse().unwrap();
        for (pairs, milliseconds) in [
            (&[("retry-after", "2")][..], Some(2000)),
            (&[("retry-after", "2"), ("retry-after-ms", "250")], Some(250)),
            (&[("retry-after", "2"), ("retry-after-ms", "soon")], Some(2000)),
            (&[("retry-after", "Wed, 21 Oct 2026 07:28:05 GMT")], Some(5000)),
            (&[("retry-after", "Wed, 21 Oct 2026 07:27:00 GMT")], Some(0)),
            (&[("retry-after", "-1")], None),
            (&[("retry-after", "NaN")], None),
            (&[("retry-after", "1e300")], None),
            (&[], None),
        ] {
            assert_eq!(requested_wait(&headers(pairs), now), milliseconds.map(Duration::from_millis), "{pairs:?}");
        }
    }

    #[test]
    fn the_waits_of_one_question_share_one_limit() {
        let (mut retries, busy) = (Retries::default(), headers(&[("retry-after", "40")]));
        assert_eq!(retries.after(StatusCode::TOO_MANY_REQUESTS, &busy), Next::Wait(Duration::from_secs(40)));
        assert_eq!(retries.after(StatusCode::TOO_MANY_REQUESTS, &busy), Next::TooLong(Duration::from_secs(40)));
    }
}
