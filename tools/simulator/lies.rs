//! The ways in which a vendor's meter departs from the truth. Requests are served or refused by the truth all along.

use usage_governor::model::*;

use crate::dice::Dice;
use crate::vendor::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lie {
    StuckZero,
    UndatedZero,
    /// Zero, with a reset time that is always a whole window away.
    SlidingZero,
    /// Zero or the truth, at random.
    Flapping,
    /// A cache at the vendor repeats one answer as if it were new.
    Frozen,
    /// Starts from zero and rises with real use.
    RisingLow,
    /// Zero, with a later reset time that stays put.
    RedatedZero,
    /// A new window's reset time with the last window's figure.
    CarryOver,
}

impl Lie {
    pub const SPELLS: [Lie; 7] = {
        use Lie::*;
        [StuckZero, UndatedZero, SlidingZero, Flapping, Frozen, RisingLow, RedatedZero]
    };

    /// While it lasts, its readings are those of a real reset.
    pub fn mimics_reset(self) -> bool {
        matches!(self, Lie::RisingLow | Lie::RedatedZero)
    }
}

/// A time during which one limit's meter lies.
#[derive(Clone, Copy)]
pub struct Spell {
    pub lie: Lie,
    pub from: Time,
    pub until: Time,
    /// The truth when it began.
    pub before: Limit,
}

impl Spell {
    /// The level and reset time shown, where they are not the truth.
    pub fn shown(&self, truth: &Limit, now: Time, dice: &mut Dice) -> Option<(Percent, Option<Time>)> {
        let length = truth.window.length();
        Some(match self.lie {
            _ if now >= self.until => return None,
            Lie::Flapping if dice.chance(0.5) => return None,
            Lie::StuckZero | Lie::Flapping => (Percent::ZERO, truth.ends),
            Lie::UndatedZero => (Percent::ZERO, None),
            Lie::SlidingZero => (Percent::ZERO, Some(now + length)),
            Lie::Frozen => (self.before.level(), self.before.ends),
            Lie::RisingLow => ((truth.level() - self.before.level()).max(Percent::ZERO), truth.ends),
            Lie::RedatedZero => (Percent::ZERO, Some(self.from + length)),
            Lie::CarryOver => (truth.rolled_over.1, truth.ends.or(Some(now + length))),
        })
    }
}
