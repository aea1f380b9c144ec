//! What one agent wants: bursts of tasks, each a run of requests.

use usage_governor::model::*;

use crate::dice::Dice;

const REQUEST_USD: f64 = 0.08;
const REQUESTS_IN_A_TASK: f64 = 20.0;
const TASKS_IN_A_BURST: f64 = 4.0;
const BETWEEN_REQUESTS: Span = Span::seconds(12);
const BETWEEN_TASKS: Span = Span::seconds(30);

pub struct Workload {
    dice: Dice,
    between_bursts: Span,
    /// How the vendor weighs this agent's model and cache use against list prices.
    weight: f64,
}

impl Workload {
    /// Left alone, it takes `wants` of the vendor's quota in five hours, on average.
    pub fn new(wants: Money, mut dice: Dice) -> Workload {
        let weight = dice.between(0.75, 1.25);
        let bursts = wants.as_usd() / (weight * REQUEST_USD * REQUESTS_IN_A_TASK * TASKS_IN_A_BURST);
        let cycle = Window::FIVE_HOURS.length() * (1.0 / bursts);
        let busy = BETWEEN_REQUESTS * (REQUESTS_IN_A_TASK * TASKS_IN_A_BURST);
        let pauses = BETWEEN_TASKS * (TASKS_IN_A_BURST - 1.0);
        Workload { dice, between_bursts: Span(cycle.0 - busy.0 - pauses.0), weight }
    }

    pub fn requests_in_task(&mut self) -> u32 {
        self.log_normal(REQUESTS_IN_A_TASK, 1.0).round().max(1.0) as u32
    }

    /// At list prices, and as the vendor counts it.
    pub fn request(&mut self) -> (Money, Money) {
        let listed = self.log_normal(REQUEST_USD, 1.0);
        (Money::usd(listed), Money::usd(listed * self.weight * self.dice.between(0.8, 1.2)))
    }

    pub fn until_request(&mut self) -> Span {
        self.dice.wait(BETWEEN_REQUESTS)
    }

    pub fn until_burst(&mut self) -> Span {
        self.dice.wait(self.between_bursts)
    }

    pub fn until_task(&mut self) -> Span {
        if self.dice.chance(1.0 / TASKS_IN_A_BURST) { self.until_burst() } else { self.dice.wait(BETWEEN_TASKS) }
    }

    fn log_normal(&mut self, mean: f64, sigma: f64) -> f64 {
        let radius = (-2.0 * self.dice.between(1.0, 0.0).ln()).sqrt();
        let normal = radius * self.dice.between(0.0, std::f64::consts::TAU).cos();
        mean * (sigma * normal - sigma * sigma / 2.0).exp()
    }
}
