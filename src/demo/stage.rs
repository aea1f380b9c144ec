//! A throw-away home, a clock that starts in the past, and clients that write their logs as the real ones do.

use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::Result;
use serde_json::{Value, json};

use crate::config::{Environment, Home, PROJECT_FILE};
use crate::governor::{Governor, Setting};
use crate::model::{Span, Time};

const CODEX_LOG: &str = ".codex/sessions/rollout.jsonl";
/// Each reply costs five cents, and each dollar is one point of the weekly quota.
const REPLIES_A_DOLLAR: i64 = 20;

pub struct Stage {
    pub governor: Governor,
    /// How far the clock is behind the real one.
    behind: Arc<AtomicI64>,
    dollars_used: Cell<i64>,
    resets_at: Cell<Time>,
    /// Last, so that the store is closed before its folder goes.
    _home: tempfile::TempDir,
}

impl Stage {
    pub fn new() -> Result<Stage> {
        let folder = tempfile::Builder::new().prefix("usage-governor-demo-").tempdir()?;
        let variables = [("CLAUDE_USER_ID".into(), "demo".into())].into();
        let environment = Environment { user_home: folder.path().into(), cwd: folder.path().join("shop"), variables };
        let real = Setting::new(Home::locate(None, &environment), environment);
        let (behind, resets_at) = (Arc::new(AtomicI64::new(0)), (real.now() + Span::days(2)).floor(Span::hours(1)));
        let (lag, real_clock) = (behind.clone(), real.clock.clone());
        let clock = Arc::new(move || real_clock() - Span(lag.load(Ordering::SeqCst)));
        let governor = Governor::open(Setting { clock, offline: true, ..real })?;
        let stage = Stage { governor, behind, dollars_used: 0.into(), resets_at: resets_at.into(), _home: folder };

        let price = json!({"input": 1.25, "output": 10});
        let settings = json!({
            "notifications": false,
            "vendors": {
                "openai": {"weeklyBudgetWeighted": 100},
                "anthropic": {"budgetWeighted": 40, "weeklyBudgetWeighted": 400},
            },
            "prices": {"gpt-5": price, "claude-sonnet-5": price},
        });
        stage.write(".usage-governor/config.json", [settings])?;
        stage.write(&format!("shop/{PROJECT_FILE}"), [json!({"budgets": {"maxCostPerStoryUSD": 150}})])?;
        let (cwd, git) = (&stage.setting().environment.cwd, json!({"branch": "SHOP-142-checkout"}));
        let header = json!({"id": "checkout", "cwd": cwd, "creator_account_id": "demo", "git": git});
        stage.write(CODEX_LOG, [codex_line(stage.move_to(Span::days(7)), "session_meta", header)])?;
        Ok(stage)
    }

    pub fn setting(&self) -> &Setting {
        &self.governor.setting
    }

    pub(super) fn move_to(&self, ago: Span) -> Time {
        self.behind.store(ago.0, Ordering::SeqCst);
        self.setting().now()
    }

    pub(super) fn claude_works(&self, ago: Span, lasting: Span, dollars: i64, story: &str) -> Result<()> {
        let (start, count) = (self.move_to(ago), dollars * REPLIES_A_DOLLAR);
        let session = format!("{:08x}", xxhash_rust::xxh3::xxh3_64(&ago.0.to_le_bytes()) as u32);
        let usage = json!({"input_tokens": 2000, "cache_read_input_tokens": 60_000, "output_tokens": 4000});
        let reply = |number| {
            json!({
                "type": "assistant", "timestamp": start + Span(lasting.0 / count * number), "sessionId": session,
                "cwd": self.setting().environment.cwd, "gitBranch": story,
                "message": {"id": format!("{session}-{number}"), "model": "claude-sonnet-5", "usage": usage},
            })
        };
        self.move_to(ago - lasting);
        self.log(&format!(".claude/projects/shop/{session}.jsonl"), (0..count).map(reply))
    }

    pub(super) fn codex_works(&self, ago: Span, lasting: Span, dollars: i64) -> Result<()> {
        for dollar in 1..=dollars {
            self.dollars_used.set(self.dollars_used.get() + 1);
            self.codex_replies(ago - Span(lasting.0 / dollars * dollar), REPLIES_A_DOLLAR)?;
        }
        Ok(())
    }

    pub(super) fn codex_refuses(&self) -> Result<()> {
        let ending = json!({"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}});
        self.log(CODEX_LOG, [codex_line(self.setting().now() + Span::SECOND, "event_msg", ending)])
    }

    /// The person's own message is answered, and brings the new reading.
    pub(super) fn codex_is_reset(&self, ago: Span) -> Result<()> {
        self.dollars_used.set(0);
        self.resets_at.set((self.move_to(ago) + Span::days(7)).floor(Span::minutes(1)));
        self.codex_replies(ago, 1)
    }

    fn codex_replies(&self, ago: Span, count: i64) -> Result<()> {
        let at = self.move_to(ago);
        let usage = json!({"input_tokens": 62_000, "cached_input_tokens": 60_000, "output_tokens": 4000});
        let record = |number| json!({"response_id": format!("{at}-{number}"), "model": "gpt-5", "usage": usage});
        let (used, resets_at) = (self.dollars_used.get(), self.resets_at.get().0 / 1000);
        let week = json!({"used_percent": used, "window_minutes": 10_080, "resets_at": resets_at});
        let limits = json!({"limit_id": "codex", "primary": week});
        let reading = json!({"type": "token_count", "info": {"last_token_usage": usage}, "rate_limits": limits});
        let records = (0..count).map(|number| codex_line(at, "token_usage_record", record(number)));
        self.log(CODEX_LOG, records.chain([codex_line(at, "event_msg", reading)]))
    }

    fn log(&self, name: &str, lines: impl IntoIterator<Item = Value>) -> Result<()> {
        self.write(name, lines)?;
        self.governor.scan(&|_, _| {}).map(drop)
    }

    fn write(&self, name: &str, lines: impl IntoIterator<Item = Value>) -> Result<()> {
        let path = self.setting().environment.user_home.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
        Ok(fs::File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())?)
    }
}

fn codex_line(at: Time, kind: &str, payload: Value) -> Value {
    json!({"timestamp": at, "type": kind, "payload": payload})
}
