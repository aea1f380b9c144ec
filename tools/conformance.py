#!/usr/bin/env python3
"""Runs the official MCP conformance suite against `serve --http`, on the two newest revisions."""

import asyncio
import json
import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from lab import governor, job, packages, sandbox
from lab.job import require

SERVER_PORT, RELAY_PORT = 8931, 8932
# These call a tool, prompt or resource that only the suite's example server has.
NEEDS_FIXTURE = re.compile(
    "tools-call-|prompts-get-|resources-read-|resources-templates-read|elicitation-|input-required-result-|tasks-"
    "|json-schema-2020-12|http-custom-header-"
)


async def pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await source.read(65536):
            sink.write(data)
    sink.close()


async def relay(from_suite: asyncio.StreamReader, to_suite: asyncio.StreamWriter) -> None:
    """The suite cannot send a token, so this adds it. One request goes on each connection, and is otherwise whole."""
    with suppress(asyncio.IncompleteReadError):
        head = re.sub(rb"(?im)^connection:.*\n", b"", await from_suite.readuntil(b"\r\n\r\n"))
        token = (governor.home() / "http-token").read_bytes()
        from_server, to_server = await asyncio.open_connection("127.0.0.1", SERVER_PORT)
        to_server.write(head[:-2] + b"Connection: close\r\nAuthorization: Bearer " + token + b"\r\n\r\n")
        await asyncio.gather(pipe(from_suite, to_server), pipe(from_server, to_suite))


def start_relay() -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", RELAY_PORT))
    threading.Thread(target=loop.run_forever, daemon=True).start()


def check(revision: str) -> None:
    url = f"http://127.0.0.1:{RELAY_PORT}/mcp"
    command = ["conformance", "server", "--url", url, "--requirements", revision, "--output-dir", revision]
    # It exits 1 for the scenarios that do not apply, so its records are read instead.
    subprocess.run(command, capture_output=True, timeout=900)
    passed, skipped, failed = [], [], []
    for file in sorted(Path(revision).glob("*/checks.json")):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name)
        failures = [each for each in json.loads(file.read_text()) if each["status"] == "FAILURE"]
        real = [each["id"] for each in failures if not each.get("errorMessage", "").startswith("Not testable")]
        if not real and scenario != "http-custom-header-server-validation":
            passed.append(scenario + (f" (less {len(failures)} checks that need a fixture)" if failures else ""))
        elif NEEDS_FIXTURE.match(scenario):
            skipped.append(scenario)
        else:
            failed.append(f"{scenario}: {real}")
    print(f"{revision}: {len(passed)} pass and {len(skipped)} need fixtures\n  " + "\n  ".join(passed))
    require(passed and not failed, f"on {revision}: {failed}")


def main() -> None:
    args = job.command_line(__doc__).parse_args()
    sandbox.enter(args.binary, args.scratch, [packages.conformance(args.scratch), "node"])
    command = [governor.PROGRAM, "--offline", "serve", "--http", f"127.0.0.1:{SERVER_PORT}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            require(b"serving" in server.stderr.readline(), "the server did not start")
            threading.Thread(target=server.stderr.read, daemon=True).start()
            start_relay()
            for revision in governor.REVISIONS.values():
                check(revision)
        finally:
            server.terminate()


if __name__ == "__main__":
    job.conclude(main)
