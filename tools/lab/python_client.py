"""The `mcp` package as a client, with one server started from the example configuration."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from mcp import Client, StdioServerParameters
from mcp.types import ElicitRequestParams, ElicitResult
from pydantic import BaseModel

from lab import Json, governor


@dataclass(frozen=True)
class PythonClient:
    client: Client

    async def revision(self) -> str:
        return self.client.protocol_version

    async def list_tools(self) -> Json:
        return _wire(await self.client.list_tools())

    async def list_resources(self) -> Json:
        return _wire(await self.client.list_resources())

    async def list_resource_templates(self) -> Json:
        return _wire(await self.client.list_resource_templates())

    async def call_tool(self, name: str, arguments: Json) -> Json:
        return _wire(await self.client.call_tool(name, arguments))

    async def read_resource(self, uri: str) -> Json:
        return _wire(await self.client.read_resource(uri))

    async def list_prompts(self) -> Json:
        return _wire(await self.client.list_prompts())

    async def get_prompt(self, name: str) -> Json:
        return _wire(await self.client.get_prompt(name))


@dataclass
class Person:
    """Fills in each form with the next of `answers`; `None` declines."""

    answers: list[Json | None]
    questions: list[str] = field(default_factory=list)

    async def __call__(self, context: object, params: ElicitRequestParams) -> ElicitResult:
        self.questions.append(params.message)
        content = self.answers.pop(0)
        return ElicitResult(action="decline" if content is None else "accept", content=content)


@asynccontextmanager
async def connect(era: str, person: Person | None = None) -> AsyncIterator[PythonClient]:
    entry = json.loads(governor.EXAMPLE_CONFIG.read_text())["mcpServers"][governor.SERVER]
    server = StdioServerParameters(**entry, env=dict(os.environ))
    mode = "legacy" if era == "legacy" else "auto"
    async with Client(server, mode=mode, elicitation_callback=person, read_timeout_seconds=30) as client:
        yield PythonClient(client)


def _wire(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
