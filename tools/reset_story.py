#!/usr/bin/env python3
"""From a limit hit to a reset that a person confirms: with the Python client, then in the real Claude Code."""

import asyncio
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from lab import Json, claude_code, codex, governor, job, packages, sandbox, terminal
from lab.job import require
from lab.loopback import Reply
from lab.mock_anthropic import MockAnthropic
from lab.mock_openai import MockOpenAi

COSTLY = Reply(input_tokens=20_000, output_tokens=30_000)
# Minutes ago. The spending is over an hour old, so that its rate no longer colours the tier.
SPENT, HIT, FIRST_LOW = 100, 90, 12
TIMESTAMP = re.compile(r'(?<="timestamp":")[^"]+')


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    sys.path.insert(0, str(packages.python_mcp(args.scratch)))
    clients = [packages.claude_code(args.scratch), packages.codex(args.scratch)]
    sandbox.enter(args.binary, args.scratch, [*clients, *codex.PROGRAMS, *terminal.PROGRAMS, "cat"])
    # A probe's reading would be dated now, in the middle of the back-dated ones.
    os.environ["USAGE_GOVERNOR_OFFLINE"] = "1"
    for era, revision in governor.REVISIONS.items():
        with chapter(f"python-{revision}"), MockOpenAi([COSTLY]) as api:
            asyncio.run(confirm_in_python(era, revision, codex_reset(api)))
    with chapter("claude-code"), MockAnthropic([COSTLY]) as claude_api:
        confirm_in_claude_code(claude_api, claude_reset(claude_api))


class Story:
    """The governor's side of one telling, from the moment when the spending is in the logs."""

    def __init__(self, vendor: str) -> None:
        self.vendor = vendor
        self.spent: float = governor.total()["costUsd"]
        self.baseline = round(self.spent * 1.5, 2)
        self.cut = 0.8 * self.spent
        governor.configure({"vendors": {vendor: {"budgetWeighted": self.baseline}}})

    def expect(self, moment: str, tier: str, budget: float, status: Json | None = None) -> None:
        window = governor.window(status or governor.status(), self.vendor, "5h")
        held = window["tier"] == tier and math.isclose(window["budgetWeighted"], budget, abs_tol=1e-5)
        require(held, f"{moment}: wanted {tier} with a budget of ${budget:.4f}, but got {window}")
        print(f"{moment:32}{tier:6}{window['usedPct']:6.1f}% used, budget ${budget:.4f}")

    def expect_cut(self, moment: str, status: Json | None = None) -> None:
        self.expect(moment, "RED", self.cut, status)

    def expect_restored(self, status: Json) -> None:
        self.expect("the person confirms", "GREEN", self.baseline, status)
        require(status["tier"] == "GREEN", f"another window is not GREEN: {status}")
        self._expect_told("burn-history.jsonl", ["limit-hit", "reset-restore"])
        self._expect_told("reset-feed.jsonl", ["reset-candidate", "verified", "applied"])

    def confirmation(self, candidates: list[Json]) -> Json:
        """The arguments of `confirm_reset`."""
        require([each["confirmable"] for each in candidates] == [True], f"wanted one to confirm: {candidates}")
        return {"vendor": self.vendor, "window": "5h", "candidateId": candidates[0]["id"]}

    def _expect_told(self, file: str, wanted: list[str]) -> None:
        events = governor.audit(file)
        told = [event["event"] for event in events if event["event"] in wanted and event.get("by") != "vendor-gauge"]
        require([name for name, _ in groupby(told)] == wanted, f"{file} tells {told}, not {wanted}")
        by_person = sum(event.get("by") == "person" for event in events)
        require(by_person == 1, f"{file} has {by_person} restores by a person")
        print(f"{file}: {', '.join(event['event'] for event in events)}")


def codex_reset(api: MockOpenAi) -> Story:
    """The real Codex spends, is refused, and then sees a low meter twice."""
    codex.log_in(api.url)
    api.five_hour.percent = 60
    with back_dated(codex.rollouts, SPENT):
        codex.ask("Spend.")
    story = Story("openai")
    api.five_hour.percent = 100
    with back_dated(codex.rollouts, HIT):
        codex.ask("Spend more.", exit_code=1)
    story.expect_cut("limit hit")
    api.five_hour.percent = 1
    with back_dated(codex.rollouts, FIRST_LOW):
        codex.ask("Try again.")
    story.expect_cut("first low reading")
    api.five_hour.percent = 2
    codex.ask("Go on.")
    story.expect_cut("second low reading")
    return story


