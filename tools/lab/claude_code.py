"""Drives the real Claude Code client inside the sandbox, with a made-up subscription login."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from lab import Json
from lab.job import run

QUIET = {
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


@dataclass(frozen=True)
class Session:
    """The events that one `claude -p` run printed."""

    events: list[Json]

    def server_states(self) -> dict[str, str]:
        start = next(event for event in self.events if event.get("subtype") == "init")
        return {server["name"]: server["status"] for server in start["mcp_servers"]}

    def tool_results(self) -> list[Json]:
        """The result blocks that went back to the model."""
        turns = (event["message"]["content"] for event in self.events if event["type"] == "user")
        return [block for turn in turns for block in turn if block["type"] == "tool_result"]

    def cost_usd(self) -> float:
        """The client's own figure."""
        return float(next(event for event in self.events if event["type"] == "result")["total_cost_usd"])


def log_in() -> None:
    login = {
        "accessToken": "made-up-access-token",
        "refreshToken": "made-up-refresh-token",
        "expiresAt": int(time.time() + 8 * 3600) * 1000,
        "subscriptionType": "max",
        "rateLimitTier": "default_claude_max_20x",
        "scopes": ["user:inference", "user:profile", "user:sessions:claude_code", "user:mcp_servers"],
    }
    account = {
        "accountUuid": "11111111-1111-4111-8111-111111111111",
        "organizationUuid": "22222222-2222-4222-8222-222222222222",
        "emailAddress": "dev@example.com",
    }
    home = Path.home()
    (home / ".claude").mkdir(mode=0o700)
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (home / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True, "oauthAccount": account}))


def ask(api_url: str, prompt: str, *options: str | Path) -> Session:
    """Runs one unattended session in the working directory, and keeps its events there as `session.jsonl`."""
    env = {**os.environ, **QUIET, "ANTHROPIC_BASE_URL": api_url, "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"]}
    output = run("claude", "-p", prompt, "--output-format", "stream-json", "--verbose", *options, env=env).stdout
    Path("session.jsonl").write_text(output)
    return Session([json.loads(line) for line in output.splitlines()])
