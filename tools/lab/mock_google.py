"""A loopback stand-in for the Gemini API."""

import json
from collections.abc import Iterable
from http import HTTPStatus

from lab import Json, loopback
from lab.loopback import Reply


class MockGoogle(loopback.Mock):
    def __init__(self, script: Iterable[Reply] = ()) -> None:
        super().__init__(_Handler, script)
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(loopback.Handler):
    def answer(self, path: str, body: bytes) -> None:
        model, _, method = path.rpartition("/")[2].partition(":")
        if method == "streamGenerateContent":
            response = json.dumps(_response(model, *self.server.take(body, scripted=True)))
            self.send_text(HTTPStatus.OK, f"data: {response}\n\n", {"content-type": "text/event-stream"})
        elif method == "generateContent":
            # The client's own side calls do not stream.
            self.send_json(HTTPStatus.OK, _response(model, *self.server.take(body, scripted=False)))
        elif method == "countTokens":
            self.send_json(HTTPStatus.OK, {"totalTokens": 100})
        else:
            super().answer(path, body)


def _response(model: str, serial: int, reply: Reply) -> Json:
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "modelVersion": model,
        "responseId": f"mock{serial:04}",
        "usageMetadata": {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        },
    }
