"""The random material of a history, and the count of what has been written."""

import json
import random
import uuid
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from lab import Json

WORDS = (
    "let fn match self return impl struct error usage token assistant type value if else "
    '日本語 naïve { } ( ) ; = "id" \\'
)
# Quoted in tool output, to catch a reader that searches lines instead of parsing them.
DECOY = '{"type":"assistant","message":{"id":"msg_decoy","usage":{"input_tokens":999999,"output_tokens":999999}}}'


class Writer:
    def __init__(self, home: Path, seed: int) -> None:
        self.home = home
        self.rng = random.Random(seed)
        self.size = self.files = 0
        self.truth: dict[str, Counter[str]] = {"claude": Counter(), "codex": Counter()}
        words = WORDS.split()
        lines = (" ".join(self.rng.choices(words, k=self.rng.randint(2, 14))) for _ in range(40_000))
        self.pool = "\n".join(DECOY if self.rng.random() < 0.0005 else line for line in lines)

    def text(self, median_length: int) -> str:
        length = min(int(self.rng.lognormvariate(0, 1.3) * median_length) + 1, 400_000)
        start = self.rng.randrange(len(self.pool) - length)
        return self.pool[start : start + length]

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def token(self) -> str:
        return f"{self.rng.getrandbits(96):024x}"

    def project(self) -> str:
        return f"/home/dev/app{self.rng.randint(1, 12)}"

    def session_length(self) -> int:
        return min(int(self.rng.lognormvariate(3.6, 1.0)) + 1, 600)

    def pause(self) -> timedelta:
        return timedelta(seconds=self.rng.uniform(2, 20))

    def count(self, client: str, *, prompt: int, cached: int, output: int) -> None:
        """Adds a request to the truth. `prompt` is all of its input: fresh, read from the cache and written to it."""
        self.truth[client].update(requests=1, promptTokens=prompt, cacheReadTokens=cached, outputTokens=output)

    def save(self, name: str, records: list[Json]) -> None:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n" for record in records)
        with path.open("ab") as file:
            self.size += file.write("".join(lines).encode())
        self.files += 1


def stamp(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
