#!/usr/bin/env python3
"""Takes the README's two pictures from the demo, with headless Chromium."""

import html
import os
import re
import subprocess
from pathlib import Path

from lab import governor, job, sandbox
from lab.job import run

DOCS = Path(__file__).resolve().parents[1] / "docs"
STYLES = {
    "1": "font-weight:bold",
    "2": "color:#8b94a3",
    "31": "color:#ff7b72",
    "32": "color:#55c880",
    "36": "color:#6cd",
}
TERMINAL = "<meta charset=utf-8><body style='margin:16px;background:#12151b;color:#e6e9ee'><pre style='font-size:14px'>"


def photograph(page: Path, name: str, width: int, height: int) -> None:
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    size, out = f"--window-size={width},{height}", f"--screenshot={DOCS / name}"
    # Its launcher is a script that needs the system's programs.
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{os.defpath}"}
    run("chromium", "--headless", *quiet, *as_root, size, out, page.absolute().as_uri(), env=env)


def as_html(screen: str) -> str:
    def tag(escape: re.Match[str]) -> str:
        return "</span>" if escape[1] == "0" else f"<span style='{STYLES[escape[1]]}'>"

    return TERMINAL + re.sub(r"\x1b\[(\d+)m", tag, html.escape(screen))


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    sandbox.enter(args.binary, args.scratch, ["chromium"])
    command = [governor.PROGRAM, "demo", "--serve", "--html", "report.html"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as demo:
        assert demo.stderr
        demo.stderr.readline()
        home = next(Path(os.environ["TMPDIR"]).glob("usage-governor-demo-*"))
        env = os.environ | {"HOME": str(home), "CLICOLOR_FORCE": "1", "COLUMNS": "100"}
        screen = run(governor.PROGRAM, "status", env=env).stdout
    Path("status.html").write_text(as_html(f"$ usage-governor status\n{screen}"))
    photograph(Path("status.html"), "status.png", 900, 18 * screen.count("\n") + 30)
    photograph(Path("report.html"), "report.png", 1120, 1150)


if __name__ == "__main__":
    job.conclude(main)
