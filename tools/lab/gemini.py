"""Drives the real Gemini CLI inside the sandbox, with a made-up API key."""

import json
import os
from pathlib import Path

from lab import terminal
from lab.job import eventually, run

# It runs hooks and commands with bash.
PROGRAMS = ("node", "bash")
MODEL = "gemini-2.5-pro"


def log_in() -> None:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    folder = Path.home() / ".gemini"
    folder.mkdir(mode=0o700)
    (folder / "settings.json").write_text(json.dumps(settings, indent=2))


def environment(api_url: str) -> dict[str, str]:
    login = {"GEMINI_API_KEY": "made-up", "GEMINI_CLI_TRUST_WORKSPACE": "true", "GOOGLE_GEMINI_BASE_URL": api_url}
    return {**os.environ, **login}


def compress(api_url: str) -> None:
    """Compacts the last session, which only an interactive one can do."""
    with terminal.running("gemini", "--model", MODEL, "--resume", "latest", env=environment(api_url)) as screen:
        screen.wait_for("1 MCP server")

        def type_command() -> bool:
            """It drops the keys that come while it starts."""
            screen.press("C-u", "/compress", "Space")
            return "> /compress" in screen.text()

        eventually(type_command, screen.text)
        screen.press("Enter")
        screen.wait_for("Chat history compressed")
        screen.enter("/quit")
        screen.wait_for_exit()


def ask(api_url: str, prompt: str, *options: str) -> str:
    """Runs one unattended session in the working directory, and gives what it printed."""
    done = run("gemini", "--yolo", "--model", MODEL, *options, "--prompt", prompt, env=environment(api_url))
    return done.stdout + done.stderr
