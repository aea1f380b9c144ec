use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;

use chrono::{DateTime, SecondsFormat, Utc};

/// An instant, in milliseconds since the Unix epoch. Time zones exist only in presentation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// A length of time, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(pub i64);

impl Time {
    /// The last second that RFC 3339 can write.
    pub const MAX: Time = Time(253_402_300_799_000);

    pub fn from_unix_seconds(seconds: f64) -> Option<Time> {
        Some(Time((seconds * 1000.0) as i64)).filter(|time| (Time(1)..=Time::MAX).contains(time))
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0.clamp(0, Time::MAX.0)).unwrap_or_default()
    }

    pub fn floor(self, step: Span) -> Time {
        Time(self.0 - self.0.rem_euclid(step.0))
    }

    pub fn ceil(self, step: Span) -> Time {
        (self + step - Span(1)).floor(step)
    }

    /// Vendors jitter their reset times, across minute and hour boundaries too.
    pub fn same_reset(self, other: Time) -> bool {
        (self - other).0.abs() <= Span::minutes(2).0
    }

    pub fn later_reset_than(self, other: Time) -> bool {
        self > other && !self.same_reset(other)
    }
}

impl Span {
    pub const SECOND: Span = Span(1000);

    pub const fn seconds(count: i64) -> Span {
        Span(count * 1000)
    }

    pub const fn minutes(count: i64) -> Span {
        Span::seconds(count * 60)
    }

    pub const fn hours(count: i64) -> Span {
        Span::minutes(count * 60)
    }

    pub const fn days(count: i64) -> Span {
        Span::hours(count * 24)
    }

    pub fn share_of(self, whole: Span) -> f64 {
        self.0 as f64 / whole.0 as f64
    }

    pub fn std(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.0.max(0) as u64)
    }
}

impl<Zone: chrono::TimeZone> From<DateTime<Zone>> for Time {
    fn from(time: DateTime<Zone>) -> Time {
        Time(time.timestamp_millis())
    }
}

impl Add<Span> for Time {
    type Output = Time;
    fn add(self, span: Span) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Time {
    type Output = Time;
    fn sub(self, span: Span) -> Time {
        Time(self.0.saturating_sub(span.0))
    }
}

impl Sub for Time {
    type Output = Span;
    fn sub(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Sub for Span {
    type Output = Span;
    fn sub(self, other: Span) -> Span {
        Span(self.0.saturating_sub(other.0))
    }
}

impl Mul<f64> for Span {
    type Output = Span;
    fn mul(self, factor: f64) -> Span {
        Span((self.0 as f64 * factor) as i64)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Time, String> {
        let time = DateTime::parse_from_rfc3339(text);
        time.map(Time::from).map_err(|_| "expected an RFC 3339 time, such as 2027-01-04T18:00:00Z".into())
    }
}

super::as_json_string!(Time, { "type": "string" });

impl FromStr for Span {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Span, Self::Err> {
        let units = [('s', Span::SECOND), ('m', Span::minutes(1)), ('h', Span::hours(1)), ('d', Span::days(1))];
        let in_unit = |(letter, unit): (char, Span)| {
            let count: f64 = text.strip_suffix([letter, letter.to_ascii_uppercase()])?.parse().ok()?;
            (0.0..1e9).contains(&count).then(|| unit * count)
        };
        units.into_iter().find_map(in_unit).ok_or("expected a number and a unit, such as 90s, 20m, 5h or 2d")
    }
}

/// The two largest units, rounded up to the minute: `2d 3h`, `1h 5m`, `12m`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let minutes = (self.0.max(0) as u64).div_ceil(60_000);
        match (minutes / 1440, minutes / 60 % 24, minutes % 60) {
            (0, 0, minutes) => write!(f, "{minutes}m"),
            (0, hours, minutes) => write!(f, "{hours}h {minutes}m"),
            (days, hours, _) => write!(f, "{days}d {hours}h"),
        }
    }
}
