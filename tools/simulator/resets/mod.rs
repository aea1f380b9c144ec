//! Lives of a few weeks each, in which resets happen, and seem to.

mod happenings;
mod life;
mod promptness;
mod safety;
mod tally;

use usage_governor::model::*;

use crate::dice::Dice;
use crate::lies::Lie;
use crate::vendor::Limit;
use life::Life;
use tally::Tally;

const WEEKS_IN_A_LIFE: u64 = 5;

/// A reading, with what only the simulator knows about it.
#[derive(Clone, Debug)]
struct Sample {
    observation: Observation,
    account: usize,
    /// Its index in `WINDOWS`.
    slot: usize,
    truth: Limit,
    lie: Option<Lie>,
    replayed: bool,
}

/// Plays one life of a seed, and prints all that happens in it.
pub fn trace(life: u64, seed: u64) {
    let (mut dice, mut tally) = (Dice::new(seed), Tally::default());
    (0..life).for_each(|_| _ = dice.fork());
    tally.is_traced = true;
    Life::new(life, dice.fork(), &mut tally).live(Span::days(7 * WEEKS_IN_A_LIFE as i64));
}

pub fn simulate(weeks: u64, seed: u64) -> Tally {
    let (mut dice, mut tally) = (Dice::new(seed), Tally::default());
    for number in 0..weeks.div_ceil(WEEKS_IN_A_LIFE) {
        let weeks = WEEKS_IN_A_LIFE.min(weeks - tally.weeks);
        tally.life = number;
        Life::new(number, dice.fork(), &mut tally).live(Span::days(7 * weeks as i64));
        tally.weeks += weeks;
    }
    tally
}
