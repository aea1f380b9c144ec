//! Scripted clients on the machine's `PATH`.

use serde_json::{Value, json};
use usage_governor::model::{Span, Time};

use super::Online;
use crate::support::logs::{CODEX_LOG, codex_header, codex_response, lines};

impl Online {
    pub fn install(&self, client: &str, script: &str) {
        self.machine.write(&format!("{client}.sh"), script);
        let link = self.machine.path("bin").join(client);
        std::fs::create_dir_all(self.machine.path("bin")).unwrap();
        // A link, because a file that was just written cannot be run while another thread is forking.
        if !link.exists() {
            std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/probes/client.sh"), link)
                .unwrap();
        }
    }

    pub fn calls(&self, client: &str) -> Vec<String> {
        let calls = std::fs::read_to_string(self.machine.path(&format!("{client}.calls"))).unwrap_or_default();
        calls.lines().map(Into::into).collect()
    }

    pub fn use_codex(&self) {
        let at = self.clock.now() - Span::SECOND;
        let [record, _] = codex_response(&format!("r{}", at.0), at, 1, Value::Null, Value::Null);
        self.machine.append(CODEX_LOG, lines([&codex_header("t1", at), &record]));
    }

    /// `reply` has the `result` or `error` of the read. What the client is sent goes to `codex.input`.
    pub fn codex_replies(&self, mut reply: Value) {
        reply["id"] = json!(2);
        let script = format!(
            r#"read -r hello; echo '{{"id":1,"result":{{}}}}'; read -r ready; read -r request
            printf '%s\n' "$hello" "$ready" "$request" > "$HOME/codex.input"
            echo 'a banner'; echo '{{"method":"account/updated"}}'; echo '{reply}'; cat >> "$HOME/codex.input""#
        );
        self.install("codex", &script);
    }

    pub fn codex_window(&self, minutes: u32, used: impl Into<Value>) -> Value {
        json!({"usedPercent": used.into(), "windowDurationMins": minutes, "resetsAt": self.start.0 / 1000 + i64::from(minutes) * 30})
    }

    pub fn codex_reads(&self, weekly: u32) {
        let limit = json!({"limitId": "codex", "planType": "plus", "primary": self.codex_window(10_080, weekly)});
        self.codex_replies(json!({"result": {"rateLimits": limit, "accountId": "account-1"}}));
    }

    pub fn claude_responds(&self, response: Value) {
        let reply = json!({"type": "control_response", "response": response});
        self.install("claude", &format!("read -r request; echo '{reply}'; cat > /dev/null"));
    }

    pub fn claude_reads(&self, body: Value, fetched_at: Time) {
        let cache = json!({"fetchedAtMs": fetched_at.0, "accountUuid": "account-a", "utilization": body});
        self.machine.write(".claude.json", json!({"cachedUsageUtilization": cache}).to_string());
        let reply = json!({"subscription_type": "max", "rate_limits_available": true, "rate_limits": body});
        self.claude_responds(json!({"subtype": "success", "request_id": "1", "response": reply}));
    }
}
