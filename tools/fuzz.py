#!/usr/bin/env python3
"""Fuzzes every parser at once with libFuzzer, with overflow checks on. Inputs that fail are left in the run's home."""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path

from lab import job, sandbox
from lab.job import require

ROOT = Path(__file__).resolve().parents[1]
# Only our own crate is instrumented, so the dependencies of a debug build are used as they are.
WRAPPER = """#!/bin/sh
exec "$@" -Copt-level=1 -Coverflow-checks -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \\
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \\
  -Cllvm-args=-sanitizer-coverage-trace-compares
"""


def seeds() -> dict[str, list[str]]:
    logs = {
        client: [log.read_text() for log in (ROOT / "fixtures" / client).rglob("*.jsonl")]
        for client in ("claude", "codex", "gemini")
    }
    others: dict[str, list[object]] = json.loads((ROOT / "fixtures/fuzz-seeds.json").read_text())
    return logs | {name: [s if isinstance(s, str) else json.dumps(s) for s in own] for name, own in others.items()}


def build(scratch: Path) -> None:
    wrapper = scratch / "instrument"
    wrapper.write_text(WRAPPER)
    wrapper.chmod(0o755)
    command = ["cargo", "rustc", "--manifest-path", str(ROOT / "Cargo.toml"), "--example=fuzz", "--features=fuzzing"]
    variables = {"RUSTC_WORKSPACE_WRAPPER": str(wrapper), "CARGO_TARGET_DIR": str(scratch / "fuzz")}
    job.run(*command, env=os.environ | variables, timeout=3600)


def start(target: str, inputs: list[str], minutes: int) -> subprocess.Popen[bytes]:
    corpus = Path(target, "corpus")
    corpus.mkdir(parents=True)
    for number, text in enumerate(inputs):
        (corpus / str(number)).write_text(text)
    command = ["usage-governor", "corpus", f"-max_total_time={minutes * 60}", "-timeout=60", "-max_len=8192"]
    variables = {"FUZZ_TARGET": target, "HOME": str(Path(target).absolute())}
    with Path(target, "output").open("w") as output:
        return subprocess.Popen(command, cwd=target, env=os.environ | variables, stderr=output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder for the build and the run's files")
    parser.add_argument("--minutes", type=job.positive, default=10, help="(default: %(default)s)")
    parser.add_argument("--only", action="append", choices=seeds())
    args = parser.parse_args()
    scratch = args.scratch.resolve()
    if sandbox.OUTER_NETWORK not in os.environ:
        scratch.mkdir(parents=True, exist_ok=True)
        build(scratch)
    sandbox.enter(scratch / "fuzz/debug/examples/fuzz", scratch)
    runs = {name: start(name, seeds()[name], args.minutes) for name in args.only or seeds()}
    failed = [name for name, run in runs.items() if run.wait()]
    for name in runs:
        progress = re.findall(r"#(\d+)\s.*cov: (\d+)", Path(name, "output").read_text(errors="replace"))
        print("{:12}{:>10} inputs{:>8} edges".format(name, *(progress or [(0, 0)])[-1]))
    require(not failed, f"see the output of {', '.join(failed)} in {Path.home()}")


if __name__ == "__main__":
    job.conclude(main)
