"""A loopback stand-in for the ChatGPT backend that Codex talks to."""

import json
import time
from collections.abc import Iterable
from http import HTTPStatus

from lab import Json, loopback
from lab.loopback import Meter, Reply

ACCOUNT, USER, PLAN = "made-up-account", "made-up-user", "plus"
MODEL_PATH = "/backend-api/codex/responses"
USAGE_PATH = "/backend-api/wham/usage"
ACCOUNTS_PATH = "/backend-api/wham/accounts/check"


class MockOpenAi(loopback.Mock):
    """A reply calls its `tool` from JavaScript, as the default model does."""

    def __init__(self, script: Iterable[Reply] = ()) -> None:
        super().__init__(_Handler, script)
        # Codex sends a ChatGPT login only over HTTPS.
        self.socket = loopback.tls().wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"


class _Handler(loopback.Handler):
    def answer(self, path: str, body: bytes) -> None:
        meters = {"primary": self.server.five_hour, "secondary": self.server.weekly}
        if path == MODEL_PATH and self.command == "GET":
            # Refused a WebSocket, the client falls back to server-sent events.
            self.send_json(HTTPStatus.UPGRADE_REQUIRED, {})
        elif path == MODEL_PATH:
            self._model(body, meters)
        elif path == USAGE_PATH:
            self.send_json(HTTPStatus.OK, _usage(meters))
        elif path == ACCOUNTS_PATH:
            self.send_json(HTTPStatus.OK, _accounts())
        else:
            super().answer(path, body)

    def _model(self, body: bytes, meters: dict[str, Meter]) -> None:
        headers: Json = {"x-codex-plan-type": PLAN}
        for slot, meter in meters.items():
            figures = {"used-percent": meter.percent, "window-minutes": meter.minutes, "reset-at": meter.resets_at}
            headers |= {f"x-codex-{slot}-{name}": value for name, value in figures.items()}
        if waits := [meter.resets_at for meter in meters.values() if meter.full]:
            error = {"type": "usage_limit_reached", "plan_type": PLAN, "resets_at": max(waits)}
            self.send_json(HTTPStatus.TOO_MANY_REQUESTS, {"error": error}, headers)
            return
        serial, reply = self.server.take(body, scripted=True)
        compacts = any(item.get("type") == "compaction_trigger" for item in json.loads(body)["input"])
        self.send_events(_events(f"mock{self.server.server_port}x{serial:04}", reply, compacts=compacts), headers)


def _usage(meters: dict[str, Meter]) -> Json:
    reached = any(meter.full for meter in meters.values())
    limit: Json = {"allowed": not reached, "limit_reached": reached}
    for slot, meter in meters.items():
        limit[f"{slot}_window"] = {
            "used_percent": meter.percent,
            "limit_window_seconds": meter.minutes * 60,
            "reset_after_seconds": meter.resets_at - int(time.time()),
            "reset_at": meter.resets_at,
        }
    return {"account_id": ACCOUNT, "user_id": USER, "plan_type": PLAN, "rate_limit": limit}


def _accounts() -> Json:
    routing = dict.fromkeys(("workspace_backend_origin", "account_routing_override"), "NO_CONSTRAINT")
    account = {"id": ACCOUNT, "plan_type": PLAN, "structure": "personal", **routing}
    return {"accounts": [account], "account_ordering": [ACCOUNT], "default_account_id": ACCOUNT}


def _events(name: str, reply: Reply, *, compacts: bool) -> list[Json]:
    item: Json
    if compacts:
        item = {"type": "compaction", "encrypted_content": "made-up"}
    elif reply.tool:
        program = f"text(await tools.{reply.tool}({json.dumps(reply.arguments)}))"
        item = {"type": "custom_tool_call", "call_id": f"call_{name}", "name": "exec", "input": program}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    usage = {
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
    return [
        {"type": "response.created", "response": {"id": f"resp_{name}"}},
        {"type": "response.output_item.done", "item": {"id": f"item_{name}", **item}},
        {"type": "response.completed", "response": {"id": f"resp_{name}", "usage": usage}},
    ]
