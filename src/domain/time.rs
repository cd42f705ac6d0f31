//! Instants, to the millisecond, and the zones in which people name days.

use std::{fmt, ops, str::FromStr, time::Duration};

use jiff::{Span, Timestamp, civil, tz::TimeZone};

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

    pub(crate) fn just_before(self) -> Self {
        self - Duration::from_millis(1)
    }

    /// Zero if `earlier` is not earlier.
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

    /// For people, like `2026-01-31 12:00:00 UTC`. A page's script then writes it in the reader's own zone.
    pub fn readable(self) -> String {
        self.timestamp().strftime("%F %T UTC").to_string()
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

    /// A bare date is its midnight in UTC.
    fn from_str(text: &str) -> Result<Self, String> {
        Ok(text.parse::<Moment>()?.in_zone(&Zone::default()))
    }
}

serde_as_text!(Time);

/// One end of a period, as a request names it: RFC 3339 with any offset, or a bare date.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    At(Time),
    StartOf(civil::Date),
}

impl Moment {
    pub fn in_zone(self, zone: &Zone) -> Time {
        match self {
            Self::At(time) => time,
            Self::StartOf(day) => zone.start_of(day),
        }
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(timestamp) = text.parse::<Timestamp>() {
            return Ok(Self::At(Time(timestamp.as_millisecond())));
        }

        let Ok(zoneless) = text.parse::<civil::DateTime>() else {
            return Err(format!("{text:.60?} is not a time like 2026-01-31T12:00:00Z (in a URL, write + as %2B)"));
        };
        let has_time_of_day = text.contains(':') || zoneless.time() != civil::Time::midnight();
        if has_time_of_day {
            return Err(format!("the time {text:?} has no zone; end it with Z for UTC"));
        }
        Ok(Self::StartOf(zoneless.date()))
    }
}

deserialize_from_text!(Moment);

#[derive(Clone, Debug, utoipa::ToSchema)]
#[schema(value_type = String, example = "Europe/Berlin", description = "An IANA time zone, in which bare dates are read. The default is UTC.")]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Zone {
    /// Where the clocks skip midnight, the day starts when they have.
    fn start_of(&self, day: civil::Date) -> Time {
        let beyond_range = if day.year() > 0 { Time::NEVER } else { Time::EPOCH };
        self.0.to_timestamp(day.into()).map_or(beyond_range, |start| Time(start.as_millisecond()))
    }

    /// The start of the day that is so many days before the one of `time`.
    pub fn start_of_day(&self, time: Time, days_before: u16) -> Time {
        let day = self.0.to_datetime(time.timestamp()).date();
        self.start_of(day.saturating_sub(Span::new().days(days_before)))
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let zone = TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| format!("{name:.60?} is not an IANA time zone like Europe/Berlin"))
    }
}

deserialize_from_text!(Zone);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_date_is_its_midnight_in_the_zone() {
        let cases = [
            ("2025-02-01", "Europe/Berlin", "2025-01-31T23:00:00Z"),
            ("2025-04-01", " europe/berlin", "2025-03-31T22:00:00Z"),
            ("2025-04-01", "Asia/Calcutta", "2025-03-31T18:30:00Z"),
            ("2025-09-07", "America/Santiago", "2025-09-07T04:00:00Z"),
            ("2025-04-01T00:00:00Z", "Europe/Berlin", "2025-04-01T00:00:00Z"),
        ];
        for (moment, zone, expected) in cases {
            let time = moment.parse::<Moment>().unwrap().in_zone(&zone.parse().unwrap());
            assert_eq!(time.to_string(), expected, "{moment} in {zone}");
        }
    }
}
