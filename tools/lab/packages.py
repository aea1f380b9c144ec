"""Outside programs, at pinned versions, installed into the scratch folder on first use."""

import platform
import shutil
import sys
from pathlib import Path

from lab.job import run

ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x64"
NPM_INSTALL = ("npm", "install", "--ignore-scripts", "--prefix")
CARGO_INSTALL = ("cargo", "install", "--locked", "--debug", "--root")
PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--target")


def claude_code(scratch: Path) -> Path:
    # The main package is only a launcher, whose install script picks this one.
    name = f"@anthropic-ai/claude-code-linux-{ARCHITECTURE}"
    return _install(scratch, NPM_INSTALL, f"{name}@2.1.361") / "node_modules" / name / "claude"


def codex(scratch: Path) -> Path:
    """The launcher that npm puts on a person's `PATH`. It needs `node`."""
    return _install(scratch, NPM_INSTALL, "@openai/codex@0.182.0") / "node_modules/.bin/codex"


def gemini(scratch: Path) -> Path:
    """It needs `node`."""
    return _install(scratch, NPM_INSTALL, "@google/gemini-cli@0.72.0") / "node_modules/.bin/gemini"


def inspector(scratch: Path) -> Path:
    return _install(scratch, NPM_INSTALL, "@modelcontextprotocol/inspector@2.19.0") / "node_modules/.bin/mcp-inspector"


def conformance(scratch: Path) -> Path:
    """It needs `node`."""
    folder = _install(scratch, NPM_INSTALL, "@modelcontextprotocol/conformance@0.2.0-alpha.12")
    return folder / "node_modules/.bin/conformance"


def python_mcp(scratch: Path) -> Path:
    """A folder to import `mcp` from."""
    return _install(scratch, PIP_INSTALL, "mcp==2.4.1")


def aiburn(scratch: Path) -> Path:
    return _install(scratch, PIP_INSTALL, "aiburn==0.4.5") / "bin/aiburn"


def ccusage(scratch: Path) -> Path:
    name = f"@ccusage/ccusage-linux-{ARCHITECTURE}"
    program = _install(scratch, NPM_INSTALL, f"{name}@20.0.24") / "node_modules" / name / "bin/ccusage"
    program.chmod(0o755)
    return program


def cargo_mutants(scratch: Path) -> Path:
    return _install(scratch, CARGO_INSTALL, "cargo-mutants@27.1.0") / "bin/cargo-mutants"


def _install(scratch: Path, installer: tuple[str, ...], package: str) -> Path:
    folder = scratch / "packages" / package.rpartition("/")[2]
    finished = folder / ".installed"
    if not finished.exists():
        print(f"installing {package}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        run(*installer, folder, package, timeout=900)
        finished.touch()
    return folder
