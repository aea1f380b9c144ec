"""The product, as the scripts meet it inside the sandbox."""

import json
from pathlib import Path

from lab import Json
from lab.job import run

PROGRAM = "usage-governor"
SERVER = "usage-governor"
EXAMPLE_CONFIG = Path(__file__).resolve().parents[2] / "mcp-config.example.json"


def configure(settings: Json) -> None:
    home = Path.home() / ".usage-governor"
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "config.json").write_text(json.dumps(settings))


def total() -> Json:
    """The grand total of the usage report, after a scan."""
    figures: Json = json.loads(run(PROGRAM, "report", "--json").stdout)["total"]
    return figures
