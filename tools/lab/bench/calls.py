"""Each command, hook event, tool and resource, on a history that has been imported."""

import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from lab import Json, governor, measure
from lab.bench.site import Site
from lab.job import require
from lab.stdio_client import Server

Work = dict[str, Callable[[], float]]

VERSION, TOOL_HOOK, STATUS_LINE = "--version", "hook claude PreToolUse, new reply", "statusline, new reply"
STARTS = ("serve to first result, beside a leader", "serve to first result, alone and scanning first")
COMMANDS = ["status", "report --json", "report --by day", "report --by story --csv", "report --html page", "scan"]
COMMANDS += ["log", "check", "wait", "watch-resets", "confirm-reset"]
EVENTS = {
    "claude": ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd"],
    "codex": ["PreToolUse", "PreModelRequest", "PostCompact"],
    "gemini": ["BeforeAgent", "BeforeTool", "AfterTool"],
}
TOOLS: dict[str, Json] = {
    "check_admission": {},
    "get_budget_status": {},
    "get_usage_report": {},
    "list_reset_candidates": {},
    "finish_work": {"outcome": "success"},
}
# These answer at once here: there is nothing to confirm, and nobody to ask.
GATES: dict[str, Json] = {
    "confirm_reset": {"vendor": "openai", "window": "5h", "candidateId": "none"},
    "reset_circuit_breaker": {},
    "raise_story_ceiling": {"amountUsd": 1, "reason": "timing"},
}
RESOURCES = ["status", "reset-candidates", "audit", "config", "stories/LIVE-1"]
IN_A_SESSION = [TOOL_HOOK, STATUS_LINE, *TOOLS, *(f"hook {c} {e}" for c, events in EVENTS.items() for e in events)]
SESSION = "live"


def run(site: Site, line: str, stdin: Json | None = None) -> float:
    seconds = measure.spawn([governor.PROGRAM, *line.split()], site.environment, json.dumps(stdin))
    require("not guarding" not in (output := Path("output").read_text()), output)
    return seconds


def hook(site: Site, client: str, event: str, *, new_reply: bool = False) -> float:
    session = SESSION if client == "claude" else client
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(Path.home()), "tool_name": "Bash"}
    if new_reply:
        site.reply(session)
    return run(site, f"hook {client}", payload | {"transcript_path": str(site.log_of(session)), "prompt": "go on"})


def status_line_input(site: Site) -> Json:
    def limit(hours: int) -> Json:
        return {"used_percentage": 20, "resets_at": int(time.time() // 3600 + hours) * 3600}

    return {
        "session_id": SESSION,
        "transcript_path": str(site.log_of(SESSION)),
        "cwd": str(Path.home()),
        "model": {"id": "claude-opus-4-8", "display_name": "Opus"},
        "workspace": {"current_dir": str(Path.home()), "project_dir": str(Path.home())},
        "context_window": {
            "current_usage": site.reply(SESSION),
            "total_input_tokens": 1,
            "context_window_size": 200_000,
        },
        "rate_limits": {"five_hour": limit(4), "seven_day": limit(100)},
    }


def start(site: Site, pause: float = 0) -> float:
    time.sleep(pause)
    began = time.perf_counter()
    with Server(site.environment, "claude") as server:
        server.call("check_admission", {}, SESSION)
        return time.perf_counter() - began


def short_processes(site: Site) -> Work:
    work: Work = {
        VERSION: partial(run, site, VERSION),
        TOOL_HOOK: partial(hook, site, "claude", "PreToolUse", new_reply=True),
    }
    work[STATUS_LINE] = lambda: run(site, "statusline", status_line_input(site))
    return work | {f"hook {c} {e}": partial(hook, site, c, e) for c, events in EVENTS.items() for e in events}


def requests(server: Server, tools: dict[str, Json], resources: list[str]) -> Work:
    def timed(request: Callable[[], object]) -> Callable[[], float]:
        return lambda: (request(), server.seconds)[1]

    work = {"ping": timed(partial(server.request, "ping", {}))}
    work |= {tool: timed(partial(server.call, tool, arguments, SESSION)) for tool, arguments in tools.items()}
    uris = [f"governor://{name}" for name in resources]
    return work | {uri: timed(partial(server.request, "resources/read", {"uri": uri})) for uri in uris}


def time_all(sites: list[Site]) -> dict[str, dict[Site, float]]:
    """Medians. All take turns, so that a busy moment costs them alike."""
    samples: dict[str, dict[Site, list[float]]] = defaultdict(lambda: defaultdict(list))

    def take(rounds: int, work_of: Callable[[Site], Work]) -> None:
        for site, work in [(site, work_of(site)) for site in sites] * rounds:
            for name, job in work.items():
                samples[name][site].append(job())

    take(15, lambda site: {line: partial(run, site, line) for line in COMMANDS})
    # Hooks run beside their session's server, as they do in a client.
    with ExitStack() as stack:
        servers = {site: stack.enter_context(Server(site.environment, "claude")) for site in sites}
        time.sleep(1)
        take(150, short_processes)
        time.sleep(1)
        take(1000, lambda site: requests(servers[site], {tool: TOOLS[tool] for tool in list(TOOLS)[:2]}, []))
        take(100, lambda site: requests(servers[site], {tool: TOOLS[tool] for tool in list(TOOLS)[2:]}, RESOURCES))
        take(5, lambda site: requests(servers[site], GATES, []))
        take(50, lambda site: {STARTS[0]: partial(start, site)})
    take(3, lambda site: {STARTS[1]: partial(start, site, 5.1 / len(sites))})

    medians = {name: {site: statistics.median(times) for site, times in row.items()} for name, row in samples.items()}
    print(f"\n{'median, ms':50}" + "".join(f"{site.name:>10}" for site in sites))
    for name, row in medians.items():
        print(f"{name:50}" + "".join(f"{row[site] * 1000:10.3f}" for site in sites))
    return medians


def ccusage(site: Site) -> float:
    command = ["ccusage", "statusline", "--no-cache", "--offline"]
    times = [measure.spawn(command, site.environment, json.dumps(status_line_input(site))) for _ in range(3)]
    print(f"ccusage statusline: {statistics.median(times):.2f} s")
    return statistics.median(times)


def audit_growth(site: Site) -> int:
    def lines() -> int:
        return sum(file.read_text().count("\n") for file in site.home.glob("*.jsonl"))

    run(site, "scan")
    before = lines()
    with Server(site.environment, "claude") as server:
        for _ in range(500):
            server.call("check_admission", {}, SESSION)
            hook(site, "claude", "PreToolUse")
    return lines() - before
