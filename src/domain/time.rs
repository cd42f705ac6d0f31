//! Instants, to the millisecond.

use std::{fmt, ops, str::FromStr, time::Duration};

use jiff::{Timestamp, civil, tz::TimeZone};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime, description = "RFC 3339, in UTC.")]
pub struct Time(i64);

impl Time {
    pub const EPOCH: Self = Self(0);
    /// Later than any deadline: 1 January 9000.
    pub const NEVER: Self = Self(221_845_392_000_000);
    pub const DAY: Duration = Duration::from_hours(24);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn from_secs(secs: i64) -> Self {
        Self(secs.saturating_mul(1000))
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn secs(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// Zero if `earlier` is not earlier.
    pub(crate) fn just_before(self) -> Self {
        self - Duration::from_millis(1)
    }

    pub fn since(self, earlier: Self) -> Duration {
        let millis = self.0.saturating_sub(earlier.0).max(0);
        Duration::from_millis(millis.unsigned_abs())
    }

    /// Midnight UTC of the same day.
    pub fn start_of_day(self) -> Self {
        Self(self.0 - self.0.rem_euclid(millis_in(Self::DAY)))
    }

    /// Always with three decimals, as JavaScript writes times.
    pub fn with_millis(self) -> String {
        format!("{:.3}", self.timestamp())
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

fn millis_in(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis_in(duration)))
    }
}

impl ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis_in(duration)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.0 % 1000 == 0 { 0 } else { 3 };
        write!(f, "{:.decimals$}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = String;

    /// RFC 3339 with any offset, or a bare date, which is its midnight in UTC.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(timestamp) = text.parse::<Timestamp>() {
            return Ok(Self(timestamp.as_millisecond()));
        }

        let Ok(zoneless) = text.parse::<civil::DateTime>() else {
            return Err(format!("{text:.60?} is not a time like 2026-01-31T12:00:00Z (in a URL, write + as %2B)"));
        };
        let has_time_of_day = text.contains(':');
        if has_time_of_day {
            return Err(format!("the time {text:?} has no zone; end it with Z for UTC"));
        }
        let midnight = TimeZone::UTC.to_timestamp(zoneless).map_err(|error| error.to_string())?;
        Ok(Self(midnight.as_millisecond()))
    }
}

serde_as_text!(Time);
