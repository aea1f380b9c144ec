"""What the vendors' mocks share: a scripted model, quota meters, and an HTTP server on loopback."""

import json
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from lab import Json
from lab.job import run

PROGRAMS = ("openssl",)
ANTHROPIC_HOST = "api.anthropic.com"


@dataclass(frozen=True)
class Reply:
    """One model reply: a call of `tool`, or without one a `text` that ends the turn."""

    tool: str | None = None
    arguments: Json = field(default_factory=dict)
    text: str = "ok"
    input_tokens: int = 100
    output_tokens: int = 20
    thinking_seconds: float = 0


@dataclass
class Meter:
    """One quota window, as the vendor sees it. At 100 percent the mock refuses model calls."""

    minutes: int
    percent: int
    resets_at: int

    @property
    def full(self) -> bool:
        return self.percent >= 100


class Mock(ThreadingHTTPServer):
    """Answers the agent's requests from `script`, in order, and any other with a plain text. Serves inside `with`."""

    def __init__(self, handler: type["Handler"], script: Iterable[Reply]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.script = deque(script)
        self.served: list[Reply] = []
        # The body of each of the agent's requests, and when it came.
        self.heard: list[str] = []
        self.arrivals: list[float] = []
        # A model that reads this text ends its turn.
        self.obeys: str | None = None
        self.paths: list[str] = []
        now = int(time.time())
        self.five_hour = Meter(5 * 60, 26, now + 2 * 3600)
        self.weekly = Meter(7 * 24 * 60, 37, now + 76 * 3600)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients hang up whenever they like."""

    def play(self, script: Iterable[Reply], obeys: str | None = None) -> None:
        """Begins a new script, and forgets the requests so far."""
        self.script, self.obeys, self.heard, self.arrivals = deque(script), obeys, [], []

    def take(self, body: bytes, *, scripted: bool) -> tuple[int, Reply]:
        """The next reply, and its serial number."""
        with self._lock:
            if scripted:
                self.heard.append(body.decode())
                self.arrivals.append(time.monotonic())
                if self.obeys and self.obeys in self.heard[-1] and self.script:
                    self.script = deque([replace(self.script[0], tool=None)])
            reply = self.script.popleft() if self.script and scripted else Reply()
            self.served.append(reply)
            serial = len(self.served)
        time.sleep(reply.thinking_seconds)
        return serial, reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Mock

    def answer(self, path: str, body: bytes) -> None:
        self.send_json(HTTPStatus.NOT_FOUND, {})

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        self.server.paths.append(path)
        self.answer(path, self.rfile.read(int(self.headers.get("content-length", 0))))

    def do_POST(self) -> None:
        self.do_GET()

    def send_json(self, status: HTTPStatus, body: Json, headers: Mapping[str, object] = {}) -> None:
        self.send_text(status, json.dumps(body), {"content-type": "application/json", **headers})

    def send_events(self, events: Iterable[Json], headers: Mapping[str, object]) -> None:
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send_text(HTTPStatus.OK, text, {"content-type": "text/event-stream", **headers})

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the access log out of a script's output."""

    def send_text(self, status: HTTPStatus, text: str, headers: Mapping[str, object]) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@cache
def authority() -> Path:
    """The certificate of a one-day authority, which only a client that is pointed at this file trusts."""
    return _certificate("authority")


@cache
def tls() -> ssl.SSLContext:
    names = f"subjectAltName=IP:127.0.0.1,DNS:{ANTHROPIC_HOST}"
    signer = ("-CA", authority(), "-CAkey", authority().with_suffix(".key"))
    certificate = _certificate("mock", *signer, "-addext", names, "-addext", "basicConstraints=critical,CA:FALSE")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


def _certificate(name: str, *options: str | Path) -> Path:
    file = Path.home() / f"{name}.pem"
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", file.with_suffix(".key"))
    run("openssl", "req", "-x509", "-days", "1", "-subj", f"/CN={name}", *key, "-out", file, *options)
    return file
