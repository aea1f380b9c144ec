//! The rules alone: no files, no store and no clock.

mod advisory;
mod cadence;
mod capacity;
mod ceilings;
mod cuts;
mod detector;
mod enforcement;
mod gauge;
mod grades;
mod holds;
mod intake;
mod recall;
mod replay;
mod reported;
mod restore;
mod scene;
mod trial;
mod undo;
mod verdict;

use scene::{START, Scene};
use usage_governor::model::{Span, Time};

const TICK: Span = Span(1);

fn at(minutes: i64) -> Time {
    START + Span::minutes(minutes)
}

/// A tick short of `span`, `span` itself, and a tick over.
fn around(span: Span) -> [Span; 3] {
    [Span(span.0 - 1), span, Span(span.0 + 1)]
}

/// The same for a percentage, in its smallest step.
fn near(points: f64) -> [f64; 3] {
    [points - 0.01, points, points + 0.01]
}

impl Scene {
    /// A $10 budget, all spent, which a limit hit has cut to $8. It ends an hour after the start.
    fn blocked(self) -> Scene {
        self.budget(10.0).spend(10.0).wait(30).hit().wait(30)
    }

    /// Two readings of 0%, which confirm a candidate.
    fn falls(self) -> Scene {
        self.reads(0.0).wait(10).reads(0.0)
    }

    /// Readings of 0% and 1%, which verify one.
    fn resets(self) -> Scene {
        self.reads(0.0).wait(10).reads(1.0)
    }

    /// A meter at 40% that has shown a point to be worth 10 cents.
    fn calibrated(self) -> Scene {
        self.reads(30.0).wait(1).spend(1.0).reads(40.0).wait(1)
    }
}
