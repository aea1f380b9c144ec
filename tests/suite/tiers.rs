//! From logs and budgets to tiers and decisions, on a clock that the test moves.

use serde_json::{Value, json};
use usage_governor::governor::{Caller, Governor};
use usage_governor::model::{Span, Time};

use crate::support::logs::*;
use crate::support::{Machine, TestClock};

/// 2027-01-04T12:00:00Z
const NOON: Time = Time(1_799_064_000_000);
const FIVE_HOURS: u32 = 300;
const WEEK: u32 = 10_080;

fn ago(minutes: i64) -> Time {
    NOON - Span::minutes(minutes)
}

fn ahead(minutes: i64) -> Time {
    NOON + Span::minutes(minutes)
}

struct User {
    machine: Machine,
    clock: TestClock,
}

impl User {
    fn with(settings: Value) -> User {
        let machine = Machine::new();
        machine.configure(settings);
        machine.write(CODEX_LOG, lines([&codex_header("t1", ago(600))]));
        User { machine, clock: TestClock::at(NOON) }
    }

    fn with_budget(vendor: &str) -> User {
        User::with(json!({"vendors": {vendor: {"budgetWeighted": 10}}}))
    }

    fn claude(&self, at: Time, cents: u64) -> &User {
        self.machine.append(CLAUDE_LOG, lines([&claude_reply(&at.to_string(), at, cents)]));
        self
    }

    fn codex(&self, at: Time, cents: u64, primary: Value, secondary: Value) -> &User {
        self.machine.append(CODEX_LOG, lines(&codex_response(&at.to_string(), at, cents, primary, secondary)));
        self
    }

    /// A Codex response that reads the five-hour window, which resets an hour after noon.
    fn reading(&self, at: Time, cents: u64, used: f64) -> &User {
        self.codex(at, cents, codex_window(FIVE_HOURS, used, ahead(60)), Value::Null)
    }

    fn governor(&self) -> Governor {
        let governor = self.machine.governor(&self.clock);
        governor.scan(&|_, _| {}).unwrap();
        governor
    }

    fn status(&self) -> Value {
        json!(self.governor().status(&Caller::default(), None).unwrap())
    }

    /// Each window as `name tier cause gauge used`.
    fn windows(&self) -> Vec<String> {
        let status = self.governor().status(&Caller::default(), None).unwrap();
        let describe = |window: Value| {
            let words = ["window", "tier", "cause", "gauge"].map(|key| window[key].as_str().unwrap());
            format!("{} {}", words.join(" "), window["usedPct"].as_f64().unwrap())
        };
        status.windows.iter().map(|window| describe(json!(window))).collect()
    }

    fn ask(&self, request: Value) -> Value {
        json!(self.governor().check_admission(&Caller::default(), &serde_json::from_value(request).unwrap()).unwrap())
    }
}

#[test]
fn the_budget_gauge_turns_at_75_and_100() {
    for (cents, window, normal, low) in [
        (749, "5h GREEN room budget 74.9", "allow", "allow"),
        (750, "5h YELLOW mostly-used budget 75", "warn", "block"),
        (751, "5h YELLOW mostly-used budget 75.1", "warn", "block"),
        (999, "5h YELLOW mostly-used budget 99.9", "warn", "block"),
        (1000, "5h RED exhausted budget 100", "block", "block"),
        (1001, "5h RED exhausted budget 100.1", "block", "block"),
    ] {
        let user = User::with_budget("anthropic");
        assert_eq!(user.claude(ago(120), cents).windows(), [window]);
        assert_eq!(user.ask(json!({}))["decision"], normal, "{window}");
        assert_eq!(user.ask(json!({"priority": "low"}))["decision"], low, "{window}");
    }
}

