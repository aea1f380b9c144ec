//! Resets and false alarms that users reported in 2026. Readings that a report leaves out are filled in.

use usage_governor::model::*;

use super::*;
use Step::*;

/// Readings come 10 minutes apart.
#[derive(Clone, Copy)]
enum Step {
    Reads(i32),
    Hit,
    /// The reset time becomes a whole window from now.
    Restarts,
    /// The reset time becomes this many hours after the start.
    EndsAt(i64),
    Undated,
}

/// The report, its steps, the journal's last word, and where the gauge then stands.
type Case<'a> = (&'a str, &'a [Step], &'a str, f64);

fn check(start: Scene, cases: &[Case]) {
    for (report, steps, last, used) in cases {
        let scene = steps.iter().fold(start.clone(), |scene, step| match *step {
            Reads(points) => scene.reads(points.into()).wait(10),
            Hit => scene.hit().wait(10),
            Restarts => scene.restarted(),
            EndsAt(hours) => scene.until(START + Span::hours(hours)),
            Undated => scene.until(None),
        });
        assert_eq!((scene.last().as_str(), scene.used()), (*last, *used), "{report}");
    }
}

#[test]
fn anthropic_resets_with_auto_apply_on() {
    const RESTORED: &str = "applied: automatic";
    let start = Scene::claude().auto_apply();
    check(start.clone(), &[("27 Feb, 5h", &[Reads(83), Restarts, Reads(22), Reads(22)], "confirmed", 83.0)]);
    let weekly: &[Case] = &[
        ("27 Feb", &[Reads(84), Restarts, Reads(2), Reads(2)], RESTORED, 2.0),
        ("23 Apr", &[EndsAt(9), Reads(60), Reads(0), Reads(0), Reads(2)], RESTORED, 2.0),
        ("23 Apr, a short new week", &[Reads(60), EndsAt(100), Reads(0), Reads(0)], RESTORED, 0.0),
        ("15 May", &[Reads(60), Undated, Reads(1), Reads(1)], "confirmed", 60.0),
        ("1 Jun, left idle", &[Reads(67), Reads(0), Reads(0)], "confirmed", 67.0),
        ("10 Jun, then used", &[Reads(55), Reads(0), Reads(1)], RESTORED, 1.0),
        ("16 Jul", &[Reads(73), Reads(0), Reads(73), Reads(0), Reads(6)], "confirmed", 73.0),
        ("a date for one token only", &[Reads(60), Restarts, Reads(0), Undated, Reads(0)], "confirmed", 60.0),
        ("a misread panel", &[Reads(60), Reads(3), Reads(60)], "skipped: rebound", 60.0),
        ("a new date, no refill", &[Reads(60), Restarts, Reads(60), Reads(60)], "", 60.0),
        ("0% and still refused", &[Hit, Reads(0), Reads(0), Hit], "skipped: newer-limit-hit", 100.0),
        ("half as much capacity again", &[Reads(60), Reads(40), Reads(41)], "confirmed", 60.0),
    ];
    check(start.weekly(), weekly);
}

#[test]
fn openai_resets_in_shadow_mode() {
    const FOLLOWED: &str = "applied: vendor-gauge";
    let weekly: &[Case] = &[
        ("a global reset", &[Reads(70), Restarts, Reads(0), Reads(0)], FOLLOWED, 0.0),
        ("August", &[Reads(53), Restarts, Reads(0), Reads(1)], FOLLOWED, 1.0),
        ("a redeemed credit", &[Hit, Restarts, Reads(1), Reads(1)], FOLLOWED, 1.0),
        ("28 Jul, a sliding date", &[Reads(100), Restarts, Reads(0), Restarts, Reads(0)], "confirmed", 100.0),
        ("a new date, no refill", &[Reads(70), Restarts, Reads(70), Reads(70)], "", 70.0),
        ("two states", &[Reads(61), EndsAt(48), Reads(25), EndsAt(72), Reads(62)], "skipped: rebound", 62.0),
        ("taken back", &[Reads(80), Restarts, Reads(0), Reads(0), Reads(82)], "undone", 82.0),
        ("a passing zero", &[Reads(70), Reads(0), Reads(0), Reads(70)], "skipped: rebound", 70.0),
    ];
    check(Scene::codex().weekly(), weekly);
}
