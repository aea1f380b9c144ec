"""Keeps a run away from this machine's home, environment, installed clients and network."""

import fcntl
import os
import shutil
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from lab import governor
from lab.job import CheckError, require

# Set only inside the sandbox, to the name of the network namespace that was left.
OUTER_NETWORK = "LAB_OUTER_NETWORK"
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def enter(binary: Path, scratch: Path, programs: Sequence[str | Path] = ()) -> None:
    """Starts the calling script again inside the sandbox, and returns only there.

    Inside, the home and working directory is a new `scratch/runs/<script>`, the only network is loopback, and
    `PATH` holds just the governor and `programs`. What precedes the call runs twice, so it must be repeatable.
    """
    if OUTER_NETWORK not in os.environ:
        home = scratch / "runs" / Path(sys.argv[0]).stem
        _furnish(home, binary, programs)
        _restart(home)
    require(os.environ[OUTER_NETWORK] != _network(), f"{OUTER_NETWORK} is set outside the sandbox: unset it")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.chdir(Path.home())


def other_processes() -> list[str]:
    """The command lines of all that runs in the sandbox besides this script, orphans included."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or is another user's.
            if process.name != str(os.getpid()) and _network(process.name) == _network():
                found.append((process / "cmdline").read_text().replace("\0", " "))
    return found


def _furnish(home: Path, binary: Path, programs: Sequence[str | Path]) -> None:
    shutil.rmtree(home, ignore_errors=True)
    for folder in ("bin", "tmp"):
        (home / folder).mkdir(mode=0o700, parents=True)
    # A copy, so that a rebuild cannot change the program in the middle of a run.
    shutil.copy(binary, home / "bin" / governor.PROGRAM)
    for program in map(_locate, programs):
        (home / "bin" / program.name).symlink_to(program)


def _restart(home: Path) -> NoReturn:
    env = {
        "HOME": str(home),
        "PATH": str(home / "bin"),
        "TMPDIR": str(home / "tmp"),
        "LANG": "C.UTF-8",
        OUTER_NETWORK: _network(),
    }
    namespaces = ["--net"] if os.geteuid() == 0 else ["--net", "--map-root-user"]
    os.execve(_locate("unshare"), ["unshare", *namespaces, sys.executable, "-u", *sys.argv], env)


def _locate(program: str | Path) -> Path:
    if found := shutil.which(program):
        return Path(found).absolute()
    raise CheckError(f"this script needs {program}, which is not installed")


def _network(process: str = "self") -> str:
    return str(Path(f"/proc/{process}/ns/net").readlink())
