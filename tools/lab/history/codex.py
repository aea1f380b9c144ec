"""Codex rollouts, in the old shape (running totals only) and the new (a record per response)."""

from collections import Counter
from datetime import datetime

from lab import Json
from lab.history.writer import Writer, stamp

FOLDER = ".codex/sessions"
MODEL = "gpt-5.5"


def write_session(writer: Writer, at: datetime) -> None:
    rng, thread, turn = writer.rng, writer.uuid(), writer.uuid()
    name = f"{FOLDER}/{at:%Y/%m/%d}/rollout-{at:%Y-%m-%dT%H-%M-%S}-{thread}.jsonl"
    cwd, modern, context = writer.project(), rng.random() < 0.6, 12_000
    records: list[Json] = []
    running: Counter[str] = Counter()

    def add(kind: str, **payload: object) -> None:
        ordinal = {"ordinal": len(records)} if modern else {}
        records.append({"timestamp": stamp(at), **ordinal, "type": kind, "payload": payload})

    add(
        "session_meta",
        session_id=thread,
        id=thread,
        timestamp=stamp(at),
        cwd=cwd,
        originator="codex_exec",
        source="exec",
        cli_version="0.177.4" if modern else "0.144.0",
        model_provider="openai",
        base_instructions={"text": writer.pool[:20_000]},
    )
    add("turn_context", turn_id=turn, cwd=cwd, model=MODEL)
    for _ in range(writer.session_length()):
        at += writer.pause()
        prompt, output, call = context + rng.randint(100, 4000), rng.randint(40, 1500), "call_" + writer.token()
        writer.count("codex", prompt=prompt, cached=context, output=output)
        usage = _usage(prompt, context, output)
        running = running + Counter(usage)
        add("response_item", type="reasoning", summary=[], encrypted_content=writer.token() * rng.randint(30, 120))
        add("response_item", type="custom_tool_call", call_id=call, name="exec", input=writer.text(200))
        if modern:
            add(
                "token_usage_record",
                thread_id=thread,
                turn_id=turn,
                session_id=thread,
                response_id="resp_" + writer.token(),
                model=MODEL,
                usage=usage,
                turn_token_usage=running,
                thread_token_usage=running,
            )
        result = [{"type": "input_text", "text": writer.text(1500)}]
        add("response_item", type="custom_tool_call_output", call_id=call, output=result)
        limits = {
            "limit_id": "codex",
            "primary": _window(at, 300),
            "secondary": _window(at, 10_080),
            "plan_type": "pro",
        }
        info = {"total_token_usage": running, "last_token_usage": usage, "model_context_window": 258_400}
        # Old clients repeat this event with no new request behind it.
        for _ in range(1 if modern else rng.randint(1, 2)):
            add("event_msg", type="token_count", rate_limits=limits, info=info)
        context = prompt if prompt < 200_000 else 30_000
    writer.save(name, records)


def _usage(prompt: int, cached: int, output: int) -> dict[str, int]:
    return {
        "input_tokens": prompt,
        "cached_input_tokens": cached,
        "output_tokens": output,
        "reasoning_output_tokens": output // 3,
        "total_tokens": prompt + output,
    }


def _window(at: datetime, minutes: int) -> Json:
    """A reading that climbs to 50% over each window."""
    length, now = minutes * 60, int(at.timestamp())
    elapsed = now % length
    used = round(elapsed / length * 50, 1)
    return {"used_percent": used, "window_minutes": minutes, "resets_at": now - elapsed + length}
