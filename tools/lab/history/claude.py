"""Claude Code transcripts."""

from datetime import UTC, datetime

from lab import Json
from lab.history.writer import Writer, stamp

FOLDER = ".claude/projects"
MODELS = ["claude-opus-4-8", "claude-opus-4-8", "claude-sonnet-4-6", "claude-haiku-4-5"]


def _origin(writer: Writer, cwd: str, session: str) -> Json:
    return {
        "userType": "external",
        "entrypoint": "cli",
        "cwd": cwd,
        "sessionId": session,
        "version": "2.1.358",
        "gitBranch": f"feature/PROJ-{writer.rng.randint(1, 300)}-work",
    }


def write_odd_session(writer: Writer, start: datetime, shape: str) -> None:
    """In a file of one request, in the one file that all share, or with a tool result of 20 MB."""
    session = "00000000-0000-4000-8000-000000000000" if shape == "one file" else writer.uuid()
    records = _turns(writer, start, _origin(writer, "/home/dev/app", session), 1 if shape == "small files" else None)
    if shape == "long lines":
        records[-1]["toolUseResult"]["stdout"] = (writer.pool * 20)[:18_000_000]
    writer.save(f"{FOLDER}/-home-dev-app/{session}.jsonl", records)


def live_reply(writer: Writer, session: str, cwd: str) -> list[Json]:
    """The lines of one reply and its tool's result, dated just now."""
    records = _turns(writer, datetime.now(UTC), _origin(writer, cwd, session) | {"gitBranch": "LIVE-1"}, 1)
    for record in records:
        record["timestamp"] = stamp(datetime.now(UTC))
        record["message"] |= {"model": MODELS[0]} if record["type"] == "assistant" else {}
    return records


def write_session(writer: Writer, start: datetime) -> None:
    cwd, session = writer.project(), writer.uuid()
    folder, origin = f"{FOLDER}/{cwd.replace('/', '-')}", _origin(writer, cwd, session)
    shape = {"type": "api-request-shape", "sessionId": session, "timestamp": stamp(start)}
    turns = _turns(writer, start, origin)
    writer.save(f"{folder}/{session}.jsonl", [{**shape, "shape": writer.pool[:39_000]}, *turns])

    for _ in range(writer.rng.choice([0, 0, 1, 3])):
        agent = writer.token()[:17]
        records = _turns(writer, start, {**origin, "agentId": agent})
        writer.save(f"{folder}/{session}/subagents/agent-{agent}.jsonl", records)

    if writer.rng.random() < 0.05:
        # A fork repeats its parent's requests under a new session and branch; they count once.
        fork = {"sessionId": writer.uuid(), "gitBranch": "feature/FORK-1-copy"}
        copies = [{**record, **fork, "requestSessionId": session} for record in turns]
        writer.save(f"{folder}/{fork['sessionId']}.jsonl", copies + _turns(writer, start, origin | fork))


def _turns(writer: Writer, at: datetime, origin: Json, count: int | None = None) -> list[Json]:
    rng, subagent, context = writer.rng, "agentId" in origin, 18_000
    model, placeholders = rng.choice(MODELS), rng.random() < 0.3
    records: list[Json] = []
    for _ in range(count or writer.session_length() // (3 if subagent else 1) + 1):
        at += writer.pause()
        fresh, written, output = rng.randint(1, 400), rng.randint(100, 4000), rng.randint(20, 1500)
        writer.count("claude", prompt=fresh + written + context, cached=context, output=output)
        message_id, request, call = (prefix + writer.token() for prefix in ("msg_01", "req_01", "toolu_"))
        blocks = _blocks(writer, call)
        head = {"parentUuid": writer.uuid(), "isSidechain": subagent}
        tail = {"timestamp": stamp(at), **origin}
        # Each block is a line with the reply's whole usage. Older clients give the real output only on the last.
        for index, block in enumerate(blocks):
            early = placeholders and index < len(blocks) - 1
            message = {
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": [block],
                "stop_reason": None if early else "tool_use",
                "stop_sequence": None,
                "usage": _usage(fresh, written, context, 1 if early else output, subagent),
            }
            reply = {"message": message, "apiBlockIndex": index, "requestId": request, "type": "assistant"}
            records.append({**head, **reply, "uuid": writer.uuid(), **tail})
        records.append({**head, **_tool_result(writer, call, at), **origin})
        context = context + written if context < 180_000 else 30_000
    return records


def _blocks(writer: Writer, call: str) -> list[Json]:
    blocks: list[Json] = [
        {"type": "thinking", "thinking": writer.text(300), "signature": writer.token() * 12},
        {"type": "text", "text": writer.text(150)},
        {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": writer.text(200)}},
    ]
    return blocks[writer.rng.randint(0, 2) :]


def _usage(fresh: int, written: int, cached: int, output: int, subagent: bool) -> Json:
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": cached,
        "output_tokens": output,
        "service_tier": "standard",
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "cache_creation": {
            "ephemeral_1h_input_tokens": 0 if subagent else written,
            "ephemeral_5m_input_tokens": written if subagent else 0,
        },
        "inference_geo": "not_available",
        "iterations": [],
        "speed": "standard",
    }


def _tool_result(writer: Writer, call: str, at: datetime) -> Json:
    output = writer.text(900)
    block = {"tool_use_id": call, "type": "tool_result", "content": output, "is_error": False}
    return {
        "type": "user",
        "message": {"role": "user", "content": [block]},
        "uuid": writer.uuid(),
        "timestamp": stamp(at),
        "toolUseResult": {"stdout": output, "stderr": ""},
    }
