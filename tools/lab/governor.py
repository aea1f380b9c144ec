"""The product, as the scripts meet it inside the sandbox."""

import json
from pathlib import Path

from lab import Json
from lab.job import require, run

PROGRAM = "usage-governor"
SERVER = "usage-governor"
EXAMPLE_CONFIG = Path(__file__).resolve().parents[2] / "mcp-config.example.json"
# With and without the `initialize` handshake.
REVISIONS = {"legacy": "2025-11-25", "modern": "2026-07-28"}


def home() -> Path:
    return Path.home() / ".usage-governor"


def configure(settings: Json) -> None:
    home().mkdir(mode=0o700, exist_ok=True)
    (home() / "config.json").write_text(json.dumps(settings))


def status() -> Json:
    """The status, after a scan."""
    shown: Json = json.loads(run(PROGRAM, "status", "--json").stdout)
    return shown


def window(status: Json, vendor: str, name: str) -> Json:
    found: list[Json] = [each for each in status["windows"] if (each["vendor"], each["window"]) == (vendor, name)]
    require(len(found) == 1, f"the status has {len(found)} {vendor} {name} windows: {json.dumps(status)}")
    return found[0]


def audit(file: str) -> list[Json]:
    """The events in one of the audit files."""
    return [json.loads(line) for line in (home() / file).read_text().splitlines()]


def total() -> Json:
    """The grand total of the usage report, after a scan."""
    figures: Json = json.loads(run(PROGRAM, "report", "--json").stdout)["total"]
    return figures
