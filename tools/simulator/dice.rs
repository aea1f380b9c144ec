//! Seeded chance.

use usage_governor::model::Span;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(fastrand::Rng::with_seed(seed))
    }

    pub fn fork(&mut self) -> Dice {
        Dice(self.0.fork())
    }

    pub fn between(&mut self, least: f64, most: f64) -> f64 {
        least + (most - least) * self.0.f64()
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.0.f64() < share
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.u32(..choices.len() as u32) as usize]
    }

    /// Even on a logarithmic scale, so that short spans are tried as well as long ones.
    pub fn minutes(&mut self, least: f64, most: f64) -> Span {
        Span::minutes(1) * self.between(least.ln(), most.ln()).exp()
    }

    /// The wait for something that is as likely at any moment.
    pub fn wait(&mut self, mean: Span) -> Span {
        Span(1000 + (mean * -(1.0 - self.0.f64()).ln()).0)
    }
}
