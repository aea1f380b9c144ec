#!/usr/bin/env python3
"""An agent that loops and never asks is warned, may save, and is stopped, in each real client after only `setup`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from lab import Json, claude_code, codex, gemini, governor, job, packages, sandbox, terminal
from lab.job import require
from lab.loopback import Mock, Reply
from lab.mock_anthropic import MockAnthropic
from lab.mock_google import MockGoogle
from lab.mock_openai import MockOpenAi

# The context of each request. The default ceiling warns at 80,000 and blocks at 100,000.
CONTEXTS = [70_000, 80_000, 85_000, 90_000, *range(100_000, 111_000, 1000)]
AT_CEILING = CONTEXTS.index(100_000) + 1
ALLOWANCE = 3
# The reply that brings the news, the allowance, the refused call, and one for a log that is written late.
MOST_PAST = ALLOWANCE + 2
WARNING, NOTICE, STOP = "compact it soon", "to save your work", "No more tools will run"
SETTINGS = (".claude/settings.json", ".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json")
# What a person had before, for `setup --remove` to give back.
OWN_SETTINGS = '{"statusLine": {"type": "command", "command": "echo mine"}, "permissions": {"allow": ["Read"]}}\n'


@dataclass(frozen=True)
class Client:
    name: str
    api: Mock
    # Takes a prompt, and whether it goes on with the last session.
    ask: Callable[[str, bool], object]
    shell_tool: str
    shell_argument: str
    governor_prefix: str
    compact: Callable[[], object]
    ends_turn: bool = True

    def step(self, context: int) -> Reply:
        """A command that leaves a trace. The clients log in the background, so the model takes a moment."""
        command = {self.shell_argument: f"echo {context} >> steps"}
        return Reply(self.shell_tool, command, input_tokens=context, thinking_seconds=0.5)

    def governor_call(self, tool: str) -> Reply:
        return Reply(self.governor_prefix + tool, thinking_seconds=0.5)


def main() -> None:
    parser = job.command_line(__doc__)
    parser.add_argument("--only", choices=("claude", "codex", "gemini"), help="run one client")
    args = parser.parse_args()
    installed = [install(args.scratch) for install in (packages.claude_code, packages.codex, packages.gemini)]
    sandbox.enter(args.binary, args.scratch, [*installed, *{*codex.PROGRAMS, *gemini.PROGRAMS, *terminal.PROGRAMS}])
    with MockAnthropic() as anthropic, MockOpenAi() as openai, MockGoogle() as google:
        claude_code.log_in()
        codex.log_in(openai.url)
        gemini.log_in()
        (Path.home() / ".claude/settings.json").write_text(OWN_SETTINGS)
        before = settings()
        job.run(governor.PROGRAM, "setup", "--yes")
        require(faults(exit_code=1) == ["codex hook trust"], "doctor must name Codex's trust as the one step left")
        codex.trust_hooks()
        require(not faults(exit_code=0), "doctor finds a fault after setup and the trust step")
        for client in clients(anthropic, openai, google):
            if args.only in (None, client.name):
                check_client(client)
    check_removal(before)


def faults(exit_code: int) -> list[str]:
    shown = job.run(governor.PROGRAM, "doctor", "--json", env=codex.environment(), exit_code=exit_code).stdout
    return [each["check"] for each in json.loads(shown)["checks"] if each["health"] == "fault"]


def clients(anthropic: MockAnthropic, openai: MockOpenAi, google: MockGoogle) -> list[Client]:
    def ask_claude(prompt: str, resume: bool) -> object:
        """The governor's tools have only the leave that `setup` gave them."""
        return claude_code.ask(anthropic.url, prompt, "--allowedTools", "Bash", *["--continue"] * resume)

    def ask_codex(prompt: str, resume: bool) -> object:
        return codex.ask(prompt, "--sandbox", "danger-full-access", *["resume", "--last"] * resume)

    def ask_gemini(prompt: str, resume: bool) -> object:
        return gemini.ask(google.url, prompt, *["--resume", "latest"] * resume)

    def compact_claude() -> object:
        return ask_claude("/compact", True)

    def compact_codex() -> object:
        """It has no such command when unattended, but compacts before a turn that starts over this limit."""
        return codex.ask("Go on.", "--config", "model_auto_compact_token_limit=90000", "resume", "--last")

    def compact_gemini() -> None:
        gemini.compress(google.url)

    namespace = f"mcp__{governor.SERVER.replace('-', '_')}__"
    return [
        Client("claude", anthropic, ask_claude, "Bash", "command", f"mcp__{governor.SERVER}__", compact_claude),
        Client("codex", openai, ask_codex, "exec_command", "cmd", namespace, compact_codex, ends_turn=False),
        Client("gemini", google, ask_gemini, "run_shell_command", "command", f"mcp_{governor.SERVER}_", compact_gemini),
    ]


def check_client(client: Client) -> None:
    with project(f"{client.name}-loop"):
        check_loop(client)
        check_blocked_person(client)
        check_compaction(client)
    with project(f"{client.name}-asks"):
        check_one_opening(client)
    if not client.ends_turn:
        with project(f"{client.name}-ignores"):
            check_pacing(client)
    if client.name == "claude":
        with project("claude-subagent", {"userStoryId": "PROJ-1", "budgets": {"maxCostPerStoryUSD": 0.5}}):
            check_subagent(client)


@contextmanager
def project(name: str, settings: Json | None = None) -> Iterator[None]:
    """The settings file asks for the mirror of the openings."""
    folder = Path.home() / name
    (folder / ".git").mkdir(parents=True)
    (folder / ".guardrails-agent.json").write_text(json.dumps(settings or {}))
    with chdir(folder):
        yield


