"""The frame of every script: its command line, its child processes and its verdict."""

import argparse
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path


class CheckError(Exception):
    """Something that a script requires did not hold."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise CheckError(message)


def eventually(condition: Callable[[], object], message: Callable[[], str], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise CheckError(message())
        time.sleep(0.2)


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", type=_existing_file, help="the usage-governor binary")
    parser.add_argument("scratch", type=_absolute, help="a folder for installed packages and each run's files")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return int(text)


def run(
    *command: str | Path,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    stdin: str = "",
    exit_code: int = 0,
) -> subprocess.CompletedProcess[str]:
    """Runs a command that must end with `exit_code`, and captures its output."""
    shown = shlex.join(map(str, command))
    try:
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CheckError(f"{shown}: {error}") from error
    require(
        done.returncode == exit_code,
        f"{shown} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}",
    )
    return done


def conclude(main: Callable[[], None]) -> None:
    """Runs a script, turning a failed check into a message and exit code 1."""
    try:
        main()
    except* CheckError as failures:
        # An asynchronous client wraps a failure in one group for each of its task groups.
        error: Exception = failures
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        sys.exit(f"FAILED: {error}")
    print("passed")


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return _absolute(text)
