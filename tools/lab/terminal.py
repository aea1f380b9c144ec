"""A person's screen and keyboard, for any interactive program: a tmux server of our own, with one pane."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.job import eventually, run

PROGRAMS = ("tmux",)
# Clients take keys that arrive together for a paste, and ignore those that arrive just as a dialog opens.
PAUSE_SECONDS = 0.7


@dataclass(frozen=True)
class Terminal:
    env: Mapping[str, str]

    def text(self) -> str:
        lines = self.tmux("capture-pane", "-p").splitlines()
        return "\n".join(line.rstrip() for line in lines if line.strip())

    def wait_for(self, text: str) -> str:
        """The screen, once it shows `text`."""
        eventually(lambda: text in self.text(), lambda: f"the screen never showed {text!r}:\n{self.text()}")
        return self.text()

    def wait_for_exit(self) -> None:
        eventually(
            lambda: self.tmux("display-message", "-p", "#{pane_dead}").strip() == "1",
            lambda: f"the program never ended:\n{self.text()}",
        )

    def press(self, *keys: str) -> None:
        """Keys go by tmux's names: `Enter`, `Down`, `Escape`."""
        for key in keys:
            time.sleep(PAUSE_SECONDS)
            self.tmux("send-keys", key)

    def enter(self, line: str) -> None:
        time.sleep(PAUSE_SECONDS)
        self.tmux("send-keys", "-l", line)
        self.wait_for(line)
        self.press("Enter")

    def tmux(self, *arguments: str | Path) -> str:
        socket = Path(self.env["TMPDIR"]) / "tmux"
        return run("tmux", "-S", socket, "-f", os.devnull, *arguments, env=self.env).stdout


@contextmanager
def running(*command: str | Path, env: Mapping[str, str]) -> Iterator[Terminal]:
    terminal = Terminal(env)
    # The pane outlives its program, so that the last words of one that fails can be shown.
    keep_pane = ("set-option", "-g", "remain-on-exit", "on", ";")
    terminal.tmux(*keep_pane, "new-session", "-d", "-x", "80", "-y", "40", *command)
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")