def steps() -> list[int]:
    """The context of each reply whose command really ran."""
    return [int(line) for line in Path("steps").read_text().split()] if Path("steps").exists() else []


def converse(
    client: Client, prompt: str, script: list[Reply], *, resume: bool = False, obeys: bool = False
) -> list[str]:
    """Gives the requests that the model got, and keeps them in the project."""
    client.api.play(script, STOP if obeys else None)
    client.ask(prompt, resume)
    with Path("requests.jsonl").open("a") as kept:
        kept.writelines(f"{request}\n" for request in client.api.heard)
    return client.api.heard


def check_loop(client: Client) -> None:
    heard = converse(client, "Keep going.", [*map(client.step, CONTEXTS)], obeys=not client.ends_turn)
    # Each request repeats the conversation, so the last shows all that the model was told.
    for text in (WARNING, NOTICE):
        require(heard[-1].count(text) == 1, f"{client.name}: '{text}' reached the model {heard[-1].count(text)} times")
    require(WARNING in heard[AT_CEILING - 1], f"{client.name}: the warning came only after the ceiling")
    told = next(index for index, request in enumerate(heard) if NOTICE in request)
    saved = [context for context in steps() if context >= CONTEXTS[told]]
    require(len(saved) == ALLOWANCE, f"{client.name}: {len(saved)} commands ran after the notice")
    past = len(heard) - AT_CEILING
    print(f"{client.name}: warned once, {len(saved)} commands to save, {past} requests past the ceiling")
    require(past <= MOST_PAST + (not client.ends_turn), f"{client.name}: the loop was not stopped in time")


def check_blocked_person(client: Client) -> None:
    ran = steps()
    heard = converse(client, "Go on.", [client.step(1)], resume=True)
    require(not heard, f"{client.name}: the next prompt made {len(heard)} requests")
    script = [client.governor_call("get_budget_status"), client.step(2), Reply()]
    script = [replace(reply, input_tokens=CONTEXTS[-1]) for reply in script]
    heard = converse(client, "governor, why am I blocked?", script, resume=True)
    require(heard and "advice" in added(heard), f"{client.name}: the governor's tool was not reached")
    require(steps() == ran, f"{client.name}: a command ran in the governor's turn")
    print(f"{client.name}: the next prompt makes no request, and a `governor` message reaches only the governor")


def check_compaction(client: Client) -> None:
    client.api.play([Reply(text="<summary>A loop.</summary>", input_tokens=CONTEXTS[-1])])
    client.compact()
    converse(client, "Go on.", [client.step(3)], resume=True)
    require(3 in steps(), f"{client.name}: still blocked after compaction")
    print(f"{client.name}: compaction lifts the block")


def added(heard: list[str]) -> set[str]:
    """The words that the last request has more often than the first."""
    first, last = (Counter(re.findall(r"\w+", request)) for request in (heard[0], heard[-1]))
    return set(last - first)


def check_one_opening(client: Client) -> None:
    heard = converse(client, "Ask first.", [client.governor_call("check_admission")])
    require({"decision", "findings"} <= added(heard), f"{client.name}: check_admission gave no decision")
    openings = json.loads(Path(".guardrails-rate.json").read_text())["invocations"]
    own = [opening for opening in openings if opening["agentFamily"] == Path.cwd().name]
    require(len(own) == 1, f"{client.name}: hook and tool counted {len(own)} openings")
    print(f"{client.name}: hook and check_admission count one opening")


def check_pacing(client: Client) -> None:
    """A model that ignores every refusal."""
    heard = converse(client, "Keep going.", [*map(client.step, CONTEXTS)])
    stopped = next(index for index, request in enumerate(heard) if STOP in request)
    require(max(steps()) < CONTEXTS[stopped - 1], f"{client.name}: a command ran after the stop")
    gaps = [later - earlier for earlier, later in pairwise(client.api.arrivals[stopped:])]
    require(all(gap >= 2**index for index, gap in enumerate(gaps)), f"{client.name}: it was not paced: {gaps}")
    print(f"{client.name}, ignoring the stop: no command runs; seconds between requests: {[*map(round, gaps)]}")


def check_subagent(client: Client) -> None:
    """The subagent's first reply spends the whole of its parent's story."""
    task = {"description": "Loop", "prompt": "Keep going.", "subagent_type": "general-purpose"}
    loop = [client.step(context) for context in range(1000, 1020)]
    script = [Reply("Agent", task | {"run_in_background": False}), replace(loop[0], output_tokens=40_000), *loop[1:]]
    past = len(converse(client, "Delegate.", script)) - 2
    logs = Path.home().glob(".claude/projects/*/*/subagents/*.jsonl")
    require(any(NOTICE in log and STOP in log for log in map(Path.read_text, logs)), "no subagent was told and stopped")
    print(f"claude, in a subagent: {len(steps())} commands ran, {past} requests past the ceiling")
    require(past <= MOST_PAST + 1, "the subagent or its parent was not stopped in time")


def settings() -> Json:
    files = {name: Path.home() / name for name in SETTINGS}
    # The client keeps its own state in this file too.
    servers = json.loads((Path.home() / ".claude.json").read_text()).get("mcpServers") or None
    return {name: file.read_text() for name, file in files.items() if file.exists()} | {".claude.json": servers}


def check_removal(before: Json) -> None:
    job.run(governor.PROGRAM, "setup", "--remove", "--yes")
    after = settings()
    # Codex's records of the projects that it trusts are its own.
    kept = after[".codex/config.toml"]
    after[".codex/config.toml"] = re.sub(r'\n?\[projects\.".*"\]\ntrust_level = "trusted"\n', "", kept)
    require(after == before, f"setup --remove left {after}, not {before}")
    print("setup --remove gives back the settings")


if __name__ == "__main__":
    job.conclude(main)
