"""Drives the real Claude Code client inside the sandbox, with a made-up subscription login."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab import Json, loopback, terminal
from lab.job import run

PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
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
    state = {
        "hasCompletedOnboarding": True,
        "oauthAccount": account,
        "projects": {str(Path.cwd()): {"hasTrustDialogAccepted": True}},
    }
    (home / ".claude").mkdir(mode=0o700)
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (home / ".claude.json").write_text(json.dumps(state))


def transcripts() -> set[Path]:
    return set(Path.home().glob(".claude/projects/*/*.jsonl"))


def environment(api_url: str) -> dict[str, str]:
    return {**os.environ, **QUIET, "ANTHROPIC_BASE_URL": api_url, "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"]}


def proxy_environment(api_url: str) -> dict[str, str]:
    """One in which the client also asks for its usage, which it counts as non-essential traffic."""
    env = environment(api_url)
    del env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], env["ANTHROPIC_BASE_URL"]
    return env | {"HTTPS_PROXY": api_url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(loopback.authority())}


def ask(api_url: str, prompt: str, *options: str | Path, exit_code: int = 0) -> Session:
    """Runs one unattended session in the working directory, and keeps its events there as `session.jsonl`."""
    command = ("claude", "-p", prompt, "--output-format", "stream-json", "--verbose", *options)
    output = run(*command, env=environment(api_url), exit_code=exit_code).stdout
    Path("session.jsonl").write_text(output)
    return Session([json.loads(line) for line in output.splitlines()])


@contextmanager
def attend(api_url: str, *options: str | Path) -> Iterator[terminal.Terminal]:
    """An interactive session in the working directory, ready for a prompt."""
    with terminal.running("claude", *options, env=environment(api_url)) as screen:
        screen.wait_for(PROMPT)
        yield screen


def leave(screen: terminal.Terminal) -> None:
    """Ends an interactive session as a person does, so that its transcript is whole."""
    screen.enter("/exit")
    screen.wait_for_exit()
