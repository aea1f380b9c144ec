"""A loopback stand-in for Anthropic's Messages API and its usage endpoint."""

import json
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from http import HTTPStatus

from lab import Json, loopback
from lab.loopback import Meter, Reply

MODEL_PATH = "/v1/messages"
USAGE_PATH = "/api/oauth/usage"


class MockAnthropic(loopback.Mock):
    def __init__(self, script: Iterable[Reply] = ()) -> None:
        super().__init__(_Handler, script)
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(loopback.Handler):
    def do_CONNECT(self) -> None:  # noqa: N802
        """No setting moves the usage endpoint, so the mock is also a proxy that answers it. It forwards nothing."""
        if self.path != f"{loopback.ANTHROPIC_HOST}:443":
            self.send_json(HTTPStatus.FORBIDDEN, {})
            return
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        _Handler(loopback.tls().wrap_socket(self.connection, server_side=True), self.client_address, self.server)
        self.close_connection = True

    def answer(self, path: str, body: bytes) -> None:
        if path == MODEL_PATH:
            self._model(body)
        elif path == USAGE_PATH:
            usage = {"five_hour": _usage(self.server.five_hour), "seven_day": _usage(self.server.weekly)}
            self.send_json(HTTPStatus.OK, usage)
        else:
            super().answer(path, body)

    def _model(self, body: bytes) -> None:
        mock, request = self.server, json.loads(body)
        headers = _quota_headers(mock.five_hour, mock.weekly)
        if mock.five_hour.full or mock.weekly.full:
            refusal = {"type": "error", "error": {"type": "rate_limit_error", "message": "usage limit"}}
            self.send_json(HTTPStatus.TOO_MANY_REQUESTS, refusal, headers)
            return
        # The client's own side calls, such as naming the session, offer no tools.
        serial, reply = mock.take(body, scripted=bool(request.get("tools")))
        name = f"mock{mock.server_port}x{serial:04}"
        self.send_events(_events(name, request["model"], reply), {"request-id": f"req_{name}", **headers})


def _usage(meter: Meter) -> Json:
    return {"utilization": meter.percent, "resets_at": datetime.fromtimestamp(meter.resets_at, UTC).isoformat()}


def _quota_headers(five_hour: Meter, weekly: Meter) -> Json:
    claim, binding = ("seven_day", weekly) if weekly.full else ("five_hour", five_hour)
    fields: Json = {"representative-claim": claim, "overage-status": "rejected"}
    for prefix, meter in {"": binding, "5h-": five_hour, "7d-": weekly}.items():
        fields |= {f"{prefix}status": "rejected" if meter.full else "allowed", f"{prefix}reset": meter.resets_at}
    fields |= {"5h-utilization": five_hour.percent / 100, "7d-utilization": weekly.percent / 100}
    wait = {"retry-after": binding.resets_at - int(time.time())} if binding.full else {}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()} | wait


def _events(name: str, model: str, reply: Reply) -> list[Json]:
    block: Json
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply.text}
    message: Json = {
        "id": f"msg_{name}",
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
