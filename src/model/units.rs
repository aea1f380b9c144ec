//! Money, tokens and percentages. Sums saturate, so that no figure can wrap into a lower one.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Micro-dollars. In JSON it is a number of dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub i64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Tokens(pub i64);

/// Hundredths of a point. In JSON it is a number of points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(pub i64);

impl Money {
    pub const ZERO: Money = Money(0);

    pub fn usd(dollars: f64) -> Money {
        Money((dollars * 1e6).round() as i64)
    }

    pub fn as_usd(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// Rounds down, so that a threshold is met only when it really is.
    pub fn percent_of(self, whole: Money) -> Percent {
        match whole.0 {
            ..=0 => Percent::FULL,
            whole => Percent(i64::try_from(i128::from(self.0) * 10_000 / i128::from(whole)).unwrap_or(i64::MAX)),
        }
    }

    /// `floor(self x numerator / denominator)`, exactly.
    pub fn scale(self, numerator: i64, denominator: i64) -> Money {
        let scaled = i128::from(self.0) * i128::from(numerator) / i128::from(denominator);
        Money(i64::try_from(scaled).unwrap_or(i64::MAX))
    }
}

impl Percent {
    pub const ZERO: Percent = Percent(0);
    pub const FULL: Percent = Percent::points(100);

    pub const fn points(points: i64) -> Percent {
        Percent(points * 100)
    }

    pub fn new(points: f64) -> Percent {
        Percent((points * 100.0).round() as i64)
    }

    /// A vendor's figure. A little over 100 is an exhausted window; an epoch time in the field is no figure at all.
    pub fn reported(points: f64) -> Option<Percent> {
        (0.0..=200.0).contains(&points).then(|| Percent::new(points).min(Percent::FULL))
    }

    pub fn as_points(self) -> f64 {
        self.0 as f64 / 100.0
    }

    pub fn of(self, whole: Money) -> Money {
        whole.scale(self.0, 10_000)
    }
}

impl Mul<f64> for Percent {
    type Output = Percent;
    fn mul(self, factor: f64) -> Percent {
        Percent((self.0 as f64 * factor) as i64)
    }
}

macro_rules! arithmetic {
    ($($unit:ident),+) => {$(
        impl Add for $unit {
            type Output = $unit;
            fn add(self, other: $unit) -> $unit {
                $unit(self.0.saturating_add(other.0))
            }
        }

        impl Sub for $unit {
            type Output = $unit;
            fn sub(self, other: $unit) -> $unit {
                $unit(self.0.saturating_sub(other.0))
            }
        }

        impl AddAssign for $unit {
            fn add_assign(&mut self, other: $unit) {
                *self = *self + other;
            }
        }

        impl Sum for $unit {
            fn sum<I: Iterator<Item = $unit>>(parts: I) -> $unit {
                parts.fold($unit(0), Add::add)
            }
        }
    )+};
}

arithmetic!(Money, Tokens, Percent);

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if (1..10_000).contains(&self.0) { 4 } else { 2 };
        write!(f, "${:.decimals$}", self.as_usd())
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => write!(f, "{}", self.0),
            count => write!(f, "{},{:03}", Tokens(count / 1000), count % 1000),
        }
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 / 10) as f64 / 10.0)
    }
}

// What is stored must read back, and a negative figure would not.
impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.as_usd().max(0.0))
    }
}

impl Serialize for Percent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.as_points().max(0.0))
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Money, D::Error> {
        number(deserializer, 1e13).map(Money::usd)
    }
}

impl<'de> Deserialize<'de> for Tokens {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Tokens, D::Error> {
        number(deserializer, 1e12).map(|count| Tokens(count as i64))
    }
}

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Percent, D::Error> {
        // An overspent budget is more than 100% used, and the journal must read back what it wrote.
        number(deserializer, f64::MAX).map(Percent::new)
    }
}

impl Percent {
    /// Reads a part of a whole, which cannot be over 100.
    pub fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Percent, D::Error> {
        number(deserializer, 100.0).map(Percent::new)
    }
}

/// A number from 0 to `most`. People and models both put numbers in quotes.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D, most: f64) -> Result<f64, D::Error> {
    struct Number;

    impl serde::de::Visitor<'_> for Number {
        type Value = f64;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a plain number such as 1500 or 2.5, with no unit, comma or space")
        }

        fn visit_f64<E>(self, value: f64) -> Result<f64, E> {
            Ok(value)
        }

        fn visit_i64<E>(self, value: i64) -> Result<f64, E> {
            Ok(value as f64)
        }

        fn visit_u64<E>(self, value: u64) -> Result<f64, E> {
            Ok(value as f64)
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
            text.trim().parse().map_err(|_| E::invalid_value(serde::de::Unexpected::Str(text), &self))
        }
    }

    match deserializer.deserialize_any(Number)? {
        value if (0.0..=most).contains(&value) => Ok(value),
        value => Err(D::Error::custom(format!("{value} is out of range; use a number from 0 to {most}"))),
    }
}

/// A whole number of things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Count(pub u32);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Count, D::Error> {
        match number(deserializer, 1e6)? {
            whole if whole.fract() == 0.0 => Ok(Count(whole as u32)),
            other => Err(D::Error::custom(format!("{other} is not a whole number"))),
        }
    }
}

super::json_schema!(Count, { "type": "integer", "minimum": 0 });
super::json_schema!(Money, { "type": "number", "minimum": 0 });
super::json_schema!(Tokens, { "type": "integer", "minimum": 0 });
super::json_schema!(Percent, { "type": "number", "minimum": 0 });
