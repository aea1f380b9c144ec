"""Servers with nothing to do, and with too much."""

import json
import multiprocessing
import statistics
import time
from contextlib import ExitStack
from multiprocessing.synchronize import Event
from pathlib import Path

from lab import governor, measure
from lab.bench.site import Site, Targets
from lab.job import run
from lab.stdio_client import Server

IDLE_SECONDS = 15
AGENTS = 32
CALL_EVERY = 0.02


def idle_servers(site: Site, targets: Targets) -> None:
    """The leader has just made the first import, and its probes are on."""
    site.new_home()
    online = site.environment | {"USAGE_GOVERNOR_OFFLINE": "0"}
    with ExitStack() as stack:
        leader = stack.enter_context(Server(online))
        while leader.call("get_budget_status", {}, "leader").get("incomplete"):
            time.sleep(0.1)
        follower = stack.enter_context(Server(online))
        follower.call("check_admission", {}, "follower")
        time.sleep(12)  # Until its spare threads have ended.
        before = {server: measure.cpu_seconds(server.process.pid) for server in (leader, follower)}
        time.sleep(IDLE_SECONDS)
        for name, server, most in (("leader", leader, 0.5), ("follower", follower, 0.01)):
            used = measure.cpu_seconds(server.process.pid) - before[server]
            targets.most(f"an idle {name}, MB resident", measure.resident_megabytes(server.process.pid), 20)
            targets.most(f"an idle {name}, % of a core", 100 * used / IDLE_SECONDS, most)


def agent(site: Site, number: int, stop: Event) -> None:
    """Each task takes a slot and a hold, so every call writes. Any error ends it with a non-zero code."""
    calls: list[tuple[float, float]] = []
    with Server(site.environment, "claude") as server:
        while not stop.wait(CALL_EVERY):
            began = time.time()
            server.call("check_admission", {"estimatedCostUsd": 1 + len(calls) % 2}, f"agent-{number}")
            calls.append((began, server.seconds))
    Path(f"agent-{number}.json").write_text(json.dumps(calls))


def calls_during_import(site: Site, targets: Targets) -> None:
    """The servers start on an empty home. Then the history appears, and `scan` imports it."""
    site.new_home()
    logs, stop = str(site.logs), multiprocessing.Event()
    site.environment["HOME"] = str(site.home)
    agents = [multiprocessing.Process(target=agent, args=(site, number, stop)) for number in range(AGENTS)]
    for each in agents:
        each.start()
    time.sleep(2)
    calm = time.time()
    time.sleep(2)
    began = time.time()
    run(governor.PROGRAM, "scan", env=site.environment | {"HOME": logs})
    ended = time.time()
    stop.set()
    for each in agents:
        each.join()
    site.environment["HOME"] = logs
    calls = [call for file in Path().glob("agent-*.json") for call in json.loads(file.read_text())]
    without, during = (
        statistics.quantiles([seconds for at, seconds in calls if start <= at < end], n=100, method="inclusive")[98]
        for start, end in ((calm, began), (began, ended))
    )
    print(f"{AGENTS} agents: p99 {without * 1000:.1f} ms, and {during * 1000:.1f} ms in a {ended - began:.2f} s import")
    targets.most(f"{AGENTS} agents during an import, errors", sum(each.exitcode != 0 for each in agents), 0)
    targets.most(f"{AGENTS} agents during an import, p99, times that without", during / without, 10)
