#!/usr/bin/env python3
"""The MCP Inspector and the Python client use every tool, resource and prompt, on an old and the newest revision."""

import asyncio
import sys
from pathlib import Path

from lab import governor, history, job, packages, sandbox
from lab.inspector import Inspector
from lab.survey import survey


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    sys.path.insert(0, str(packages.python_mcp(args.scratch)))
    sandbox.enter(args.binary, args.scratch, ["node", packages.inspector(args.scratch)])
    # Recent use, a budget and a story, so that the results held to the output schemas are not empty ones.
    history.write(Path.home(), megabytes=5, days=1, seed=1)
    budgets = {"budgetWeighted": 50, "weeklyBudgetWeighted": 500}
    governor.configure({"vendors": {"anthropic": budgets}, "userStoryId": "PROJ-1"})
    job.run(governor.PROGRAM, "scan")
    for era, revision in governor.REVISIONS.items():
        asyncio.run(survey_both(era, revision))


async def survey_both(era: str, revision: str) -> None:
    from lab import python_client  # Needs the package that `main` installs.

    async with python_client.connect(era) as client:
        print(f"Python mcp, {revision}: {await survey(client, revision)}")
    inspector = Inspector(era)
    print(f"Inspector, {revision}: {await survey(inspector, revision)}")
    inspector.lint_schemas()
    print(f"Inspector, {revision}: --strict is clean")


if __name__ == "__main__":
    job.conclude(main)
