"""Takes a server from a host's configuration: an `mcpServers` file, or VS Code's `servers`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import json5
import msgspec

from mcp_replay.errors import UsageError
from mcp_replay.files import read_text
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.transports.servers import Server, http_server

_TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}
_VARIABLE = re.compile(r"\$\{([^{}]+?)(?::-([^{}]*))?\}")

_Scalar = str | int | float | bool


class ServerEntry(msgspec.Struct, rename="camel"):
    """Hosts add keys of their own, so unknown ones are let be."""

    type: str | None = None
    command: str | None = None
    args: list[_Scalar] = msgspec.field(default_factory=list)
    env: dict[str, _Scalar | None] = msgspec.field(default_factory=dict)
    env_file: str | None = None
    cwd: str | None = None
    url: str | None = None
    server_url: str | None = None
    headers: dict[str, _Scalar] = msgspec.field(default_factory=dict)

    @property
    def transport(self) -> Transport | None:
        return _TRANSPORTS.get(re.sub("[-_]", "", (self.type or "").lower()))


def read_server(path: Path, name: str | None) -> Server:
    path = path.expanduser()
    _, servers = read_config(path)
    if name is None and len(servers) == 1:
        [name] = servers
    if name not in servers:
        problem = "choose a server with --server" if name is None else f"no server named '{name}'"
        raise UsageError(f"{path}: {problem}. It has: {', '.join(servers)}")
    folder = path.absolute().parent
    try:
        return server_of_entry(servers[name], workspace_of(folder))
    except UsageError as error:
        raise UsageError(f"{path}: server '{name}': {error}") from None


def workspace_of(folder: Path) -> Path:
    return folder.parent if folder.name in (".vscode", ".cursor") else folder


def server_of_entry(entry: object, workspace: Path) -> Server:
    return _server(parse_entry(entry), workspace)


def parse_entry(entry: object) -> ServerEntry:
    try:
        parsed = msgspec.convert(msgspec.to_builtins(entry, enc_hook=os.fspath), ServerEntry)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(str(error)) from None
    parsed.url = parsed.url or parsed.server_url
    if bool(parsed.url) == bool(parsed.command):
        raise UsageError('it needs either "command" or "url"')
    if parsed.type and (
        parsed.transport is None or (parsed.transport == "stdio") == bool(parsed.url)
    ):
        expected = "http or sse" if parsed.url else "stdio"
        raise UsageError(f'"type" must be {expected}, not {parsed.type}')
    return parsed


def as_text(content: _Scalar) -> str:
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def read_config(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The whole file, and the part of it that holds the servers by name."""
    try:
        # VS Code allows comments and trailing commas.
        content = as_object(json5.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        place = str(error).replace("<string>:", "line ")
        raise UsageError(f"{path}: not valid JSON: {place}") from None
    holder = as_object(content.get("mcp")) | content
    if servers := as_object(holder.get("mcpServers")) or as_object(holder.get("servers")):
        return content, servers
    raise UsageError(f'{path}: it names no servers under "mcpServers" or "servers"')


def _server(entry: ServerEntry, workspace: Path) -> Server:
    def text(content: _Scalar) -> str:
        return _VARIABLE.sub(
            lambda found: _variable(found[1], found[2], workspace), as_text(content)
        )

    if entry.url:
        server = http_server(text(entry.url))
        headers = {name.lower(): text(content).strip() for name, content in entry.headers.items()}
        return replace(server, transport=entry.transport or server.transport, headers=headers)
    if entry.env_file:
        raise UsageError('"envFile" is not read: put its variables under "env", or export them')
    command = [text(word) for word in (entry.command or "", *entry.args)]
    environment = {name: text(part) for name, part in entry.env.items() if part is not None}
    folder = Path(text(entry.cwd)).expanduser() if entry.cwd else None
    return Server("stdio", command, environment, folder)


def _variable(name: str, default: str | None, workspace: Path) -> str:
    if name == "workspaceFolder":
        return str(workspace)
    if name == "userHome":
        return str(Path.home())
    if name.startswith("input:"):
        raise UsageError(f"only the editor can ask for ${{{name}}}. Write ${{env:NAME}} instead")
    content = os.environ.get(name.removeprefix("env:"), default)
    if content is None:
        raise UsageError(f"${{{name}}} is not set in the environment")
    return content
