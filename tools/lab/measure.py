"""Wall time and peak memory of whole processes."""

import os
import shutil
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.job import require, run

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


def spawn(command: Sequence[str], environment: Mapping[str, str], stdin: str = "") -> float:
    """The seconds of a short process, with as little as can be around them. Its output is left in `output`."""
    Path("input").write_text(stdin)
    program, writing = shutil.which(command[0]) or command[0], os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    files = os.open("input", os.O_RDONLY), os.open("output", writing)
    streams = [(os.POSIX_SPAWN_DUP2, file, stream) for stream, file in enumerate(files)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(program, list(command), environment, file_actions=streams), 0)
    seconds = time.perf_counter() - start
    for file in files:
        os.close(file)
    require(status == 0, f"{command} failed: {Path('output').read_text()}")
    return seconds


def resident_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(process: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{process}/task").glob("*/schedstat")) / 1e9
