"""An MCP client so thin that what it times is the server."""

import json
import os
import subprocess
import time
from collections.abc import Mapping
from typing import Self

from lab import Json, governor
from lab.job import require


class Server:
    def __init__(self, environment: Mapping[str, str], name: str = "lab") -> None:
        pipe, command = subprocess.PIPE, [governor.PROGRAM, "serve"]
        self.process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, bufsize=0)
        assert self.process.stdin
        assert self.process.stdout
        self.input, self.output = self.process.stdin.fileno(), self.process.stdout.fileno()
        self.seconds = 0.0
        info = {"name": name, "version": "1"}
        self.request(
            "initialize", {"protocolVersion": governor.REVISIONS["legacy"], "clientInfo": info, "capabilities": {}}
        )
        os.write(self.input, b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def request(self, method: str, params: Json) -> Json:
        """Leaves the round trip's time in `seconds`."""
        message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        start, reply = time.perf_counter(), b""
        os.write(self.input, message)
        while not reply.endswith(b"\n"):
            part = os.read(self.output, 1 << 16)
            require(part, "the server has ended")
            reply += part
        self.seconds = time.perf_counter() - start
        answer: Json = json.loads(reply)
        require("result" in answer and not answer["result"].get("isError"), f"{method} failed: {answer}")
        result: Json = answer["result"]
        return result

    def call(self, tool: str, arguments: Json, session: str) -> Json:
        params = {"name": tool, "arguments": arguments, "_meta": {"sessionId": session}}
        answer: Json = self.request("tools/call", params)["structuredContent"]
        return answer
