#!/usr/bin/env python3
"""Times a first `report --json` beside aiburn and a plain read of the same logs, and checks that it is exact."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from lab import governor, history, job, measure, packages, sandbox
from lab.job import require
from lab.measure import Sample, median_seconds, peak_megabytes

MIN_SPEEDUP = 1.5
MAX_MEGABYTES = 64


def main() -> None:
    parser = job.command_line(__doc__)
    history.add_options(parser)
    parser.add_argument("--rounds", type=job.positive, default=5, help="timed runs of each (default: %(default)s)")
    args = parser.parse_args()
    sandbox.enter(args.binary, args.scratch, [packages.aiburn(args.scratch), *measure.PROGRAMS])
    logs = kept_history(args.scratch, args.megabytes, args.days, args.seed)
    print(f"{history.describe(logs)}, seed {args.seed}; {measure.cores()} cores, {args.rounds} rounds")

    # The programs take turns, so that a busy moment costs them alike. The first round only warms the page cache.
    rounds = [one_round(logs) for _ in range(args.rounds + 1)]
    floor, peer, ours = zip(*rounds[1:], strict=True)
    measure.print_table({"wc -l": floor, "aiburn daily --json": peer, "usage-governor report --json": ours})

    speedup = median_seconds(peer) / median_seconds(ours)
    print(f"exact in every round, and {speedup:.2f} times as fast as aiburn")
    require(speedup >= MIN_SPEEDUP, f"the target is {MIN_SPEEDUP} times as fast as aiburn")
    require(peak_megabytes(ours) < MAX_MEGABYTES, f"the target is a peak under {MAX_MEGABYTES} MB")


def kept_history(scratch: Path, megabytes: int, days: int, seed: int) -> Path:
    """Generating takes far longer than measuring, so a history is reused by later runs."""
    logs = scratch / "histories" / f"{megabytes}mb-{days}d-seed{seed}"
    if not (logs / history.TRUTH).exists():
        print(f"generating {logs}")
        shutil.rmtree(logs, ignore_errors=True)
        history.write(logs, megabytes=megabytes, days=days, seed=seed)
        os.sync()  # Or the write-back would be timed too.
    return logs


def one_round(logs: Path) -> tuple[Sample, Sample, Sample]:
    floor = measure.read_floor(history.log_files(logs))
    peer = measure.measure("aiburn", "daily", "--json", HOME=str(logs))
    with tempfile.TemporaryDirectory() as store:
        ours = measure.measure(governor.PROGRAM, "report", "--json", HOME=str(logs), USAGE_GOVERNOR_HOME=store)
    check_exact(ours.output, logs)
    return floor, peer, ours


def check_exact(report: str, logs: Path) -> None:
    total, truth = json.loads(report)["total"], dict(history.true_total(logs))
    total["promptTokens"] = total["inputTokens"] + total["cacheReadTokens"] + total["cacheWriteTokens"]
    found = {figure: total[figure] for figure in truth}
    require(found == truth, f"the report has {found}, but the truth is {truth}")


if __name__ == "__main__":
    job.conclude(main)
