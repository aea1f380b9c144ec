"""A made-up history of Claude Code and Codex logs with known totals.

The record shapes are those of the real clients. Sizes and the mix are invented: heavy-tailed tool output, several
lines per reply, placeholder output counts, subagents, forks, and tool output that quotes usage records.
"""

import argparse
import json
import multiprocessing
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lab.history import claude, codex
from lab.history.writer import Writer
from lab.job import positive, run

TRUTH = "truth.json"
CLAUDE_SHARE = 0.65
PART_MEGABYTES = 500
SMALL_FILES = 50_000
# The longest session lasts less than this, so no record is dated in the future.
LATEST_START_HOURS = 3.5


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--megabytes", type=positive, default=1000, help="size of the logs (default: %(default)s)")
    parser.add_argument("--days", type=positive, default=30, help="how far back they go (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="(default: %(default)s)")


def write(home: Path, *, megabytes: int, days: int, seed: int, shape: str = "usual") -> None:
    """Writes the logs, and last their totals by client. A seed fixes everything but the dates."""
    count = -(-megabytes // PART_MEGABYTES) if shape == "usual" else 1
    parts = [(home, megabytes / count, days, seed * 1000 + part, shape) for part in range(count)]
    with multiprocessing.Pool() as pool:
        truths = pool.starmap(_write_part, parts)
    truth = {client: sum((each[client] for each in truths), Counter[str]()) for client in truths[0]}
    (home / TRUTH).write_text(json.dumps(truth, indent=1) + "\n")


def _write_part(home: Path, megabytes: float, days: int, seed: int, shape: str) -> dict[str, Counter[str]]:
    writer, now = Writer(home, seed), datetime.now(UTC)
    while writer.size < megabytes * 1_000_000 and (shape != "small files" or writer.files < SMALL_FILES):
        start = now - timedelta(hours=writer.rng.uniform(LATEST_START_HOURS, days * 24))
        if shape == "compressed" or (shape == "usual" and writer.rng.random() >= CLAUDE_SHARE):
            codex.write_session(writer, start)
        elif shape == "usual":
            claude.write_session(writer, start)
        else:
            claude.write_odd_session(writer, start, shape)
    if shape == "compressed":
        run("zstd", "--quiet", "-1", "--rm", "-r", home / codex.FOLDER, timeout=900)
    return writer.truth


def true_total(home: Path) -> Counter[str]:
    return sum(map(Counter, json.loads((home / TRUTH).read_text()).values()), Counter())


def log_files(home: Path) -> list[Path]:
    return sorted(path for folder in (claude.FOLDER, codex.FOLDER) for path in (home / folder).rglob("*.jsonl*"))


def describe(home: Path) -> str:
    sizes = [path.stat().st_size for path in log_files(home)]
    return f"{sum(sizes) / 1e6:.0f} MB, {len(sizes)} files, {true_total(home)['requests']} requests"
