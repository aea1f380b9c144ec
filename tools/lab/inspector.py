"""The MCP Inspector's command line as a client. Each request starts a new server from the example configuration."""

import json
import os
from dataclasses import dataclass

from lab import Json, governor
from lab.job import require, run


@dataclass(frozen=True)
class Inspector:
    era: str

    def lint_schemas(self) -> None:
        # `--strict` exits with 0 on warnings, so its findings are what counts.
        findings = self._run("tools/list", "--strict").get("schemaFindings")
        require(not findings, f"--strict is not clean: {json.dumps(findings, indent=2)}")

    async def revision(self) -> str:
        return str(self._request("initialize")["protocolVersion"])

    async def list_tools(self) -> Json:
        return self._request("tools/list")

    async def list_resources(self) -> Json:
        return self._request("resources/list")

    async def list_resource_templates(self) -> Json:
        return self._request("resources/templates/list")

    async def call_tool(self, name: str, arguments: Json) -> Json:
        return self._request("tools/call", "--tool-name", name, "--tool-args-json", json.dumps(arguments))

    async def read_resource(self, uri: str) -> Json:
        return self._request("resources/read", "--uri", uri)

    async def list_prompts(self) -> Json:
        return self._request("prompts/list")

    async def get_prompt(self, name: str) -> Json:
        return self._request("prompts/get", "--prompt-name", name)

    def _request(self, method: str, *options: str) -> Json:
        result: Json = self._run(method, *options)["result"]
        return result

    def _run(self, method: str, *options: str) -> Json:
        server = ("--config", governor.EXAMPLE_CONFIG, "--server", governor.SERVER, "--protocol-era", self.era)
        # Left to itself, the Inspector opens the desktop's keychain.
        env = os.environ | {"MCP_INSPECTOR_SECRET_STORE": "memory"}
        done = run("mcp-inspector", "--cli", *server, "--format", "json", "--method", method, *options, env=env)
        # Its schema validator warns only on stderr, among the server's own log lines.
        require("unknown format" not in done.stderr, f"the Inspector warns about a schema:\n{done.stderr}")
        envelope: Json = json.loads(done.stdout)
        return envelope
