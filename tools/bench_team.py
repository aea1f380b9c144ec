#!/usr/bin/env python3
"""Times admissions on a year of a large team's data and on an empty database, and a hook with and without a team."""

import json
import os
import random
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from lab import Json, governor, job, measure, postgres, sandbox
from lab.job import require, run
from lab.stdio_client import Server

PEOPLE, STORIES = 200, 10_000
# Ten sessions on each working day, each on two models.
SESSIONS = PEOPLE * 250 * 10
MOST_SLOWDOWN = 2
# What two timings of the same hook may differ by.
HOOK_NOISE = 1.05
BUDGETS = {"maxInvocationsPerHour": 1_000_000, "maxCostPerStoryUSD": 1_000_000}
A_YEAR = f"""
SET search_path = guardrails;
INSERT INTO openings SELECT 'user-' || n % {PEOPLE}, 'family-' || n % 40, now() - interval '1 year' * n / {SESSIONS}
  FROM generate_series(1, {SESSIONS}) n;
INSERT INTO changes SELECT gen_random_uuid() FROM generate_series(1, 2 * {SESSIONS});
INSERT INTO costs SELECT md5((n % {PEOPLE})::text), hashint8extended(n, model),
    'PROJ-' || (n / {PEOPLE} / 20 * {PEOPLE} + n % {PEOPLE}) % {STORIES}, NULL, 'user-' || n % {PEOPLE},
    'model-' || model, 400000
  FROM generate_series(1, {SESSIONS}) n, generate_series(1, 2) model;
INSERT INTO grants SELECT 'PROJ-' || n, 'gone', 5000000, now() - interval '1 day' FROM generate_series(1, 2000) n;
VACUUM ANALYZE;
CHECKPOINT;
"""


def make_home(name: str, database: str | None, user: str = "user-0") -> dict[str, str]:
    """The environment of a machine."""
    home = Path.home() / name
    home.mkdir()
    audit = {"db": {"connectionString": f"{postgres.URL}/{database}"}} if database else {}
    (home / "config.json").write_text(json.dumps({"budgets": BUDGETS, "audit": audit}))
    return os.environ | {"USAGE_GOVERNOR_HOME": str(home), "USAGE_GOVERNOR_OFFLINE": "1", "CLAUDE_USER_ID": user}


class Client:
    """One person's MCP server."""

    def __init__(self, stack: ExitStack, environment: dict[str, str]) -> None:
        self.server = stack.enter_context(Server(environment))
        self.random = random.Random(environment["CLAUDE_USER_ID"])
        self.admit()

    def call(self, session: str, tool: str, arguments: Json) -> Json:
        answer = self.server.call(tool, arguments, session)
        require("database" not in json.dumps(answer), f"the database was not used: {answer}")
        return answer

    def admit(self) -> float:
        """The seconds that a new session waits for a slot and a hold. It then finishes, as a real one would."""
        session, story = str(uuid.uuid4()), f"PROJ-{self.random.randrange(STORIES)}"
        start = time.perf_counter()
        answer = self.call(session, "check_admission", {"userStoryId": story, "estimatedCostUsd": 1})
        seconds = time.perf_counter() - start
        require(answer["decision"] != "block", f"refused: {answer}")
        self.call(session, "finish_work", {"outcome": "success", "costUsd": 0.4})
        return seconds


@dataclass
class Side:
    clients: list[Client]
    waits: list[float] = field(default_factory=list)
    seconds: float = 0

    def take_turn(self) -> None:
        start = time.perf_counter()
        with ThreadPoolExecutor(len(self.clients)) as pool:
            for waits in pool.map(lambda client: [client.admit() for _ in range(4)], self.clients):
                self.waits += waits
        self.seconds += time.perf_counter() - start

    def figures(self) -> tuple[float, float, float]:
        cuts = statistics.quantiles(self.waits, n=100)
        return len(self.waits) / self.seconds, cuts[49] * 1000, cuts[98] * 1000


def time_admissions(clients: int, rounds: int) -> float:
    """Gives how many times slower the full database is, by the worse of rate and median."""
    with ExitStack() as stack:
        sides = {
            name: Side([Client(stack, make_home(f"{name}-{n}", name, f"user-{n}")) for n in range(clients)])
            for name in ("empty", "year")
        }
        # They take turns, so that a busy moment costs them alike.
        for side in [*sides.values()] * rounds:
            side.take_turn()
    for name, side in sides.items():
        print("{:6}{:6.0f} admissions a second, median {:.1f} ms, p99 {:.1f} ms".format(name, *side.figures()))
    empty, year = (side.figures() for side in sides.values())
    rate, median, tail = empty[0] / year[0], year[1] / empty[1], year[2] / empty[2]
    print(f"year to empty: {rate:.2f} by rate, {median:.2f} by median, {tail:.2f} by p99")
    return max(rate, median)


def time_hook(environment: dict[str, str], event: str) -> float:
    call = {"hook_event_name": event, "session_id": "s1", "cwd": str(Path.home()), "tool_name": "Bash"}
    start = time.perf_counter()
    run(governor.PROGRAM, "hook", "claude", env=environment, stdin=json.dumps(call | {"source": "startup"}))
    return (time.perf_counter() - start) * 1000


def time_hooks() -> float:
    """Gives how many times slower a tool's hook is with a team."""
    homes = make_home("hook-alone", None), make_home("hook-team", "year")
    for home in homes:
        time_hook(home, "SessionStart")
        run(governor.PROGRAM, "check", "--session", "s1", "--story", "PROJ-1", env=home)
    times = [[time_hook(home, "PreToolUse") for home in homes] for _ in range(1000)]
    alone, team = map(statistics.median, zip(*times, strict=True))
    print(f"a tool's hook: {alone:.2f} ms alone, {team:.2f} ms with a team, {team / alone:.2f} times")
    return float(team / alone)


def main() -> None:
    parser = job.command_line(__doc__)
    parser.add_argument("--clients", type=job.positive, default=50, help="at once (default: %(default)s)")
    parser.add_argument("--rounds", type=job.positive, default=10, help="turns of each side (default: %(default)s)")
    args = parser.parse_args()
    require(os.geteuid() == 0, "run this as root, so that it can start PostgreSQL as another user in its sandbox")
    sandbox.enter(args.binary, args.scratch, postgres.programs())
    with postgres.server():
        postgres.sql("postgres", "CREATE DATABASE empty; CREATE DATABASE year;")
        reporter = make_home("reporter", "year")
        run(governor.PROGRAM, "report", "--team", env=reporter)
        postgres.sql("year", A_YEAR)
        print(f"{SESSIONS} sessions of {PEOPLE} people; {args.clients} clients, {measure.cores()} cores")
        slowdown, hook = time_admissions(args.clients, args.rounds), time_hooks()
        start = time.perf_counter()
        run(governor.PROGRAM, "report", "--team", "--json", env=reporter)
        print(f"report --team: {time.perf_counter() - start:.2f} s")
    require(slowdown <= MOST_SLOWDOWN, f"the target is within {MOST_SLOWDOWN} times the empty database's time")
    require(hook <= HOOK_NOISE, "the target is a hook that is no slower with a team")


if __name__ == "__main__":
    job.conclude(main)
