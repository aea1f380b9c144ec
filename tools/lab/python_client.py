"""The `mcp` package as a client, with one server started from the example configuration."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from mcp import Client, StdioServerParameters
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


@asynccontextmanager
async def connect(era: str) -> AsyncIterator[PythonClient]:
    server = StdioServerParameters(**json.loads(governor.EXAMPLE_CONFIG.read_text())["mcpServers"][governor.SERVER])
    async with Client(server, mode="legacy" if era == "legacy" else "auto", read_timeout_seconds=30) as client:
        yield PythonClient(client)


def _wire(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
