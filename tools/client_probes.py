#!/usr/bin/env python3
"""The real Claude Code and Codex each supply a quota reading, with no model call and no process left behind."""

import time
from datetime import datetime

from lab import Json, claude_code, codex, governor, job, loopback, mock_anthropic, mock_openai, packages, sandbox
from lab.job import require


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    clients = [packages.claude_code(args.scratch), packages.codex(args.scratch)]
    sandbox.enter(args.binary, args.scratch, [*clients, *codex.PROGRAMS])
    governor.configure({"resetFeed": {"statusFeeds": []}})
    with mock_anthropic.MockAnthropic() as anthropic, mock_openai.MockOpenAi() as openai:
        openai.five_hour.percent, openai.weekly.percent = 12, 54
        claude_code.log_in()
        codex.log_in(openai.url)
        env = claude_code.proxy_environment(anthropic.url) | codex.environment()
        start = time.perf_counter()
        print(job.run(governor.PROGRAM, "watch-resets", "--now", env=env).stdout, end="")
        print(f"the pass took {time.perf_counter() - start:.1f} s")
        left = sandbox.other_processes()

    require(not left, f"the pass left processes behind: {left}")
    require(not claude_code.transcripts() | codex.rollouts(), "a probe left a session log behind")
    status = governor.status()
    check_reading(status, "anthropic", "claude-get-usage", anthropic, mock_anthropic.MODEL_PATH)
    check_reading(status, "openai", "codex-app-server", openai, mock_openai.MODEL_PATH)


def check_reading(status: Json, vendor: str, source: str, mock: loopback.Mock, model_path: str) -> None:
    require(model_path not in mock.paths, f"the {vendor} probe called the model")
    for name, meter in {"5h": mock.five_hour, "weekly": mock.weekly}.items():
        window = governor.window(status, vendor, name)
        shown = (window["usedPct"], datetime.fromisoformat(window["resetsAt"]).timestamp(), window["reading"]["source"])
        require(shown == (meter.percent, meter.resets_at, source), f"{source} was served {meter}, but shows {window}")
        print(f"{vendor} {name}: {meter.percent}% from {source}")
    print(f"{vendor}: no model call in {len(mock.paths)} requests")


if __name__ == "__main__":
    job.conclude(main)
