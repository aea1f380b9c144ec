"""Calls every tool and reads every resource and prompt that the server lists, through any MCP client."""

import json
from typing import Protocol

from lab import Json
from lab.job import CheckError, require

# A value for each tool argument and URI variable, by name. One with an `enum` needs no entry.
ARGUMENTS: Json = {
    "sessionId": "made-up-session",
    "vendor": "anthropic",
    "model": "claude-sonnet-4-6",
    "since": "2020-01-01",
    "until": "2100-01-01",
    "limit": 5,
    "expiresInHours": 1,
    "id": "PROJ-1",
    "userStoryId": "PROJ-1",
    "agentFamily": "made-up-family",
    "reason": "made-up reason",
    **dict.fromkeys(("contextTokens", "expectedOutputTokens"), 1000),
    **dict.fromkeys(("estimatedCostUsd", "accumulatedCost", "costUsd", "amountUsd"), 0.25),
    "window": "5h",
    "candidateId": "made-up-candidate",
}


class Client(Protocol):
    """Each method gives the result as it was on the wire."""

    async def revision(self) -> str: ...
    async def list_tools(self) -> Json: ...
    async def list_resources(self) -> Json: ...
    async def list_resource_templates(self) -> Json: ...
    async def call_tool(self, name: str, arguments: Json) -> Json: ...
    async def read_resource(self, uri: str) -> Json: ...
    async def list_prompts(self) -> Json: ...
    async def get_prompt(self, name: str) -> Json: ...


async def survey(client: Client, revision: str) -> str:
    """Fails on the first bad answer; otherwise says what was covered."""
    agreed = await client.revision()
    require(agreed == revision, f"wanted revision {revision}, but the two sides agreed on {agreed}")
    tools = (await client.list_tools())["tools"]
    uris = [resource["uri"] for resource in (await client.list_resources())["resources"]]
    templates = (await client.list_resource_templates())["resourceTemplates"]
    uris += [template["uriTemplate"].format_map(ARGUMENTS) for template in templates]
    require(tools and uris, "the server lists no tools or no resources")

    for tool in tools:
        for arguments in _argument_sets(tool["inputSchema"]):
            result = await client.call_tool(tool["name"], arguments)
            call = f"{tool['name']} {json.dumps(arguments)}"
            require(not result.get("isError"), f"{call} failed: {result['content']}")
            # The clients themselves hold structured content to the output schema.
            require("outputSchema" in tool and "structuredContent" in result, f"{call} has no structured result")
    for uri in uris:
        _check_contents(uri, (await client.read_resource(uri))["contents"])
    prompts = [prompt["name"] for prompt in (await client.list_prompts())["prompts"]]
    for name in prompts:
        messages = (await client.get_prompt(name))["messages"]
        require(messages and all(message["content"]["text"] for message in messages), f"the prompt {name} is empty")
    return ", ".join([*(tool["name"] for tool in tools), *uris, *prompts])


def _argument_sets(schema: Json) -> list[Json]:
    """The fewest arguments that a tool takes, and all of them."""
    every = {name: _made_up(name, field) for name, field in schema.get("properties", {}).items()}
    fewest = {name: every[name] for name in schema.get("required", [])}
    return [fewest] if fewest == every else [fewest, every]


def _made_up(name: str, field: Json) -> object:
    if name in ARGUMENTS:
        return ARGUMENTS[name]
    require("enum" in field, f"no value for the argument {name}: add one to ARGUMENTS in {__file__}")
    return field["enum"][0]


def _check_contents(uri: str, contents: list[Json]) -> None:
    require(contents and all(part.get("text") for part in contents), f"{uri} is empty")
    for part in contents:
        if part.get("mimeType") == "application/json":
            try:
                json.loads(part["text"])
            except ValueError as error:
                raise CheckError(f"{uri} is not JSON: {error}") from error
