"""Wall time and peak memory of whole processes."""

import os
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.job import run

PROGRAMS = ("time", "xargs", "wc")


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_megabytes: float
    output: str


def measure(*command: str | Path, **variables: str) -> Sample:
    # Linux starts a child's peak memory at its parent's, so the small GNU time has to be the parent.
    start = time.perf_counter()
    done = run("time", "--format", "\n%M", *command, env=os.environ | variables, timeout=900)
    seconds = time.perf_counter() - start
    return Sample(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout)


def read_floor(files: Sequence[Path]) -> Sample:
    """The least that any reader must do: find the line ends, on every core."""
    names = Path("files-to-read")
    names.write_text("\0".join(map(str, files)))
    batch = len(files) // (4 * cores()) + 1
    return measure(
        "xargs", "--null", f"--arg-file={names}", f"--max-procs={cores()}", f"--max-args={batch}", "wc", "-l"
    )


def cores() -> int:
    return len(os.sched_getaffinity(0))


def median_seconds(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def peak_megabytes(samples: Sequence[Sample]) -> float:
    return max(sample.peak_megabytes for sample in samples)


def print_table(rows: Mapping[str, Sequence[Sample]]) -> None:
    """The first row is the floor, which the others are compared with."""
    floor = median_seconds(next(iter(rows.values())))
    print(f"{'':30}{'median':>9}{'range':>18}{'x floor':>9}{'peak':>9}")
    for name, samples in rows.items():
        median, times = median_seconds(samples), [sample.seconds for sample in samples]
        spread = f"{min(times):.3f} to {max(times):.3f}"
        print(f"{name:30}{median:7.3f} s{spread:>18}{median / floor:9.1f}{peak_megabytes(samples):6.0f} MB")
