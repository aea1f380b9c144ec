"""A history with a governor's home beside it, and the targets that are held against it."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from lab import Json, history
from lab.history import claude
from lab.history.writer import Writer
from lab.job import require

# Every gauge and ceiling is on, and none is reached.
SETTINGS = {
    "vendors": {vendor: {"budgetWeighted": 1e5, "weeklyBudgetWeighted": 1e6} for vendor in ("anthropic", "openai")},
    "budgets": {"maxTokensPerSession": 1e7, "maxInvocationsPerHour": 1e5, "maxCostPerStoryUSD": 1e6},
    "notifications": False,
}
DAYS_A_GIGABYTE = 30


class Site:
    def __init__(self, scratch: Path, megabytes: int, seed: int, shape: str = "usual") -> None:
        """Generating takes far longer than measuring, so a history is reused by later runs."""
        self.name = f"{megabytes} MB" if shape == "usual" else shape
        self.logs = scratch / "histories" / f"{megabytes}mb-{shape.replace(' ', '-')}-seed{seed}"
        if not (self.logs / history.TRUTH).exists():
            shutil.rmtree(self.logs, ignore_errors=True)
            days = DAYS_A_GIGABYTE * max(1, megabytes // 1000)
            history.write(self.logs, megabytes=megabytes, days=days, seed=seed, shape=shape)
            os.sync()  # Or the write-back would be timed too.
        shutil.rmtree(self.logs / claude.FOLDER / "live", ignore_errors=True)
        self.writer = Writer(self.logs, -seed)
        self.new_home()

    def new_home(self) -> None:
        self.home = Path(tempfile.mkdtemp())
        (self.home / "config.json").write_text(json.dumps(SETTINGS))
        own = {"HOME": str(self.logs), "USAGE_GOVERNOR_HOME": str(self.home), "USAGE_GOVERNOR_OFFLINE": "1"}
        self.environment = os.environ | own

    def log_of(self, session: str) -> Path:
        return self.logs / claude.FOLDER / "live" / f"{session}.jsonl"

    def reply(self, session: str) -> Json:
        """Logs a reply of a running session, and gives its usage."""
        records = claude.live_reply(self.writer, session, str(Path.home()))
        self.writer.save(str(self.log_of(session)), records)
        usage: Json = records[-2]["message"]["usage"]
        return usage


class Targets:
    def __init__(self) -> None:
        self.rows: list[tuple[str, float, str, bool]] = []

    def least(self, name: str, figure: float, target: float) -> None:
        self.rows.append((name, figure, f"at least {target}", figure >= target))

    def most(self, name: str, figure: float, target: float) -> None:
        self.rows.append((name, figure, f"at most {target}", figure <= target))

    def conclude(self) -> None:
        print()
        for name, figure, target, is_met in self.rows:
            print(f"{name:66}{figure:9.2f}  {target:14}{'' if is_met else 'MISSED'}")
        require(all(is_met for *_, is_met in self.rows), "a target was missed")