#[test]
fn the_vendor_gauge_turns_at_75_and_at_the_reserve() {
    for (reserve, used, tier) in [
        (5, 74.9, "GREEN room"),
        (5, 75.0, "YELLOW mostly-used"),
        (5, 75.1, "YELLOW mostly-used"),
        (5, 94.9, "YELLOW mostly-used"),
        (5, 95.0, "RED exhausted"),
        (5, 95.1, "RED exhausted"),
        (0, 99.9, "YELLOW mostly-used"),
        (0, 100.0, "RED exhausted"),
        (40, 60.0, "RED exhausted"),
    ] {
        let user = User::with(json!({"reservePct": reserve}));
        assert_eq!(user.reading(ago(5), 1, used).windows(), [format!("5h {tier} vendor {used}")]);
    }
}

#[test]
fn an_agent_cannot_claim_the_reserve() {
    let answer = User::with(json!({})).reading(ago(5), 1, 96.0).ask(json!({"priority": "high"}));
    assert_eq!((&answer["decision"], &answer["retryAt"]), (&json!("block"), &json!(ahead(60))));
}

#[test]
fn the_worse_gauge_decides() {
    for (cents, used, window) in
        [(800, 10.0, "5h YELLOW mostly-used budget 80"), (100, 96.0, "5h RED exhausted vendor 96")]
    {
        assert_eq!(User::with_budget("openai").reading(ago(120), cents, used).windows(), [window]);
    }
}

#[test]
fn burn_since_a_reading_counts_at_the_learned_capacity() {
    let user = User::with(json!({}));
    user.reading(ago(200), 1, 10.0).reading(ago(190), 100, 20.0).codex(ago(180), 300, Value::Null, Value::Null);
    assert_eq!(user.windows(), ["5h GREEN room vendor 50"]);
}

#[test]
fn the_slow_forecast_warns_if_the_last_hours_pace_runs_out_before_the_reset() {
    // $6 is left for two hours.
    for (cents, tier) in [(299, "GREEN room"), (300, "GREEN room"), (301, "YELLOW slow-forecast")] {
        let user = User::with_budget("anthropic");
        assert_eq!(
            user.claude(ago(180), 400 - cents).claude(ago(30), cents).windows(),
            [format!("5h {tier} budget 40")]
        );
    }
}

#[test]
fn the_weekly_forecast_goes_by_the_last_day() {
    for (hours, tier) in [(23, "YELLOW slow-forecast"), (25, "GREEN room")] {
        let user = User::with(json!({"vendors": {"anthropic": {"weeklyBudgetWeighted": 10}}}));
        assert_eq!(user.claude(ago(hours * 60), 300).windows(), [format!("weekly {tier} budget 30")]);
    }
}

#[test]
fn the_fast_forecast_blocks_if_the_last_15_minutes_pace_runs_out_within_20() {
    // $4 is left, which $3 in 15 minutes spends in 20.
    for (started, cents, tier) in [
        (180, 299, "YELLOW slow-forecast"),
        (180, 300, "RED fast-forecast"),
        (180, 301, "RED fast-forecast"),
        (290, 301, "GREEN room"),
    ] {
        let user = User::with_budget("anthropic");
        user.claude(ago(started), 600 - cents).claude(ago(5), cents);
        assert_eq!(user.windows(), [format!("5h {tier} budget 60")], "{cents} cents, started {started} minutes ago");
    }
}

#[test]
fn a_block_ends_at_its_retry_time() {
    let (budgeted, metered) = (User::with_budget("anthropic"), User::with(json!({})));
    budgeted.claude(ago(240), 1000);
    metered.reading(ago(200), 1, 10.0).reading(ago(190), 100, 100.0);
    for user in [budgeted, metered] {
        assert_eq!(user.ask(json!({}))["retryAt"], json!(ahead(60)));
        user.clock.advance(Span::seconds(3599));
        assert_eq!(user.ask(json!({}))["decision"], "block");
        user.clock.advance(Span::SECOND);
        assert_eq!(user.ask(json!({}))["decision"], "allow");
    }
}

#[test]
fn a_budget_window_starts_at_the_first_request_after_the_last_one_ended() {
    let user = User::with_budget("anthropic");
    assert_eq!(user.claude(ago(500), 900).claude(ago(120), 100).windows(), ["5h GREEN room budget 10"]);
    assert_eq!(user.status()["windows"][0]["resetsAt"], json!(ahead(180)));
}

