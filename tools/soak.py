#!/usr/bin/env python3
"""Twenty servers and their hooks run on growing, rotating logs, with kills and failing vendors. Nothing may grow."""

import json
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import governor, job, measure, sandbox
from lab.history import claude
from lab.history.writer import Writer
from lab.job import CheckError, require
from lab.stdio_client import Server

AGENTS = 20
ROTATE_EVERY = 60
KILL_EVERY = 10
SAMPLE_EVERY = 5
# The agents never reach these, so each call does all its work.
SETTINGS = {
    "vendors": {"anthropic": {"budgetWeighted": 1e7}},
    "budgets": {"maxTokensPerSession": None, "maxInvocationsPerHour": 1e5, "maxCostPerStoryUSD": 1e7},
    "resetFeed": {"statusFeeds": []},
}
FAILING_CLIENT = """
import os, random, time
with open(os.path.expanduser("~/asked"), "a") as asked:
    asked.write(".")
print(random.choice(["", "<html>", '{"id":1,"error":{"message":"429"}}']), flush=True)
time.sleep(random.choice([0, 60]))
"""


class Agent:
    def __init__(self, number: int) -> None:
        self.name, self.writer, self.random = f"agent{number}", Writer(Path.home(), number), random.Random(number)
        self.server, self.killed = Server(os.environ, "claude"), False
        self.replies = self.output_tokens = 0

    def work(self, until: float) -> None:
        while time.monotonic() < until:
            self.step(f"{self.name}-{self.replies // ROTATE_EVERY}")
            time.sleep(self.random.uniform(0.5, 1.5))

    def step(self, session: str) -> None:
        log = Path.home() / claude.FOLDER / "live" / f"{session}.jsonl"
        records = claude.live_reply(self.writer, session, str(Path.home()))
        self.writer.save(str(log), records)
        self.replies += 1
        self.output_tokens += records[-2]["message"]["usage"]["output_tokens"]
        is_last = self.replies % ROTATE_EVERY == 0
        payload = {"session_id": session, "transcript_path": str(log), "tool_name": "Bash"}
        event = {"hook_event_name": "SessionEnd" if is_last else "PreToolUse"}
        said = job.run(governor.PROGRAM, "hook", "claude", stdin=json.dumps(payload | event)).stdout
        require("not guarding" not in said, said)
        self.ask(session)
        if is_last:
            self.rotate(log)

    def ask(self, session: str) -> None:
        try:
            self.server.call(self.random.choice(["check_admission", "get_budget_status"]), {}, session)
        except (CheckError, BrokenPipeError):
            if not self.killed:
                raise
            self.server.process.communicate()
            self.server, self.killed = Server(os.environ, "claude"), False

    def rotate(self, log: Path) -> None:
        match self.random.randrange(3):
            case 0:
                log.rename(log.with_stem(f"{log.stem}-moved"))
            case 1:
                job.run("zstd", "--rm", log)
            case _:
                log.unlink()


def sample(agents: list[Agent]) -> dict[str, float]:
    """The largest figures of any server, which are the leader's."""
    pids = [agent.server.process.pid for agent in agents]
    return {
        "MB resident": max(map(measure.resident_megabytes, pids)),
        "handles": max(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids),
        "threads": max(len(list(Path(f"/proc/{pid}/task").iterdir())) for pid in pids),
        "clients running": sum("/bin/claude" in line for line in sandbox.other_processes()),
        "MB of write-ahead log": (governor.home() / "governor.db-wal").stat().st_size / 1e6,
    }


def watch(agents: list[Agent], until: float) -> tuple[list[dict[str, float]], int]:
    """Half of the servers are never killed, so that a leak has the whole run to show."""
    samples, victims = [], []
    while time.monotonic() < until:
        time.sleep(SAMPLE_EVERY)
        if not any(agent.killed for agent in agents):
            samples.append(sample(agents))
        if len(samples) % (KILL_EVERY // SAMPLE_EVERY) == 0:
            victims.append(random.choice(agents[: AGENTS // 2]))
            victims[-1].killed = True
            victims[-1].server.process.kill()
    return samples, len(victims)


def main() -> None:
    parser = job.command_line(__doc__)
    parser.add_argument("--minutes", type=job.positive, default=20, help="(default: %(default)s)")
    args = parser.parse_args()
    sandbox.enter(args.binary, args.scratch, ["zstd"])
    governor.configure(SETTINGS)
    Path("bin/claude").write_text(f"#!{sys.executable}{FAILING_CLIENT}")
    Path("bin/claude").chmod(0o755)
    agents, until = [Agent(number) for number in range(AGENTS)], time.monotonic() + args.minutes * 60

    def ask_vendor() -> None:
        """The leader asks by itself too, but only every 15 minutes."""
        while time.monotonic() < until:
            job.run(governor.PROGRAM, "watch-resets", "--now")
            time.sleep(10)

    with ThreadPoolExecutor(AGENTS + 1) as pool:
        jobs = [pool.submit(ask_vendor), *(pool.submit(agent.work, until) for agent in agents)]
        samples, kills = watch(agents, until)
    for each in jobs:
        each.result()
    for agent in agents:
        agent.server.process.communicate()

    total = governor.total()
    truth = sum(agent.replies for agent in agents), sum(agent.output_tokens for agent in agents)
    print(f"{truth[0]} replies, {kills} kills, {len(Path('asked').read_text())} failed probes")
    require((total["requests"], total["outputTokens"]) == truth, f"the ledger has {total}, but the truth is {truth}")
    quarter, grown = len(samples) // 4, []
    for name in samples[0]:
        figures = [each[name] for each in samples]
        second, last = statistics.median(figures[quarter : 2 * quarter]), statistics.median(figures[-quarter:])
        print(f"{name:24}second quarter {second:6.1f}, last quarter {last:6.1f}, most {max(figures):6.1f}")
        grown += [name] if last > second * 1.1 + 1 else []
    require(not grown, f"these grew: {grown}")
    require(not sandbox.other_processes(), f"these were left: {sandbox.other_processes()}")


if __name__ == "__main__":
    job.conclude(main)
