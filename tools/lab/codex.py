"""Drives the real Codex client inside the sandbox, with a made-up ChatGPT login."""

import base64
import json
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from lab import Json, loopback
from lab.job import run
from lab.mock_openai import ACCOUNT, PLAN, USER

PROGRAMS = ("node", *loopback.PROGRAMS)
SETTINGS = """\
chatgpt_base_url = "{url}/backend-api"
openai_base_url = "{url}/backend-api/codex"
cli_auth_credentials_store = "file"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
apps = false
plugins = false
shell_snapshot = false
enable_request_compression = false
"""


def log_in(api_url: str) -> None:
    identity = {"chatgpt_plan_type": PLAN, "chatgpt_account_id": ACCOUNT, "chatgpt_user_id": USER}
    claims = {"email": "dev@example.com", "exp": int(time.time()) + 30 * 86400, "https://api.openai.com/auth": identity}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "unsigned"))
    token = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": ACCOUNT}
    folder = Path.home() / ".codex"
    folder.mkdir(mode=0o700)
    (folder / "auth.json").write_text(json.dumps({"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}))
    (folder / "config.toml").write_text(SETTINGS.format(url=api_url))


def rollouts() -> set[Path]:
    return set(Path.home().glob(".codex/sessions/**/rollout-*.jsonl"))


def environment() -> dict[str, str]:
    return {**os.environ, "CODEX_CA_CERTIFICATE": str(loopback.authority())}


def trust_hooks() -> None:
    """Records the trust that a person gives in `/hooks`."""
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "lab", "version": "0"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.cwd())]}},
    ]
    pipe = subprocess.PIPE
    command, quiet = ("codex", "app-server"), subprocess.DEVNULL
    with subprocess.Popen(command, env=environment(), stdin=pipe, stdout=pipe, stderr=quiet, text=True) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        reply = next(message for message in map(json.loads, server.stdout or ()) if message.get("id") == 2)
    hooks = reply["result"]["data"][0]["hooks"]
    trust = "".join(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n' for hook in hooks)
    with (Path.home() / ".codex/config.toml").open("a") as settings:
        settings.write(trust)


def ask(prompt: str, *options: str, exit_code: int = 0) -> list[Json]:
    """Runs one unattended session in the working directory, and gives its events."""
    command = ("codex", "exec", "--skip-git-repo-check", "--json", *options, prompt)
    return [json.loads(line) for line in run(*command, env=environment(), exit_code=exit_code).stdout.splitlines()]