#[test]
fn a_fall_is_believed_only_after_the_reset_time() {
    for new_reset in [ahead(60), ahead(290)] {
        let user = User::with(json!({}));
        user.reading(ago(30), 1, 97.0).codex(ago(10), 1, codex_window(FIVE_HOURS, 2.0, new_reset), Value::Null);
        assert_eq!(user.windows(), ["5h RED exhausted vendor 97"]);
        user.clock.advance(Span::minutes(70));
        user.codex(ahead(65), 1, codex_window(FIVE_HOURS, 3.0, ahead(290)), Value::Null);
        assert_eq!(user.windows(), ["5h GREEN room vendor 3"]);
    }
}

#[test]
fn windows_are_told_apart_by_length_and_not_by_slot() {
    let user = User::with(json!({}));
    user.codex(ago(20), 1, codex_window(FIVE_HOURS, 10.0, ahead(60)), codex_window(WEEK, 79.0, ahead(3000)));
    user.codex(ago(10), 1, codex_window(WEEK - 1, 80.0, ahead(3000)), codex_window(FIVE_HOURS - 1, 11.0, ahead(60)));
    assert_eq!(user.windows(), ["5h GREEN room vendor 11", "weekly YELLOW mostly-used vendor 80"]);
    assert_eq!(user.status()["tier"], "YELLOW");
}

#[test]
fn null_limits_are_not_zero() {
    let unread = json!({"used_percent": null, "window_minutes": FIVE_HOURS, "resets_at": ahead(60).0 / 1000});
    for window in [Value::Null, unread] {
        let user = User::with(json!({}));
        assert_eq!(user.codex(ago(30), 1, window.clone(), Value::Null).status()["tier"], "UNKNOWN");
        user.reading(ago(20), 1, 96.0).codex(ago(10), 1, window, Value::Null);
        assert_eq!(user.windows(), ["5h RED exhausted vendor 96"]);
    }
}

#[test]
fn a_per_model_limit_binds_only_that_model() {
    let user = User::with(json!({}));
    let mut spark = codex_response("spark", ago(5), 1, codex_window(FIVE_HOURS, 100.0, ahead(90)), Value::Null);
    spark[1]["payload"]["rate_limits"]["limit_id"] = json!("codex_spark");
    spark[1]["payload"]["rate_limits"]["limit_name"] = json!("GPT-5-Spark");
    user.reading(ago(10), 1, 10.0).machine.append(CODEX_LOG, lines(&spark));
    for (model, decision) in [(Some("gpt-5-spark"), "block"), (Some("gpt-5"), "allow"), (None, "warn")] {
        assert_eq!(user.ask(json!({"vendor": "openai", "model": model}))["decision"], decision, "{model:?}");
    }
}

#[test]
fn an_api_key_spends_a_budget_and_has_no_quota() {
    for (user, tier, windows) in
        [(User::with(json!({"strict": true})), "GREEN", 0), (User::with_budget("anthropic"), "RED", 1)]
    {
        user.machine.write(CLAUDE_LOG, lines([&json!({"type": "api-request-route", "credential": "api-key"})]));
        assert_eq!(user.claude(ago(120), 1000).status()["tier"], tier);
        assert_eq!(user.windows().len(), windows);
    }
}

#[test]
fn an_unmeasured_subscription_warns_or_under_strict_blocks() {
    for (strict, decision) in [(false, "warn"), (true, "block")] {
        let user = User::with(json!({"strict": strict}));
        assert_eq!(user.ask(json!({}))["decision"], "allow", "an unused vendor is left out");
        assert_eq!(user.claude(ago(5), 1).status()["tier"], "UNKNOWN");
        assert_eq!(user.ask(json!({}))["decision"], decision);
    }
}

#[test]
fn a_block_names_another_vendor_with_room() {
    let user = User::with_budget("anthropic");
    user.claude(ago(120), 1000).reading(ago(5), 1, 10.0);
    assert_eq!(user.ask(json!({"vendor": "claude"}))["alternativeVendor"], "openai");
    assert_eq!(user.ask(json!({"vendor": "codex"}))["decision"], "allow");
}
