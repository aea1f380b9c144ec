"""A PostgreSQL server of the script's own, on the sandbox's loopback."""

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.job import eventually, require, run

URL = "postgres://team:made-up@127.0.0.1:5432"
NOBODY = 65534


def programs() -> list[Path]:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    require(found, "this script needs Debian's postgresql, which is not installed")
    return [found[-1].with_name(name) for name in ("initdb", "postgres", "pg_isready", "psql")]


@contextmanager
def server() -> Iterator[None]:
    """With the default settings, but for more connections. It refuses to run as root, or to use root's folders."""
    initdb, postgres, *_ = programs()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.chown(folder, NOBODY, NOBODY)
        Path(folder, "password").write_text("made-up")
        options = ["--username=team", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", "data"]
        made = subprocess.run([initdb, *options], cwd=folder, user=NOBODY, capture_output=True, text=True, check=False)
        require(made.returncode == 0, made.stderr)
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_connections=300"]
        with Path("postgres.log").open("w") as log:
            running = subprocess.Popen([postgres, "-D", "data", *settings], cwd=folder, user=NOBODY, stderr=log)
        try:
            ready = ["pg_isready", "--quiet", "--dbname", URL]
            eventually(lambda: subprocess.call(ready) == 0, Path("postgres.log").read_text)
            yield
        finally:
            running.send_signal(signal.SIGQUIT)
            running.wait()


def sql(database: str, statements: str) -> str:
    options = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1"]
    return run("psql", *options, f"{URL}/{database}", stdin=statements, timeout=900).stdout.strip()
