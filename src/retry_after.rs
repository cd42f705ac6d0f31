//! The `Retry-After` header, which providers and webhook endpoints both send.

use std::time::Duration;

use http::{HeaderMap, header};

use crate::domain::Time;

/// How long the server asks to be left alone. It may write seconds or a date.
pub fn retry_after(headers: &HeaderMap, now: Time) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(secs) = text.parse() {
        return Some(Duration::from_secs(secs));
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(Time::from_millis(date.as_millisecond()).since(now))
}