async def confirm_in_python(era: str, revision: str, story: Story) -> None:
    from lab import python_client  # Needs the package that `main` installs.

    person = python_client.Person(answers=[None, {"confirmation": "confirm"}])
    async with python_client.connect(era, person) as client:

        async def call(tool: str, arguments: Json) -> Json:
            result = await client.call_tool(tool, arguments)
            require(not result.get("isError"), f"{tool} failed: {result}")
            answer: Json = result["structuredContent"]
            return answer

        require(await client.revision() == revision, f"the two sides did not agree on {revision}")
        work = {"vendor": story.vendor}
        require((await call("check_admission", work))["decision"] == "block", "work was admitted before the restore")
        arguments = story.confirmation((await call("list_reset_candidates", {}))["candidates"])
        require(not (await call("confirm_reset", arguments))["applied"], "a declined reset was applied")
        story.expect_cut("the person declines", await call("get_budget_status", {}))
        result = await call("confirm_reset", arguments)
        require(result["applied"] and len(person.questions) == 2, f"{person.questions} led to {result}")
        print(person.questions[-1])
        story.expect_restored(await call("get_budget_status", {}))
        require((await call("check_admission", work))["decision"] == "allow", "work was not admitted after the restore")


def claude_reset(api: MockAnthropic) -> Story:
    """The real Claude Code spends, is refused, and then sees a low meter once."""
    claude_code.log_in()
    with back_dated(claude_code.transcripts, SPENT):
        claude_code.ask(api.url, "Spend.")
    story = Story("anthropic")
    api.five_hour.percent = 100
    with back_dated(claude_code.transcripts, HIT):
        claude_code.ask(api.url, "Spend more.", exit_code=1)
    story.expect_cut("limit hit")
    api.five_hour.percent = 1
    # What the client gives its status line is kept, and handed over once the transcript is back-dated.
    kept = Path("status-line.jsonl")
    keep = status_line(f"cat >> {kept}")
    with back_dated(claude_code.transcripts, FIRST_LOW), claude_code.attend(api.url, *keep) as screen:
        screen.enter("Try again.")
        job.eventually(lambda: kept.exists() and "five_hour" in kept.read_text(), screen.text)
        claude_code.leave(screen)
    job.run(governor.PROGRAM, "statusline", stdin=kept.read_text().splitlines()[-1])
    story.expect_cut("first low reading")
    return story


def confirm_in_claude_code(api: MockAnthropic, story: Story) -> None:
    server = ("--mcp-config", governor.EXAMPLE_CONFIG, "--allowedTools", f"mcp__{governor.SERVER}")
    api.five_hour.percent = 2
    with claude_code.attend(api.url, *server, *status_line(f"{governor.PROGRAM} statusline")) as screen:
        screen.enter("Go on.")
        job.eventually(
            lambda: any(candidate["confirmable"] for candidate in governor.status().get("candidates", [])),
            lambda: f"the status line confirmed nothing: {governor.status()}\n{screen.text()}",
        )
        story.expect_cut("second low reading")
        call = Reply(f"mcp__{governor.SERVER}__confirm_reset", story.confirmation(governor.status()["candidates"]))

        api.script.append(call)
        (refusal,) = claude_code.ask(api.url, "Confirm the reset.", *server).tool_results()
        require("requires permission" in refusal["content"], f"under -p the model is told: {refusal['content']}")
        story.expect_cut("an unattended agent tries")

        api.script.extend([call, Reply(text="The tool has answered.")])
        screen.enter("Confirm the reset.")
        screen.wait_for("Do you want")
        screen.press("Enter")
        question = screen.wait_for("Decline")
        print(question[question.rindex("MCP server") :])
        for part in ("verified", "from 100% to 1%", "read 2%", "Now: RED", "confirm: GREEN"):
            require(part in question, f"the person does not see {part!r}")
        story.expect_cut("the question is on the screen")
        screen.enter("confirm")
        screen.press("Enter")
        screen.wait_for("The tool has answered.")
        story.expect_restored(governor.status())
        claude_code.leave(screen)


def status_line(command: str) -> tuple[str, str]:
    return "--settings", json.dumps({"statusLine": {"type": "command", "command": command}})


@contextmanager
def chapter(name: str) -> Iterator[None]:
    """Gives a telling a home of its own."""
    print(f"\n{name}")
    outer = Path.home()
    (outer / name / "project").mkdir(parents=True)
    os.environ["HOME"] = str(outer / name)
    with chdir(outer / name / "project"):
        yield
    os.environ["HOME"] = str(outer)


@contextmanager
def back_dated(logs: Callable[[], set[Path]], minutes: int) -> Iterator[None]:
    """Moves the logs that are written inside into the past, since the governor's clock cannot be set."""

    def earlier(match: re.Match[str]) -> str:
        return (datetime.fromisoformat(match[0]) - timedelta(minutes=minutes)).isoformat()

    old = logs()
    yield
    for log in logs() - old:
        log.write_text(TIMESTAMP.sub(earlier, log.read_text()))


if __name__ == "__main__":
    job.conclude(main)
