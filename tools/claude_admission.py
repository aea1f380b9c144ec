#!/usr/bin/env python3
"""The real Claude Code asks the governor before each step, and is blocked once it has spent its budget."""

import json
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from lab import Json, claude_code, governor, job, packages, sandbox
from lab.job import require
from lab.loopback import Reply
from lab.mock_anthropic import MockAnthropic

BUDGET_USD = 0.25
WINDOW = timedelta(hours=5)

# The client writes its transcript in the background, so the model takes a moment, as a real one does.
CHEAP = Reply(tool=f"mcp__{governor.SERVER}__check_admission", thinking_seconds=1)
COSTLY = replace(CHEAP, input_tokens=40_000, output_tokens=10_000)
# A reply is often not yet on disk when its own tool call runs, so only the call after the costly one must be blocked.
SCRIPT = [CHEAP, CHEAP, COSTLY, CHEAP]


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    sandbox.enter(args.binary, args.scratch, [packages.claude_code(args.scratch)])
    governor.configure({"vendors": {"anthropic": {"budgetWeighted": BUDGET_USD}}})
    claude_code.log_in()
    options = ("--mcp-config", governor.EXAMPLE_CONFIG, "--allowedTools", f"mcp__{governor.SERVER}")
    with MockAnthropic(SCRIPT) as api:
        session = claude_code.ask(api.url, "Check admission before each step.", *options)

    states = session.server_states()
    require(states == {governor.SERVER: "connected"}, f"the client did not connect to the server: {states}")
    answers = [admission(result) for result in session.tool_results()]
    require(len(answers) == len(SCRIPT), f"{len(SCRIPT)} calls got {len(answers)} answers")
    for answer in answers[: SCRIPT.index(COSTLY)]:
        require(answer["decision"] != "block", "blocked before the budget was spent")
    check_blocked(answers[-1])
    check_ledger(api.served, session.cost_usd())


def admission(result: Json) -> Json:
    """The governor's answer, as the model saw it."""
    text = result["content"]
    require(not result.get("is_error"), f"check_admission failed: {text}")
    print(f"{len(text.encode()):4} bytes  {text}")
    answer: Json = json.loads(text)
    return answer


def check_blocked(answer: Json) -> None:
    require(answer["decision"] == "block", "not blocked after the budget was spent")
    findings = [(finding["check"], finding["severity"]) for finding in answer["findings"]]
    require(("quota", "P1") in findings, f"the block has no P1 quota finding: {findings}")
    require(answer.get("retryAt"), "the block has no retryAt")
    wait = datetime.fromisoformat(answer["retryAt"]) - datetime.now(UTC)
    require(timedelta(0) < wait <= WINDOW, f"retryAt {answer['retryAt']} is not within the next {WINDOW}")


def check_ledger(served: list[Reply], client_cost: float) -> None:
    """The block must rest on what was really spent."""
    total = governor.total()
    print(f"ledger: {total['requests']} requests, ${total['costUsd']:.6f}; the client says ${client_cost:.6f}")
    wanted = {
        "requests": len(served),
        "inputTokens": sum(reply.input_tokens for reply in served),
        "outputTokens": sum(reply.output_tokens for reply in served),
    }
    require(wanted.items() <= total.items(), f"the mock served {wanted}, but the ledger has {total}")
    require(math.isclose(total["costUsd"], client_cost, abs_tol=1e-4), "the ledger's cost is not the client's")
    require(client_cost > BUDGET_USD, "the script did not spend the budget")


if __name__ == "__main__":
    job.conclude(main)
