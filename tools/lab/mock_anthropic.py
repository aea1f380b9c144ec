"""A loopback stand-in for Anthropic's Messages API that plays a scripted model."""

import json
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from lab import Json


@dataclass(frozen=True)
class Reply:
    """One model reply: a call of `tool`, or without one a text that ends the turn."""

    tool: str | None = None
    arguments: Json = field(default_factory=dict)
    input_tokens: int = 100
    output_tokens: int = 20
    thinking_seconds: float = 0


class MockAnthropic(ThreadingHTTPServer):
    """Answers the agent's requests from `script`, in order, and any other with a plain text."""

    def __init__(self, script: Iterable[Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.served: list[Reply] = []
        self._script = deque(script)
        self._lock = threading.Lock()

    def take(self, request: Json) -> tuple[int, Reply]:
        """The reply to a request, and its serial number."""
        with self._lock:
            # The client's own side calls, such as naming the session, offer no tools.
            reply = self._script.popleft() if self._script and request.get("tools") else Reply()
            self.served.append(reply)
            return len(self.served), reply


@contextmanager
def serving(script: Iterable[Reply]) -> Iterator[MockAnthropic]:
    with MockAnthropic(script) as mock:
        threading.Thread(target=mock.serve_forever).start()
        try:
            yield mock
        finally:
            mock.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: MockAnthropic

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if urlsplit(self.path).path != "/v1/messages":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        request = json.loads(body)
        serial, reply = self.server.take(request)
        time.sleep(reply.thinking_seconds)
        self.send_response(HTTPStatus.OK)
        self.send_header("content-type", "text/event-stream")
        self.send_header("request-id", f"req_mock{serial:04}")
        self.end_headers()
        for event in _events(serial, request["model"], reply):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the access log out of a script's output."""


def _events(serial: int, model: str, reply: Reply) -> list[Json]:
    block: Json
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_mock{serial:04}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "ok"}
    message: Json = {
        "id": f"msg_mock{serial:04}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        # As with the real API, the output count is a placeholder until the reply ends.
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": 1},
    }
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.output_tokens}},
        {"type": "message_stop"},
    ]
