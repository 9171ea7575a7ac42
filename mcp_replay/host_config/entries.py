"""Parses one server's entry, in the format of any supported host."""

import os
import re
import shlex
from typing import Any

import msgspec
from msgspec import field

from mcp_replay.errors import UsageError
from mcp_replay.host_config.table import Host
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.rawjson import as_object

_TRANSPORTS: dict[str, Transport | None] = {
    **dict.fromkeys(("stdio", "local"), "stdio"),
    **dict.fromkeys(("http", "streamablehttp"), "http"),
    "sse": "sse",
    "remote": None,
}
_SYNONYMS = {
    "serverUrl": "url",
    "httpUrl": "url",
    "environment": "env",
    "http_headers": "headers",
    "envFile": "env_file",
    "transportType": "type",
    "transport": "type",
}
ADDRESS_KEYS = (
    *("url", "serverUrl", "httpUrl", "headers", "http_headers", "env_http_headers"),
    *("bearer_token_env_var", "oauth", "oauth_resource", "scopes", "auth"),
)
LIVE_KEYS = ("env", "environment", "envFile", "env_vars", "cwd")

Scalar = str | int | float | bool


class UnsupportedEntryError(UsageError):
    """An entry that the host can use but we cannot, such as a WebSocket server."""


class Entry(msgspec.Struct):
    """A server's entry, normalised. Unknown keys are ignored, since hosts add their own."""

    type: str | None = None
    command: str | None = None
    args: list[Scalar] = field(default_factory=list)
    env: dict[str, Scalar | None] = field(default_factory=dict)
    env_file: str | None = None
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, Scalar] = field(default_factory=dict)
    env_http_headers: dict[str, str] = field(default_factory=dict)  # Names of variables.
    bearer_token_env_var: str | None = None

    @property
    def transport(self) -> Transport | None:
        return transport_named(self.type)

    @property
    def words(self) -> list[str]:
        """Cursor takes a whole command line as `command`."""
        command = self.command or ""
        is_line = re.match(r"[\w.-]+ [^\\]*\Z", command) and not os.path.exists(command)
        try:
            return [*(shlex.split(command) if is_line else [command]), *map(as_text, self.args)]
        except ValueError as error:
            raise UsageError(f'"command" cannot be split into words: {error}') from None


def plain(fields: object) -> dict[str, Any]:
    """TOML's values are of tomlkit's own types."""
    given = fields.unwrap() if hasattr(fields, "unwrap") else fields
    return msgspec.convert(msgspec.to_builtins(given, enc_hook=os.fspath), dict[str, Any])


def parse_entry(fields: object, host: Host) -> Entry:
    try:
        entry = msgspec.convert(_normalised(given := plain(fields)), Entry)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(str(error)) from None
    if bool(entry.url) == bool(entry.command):
        problem = UsageError if entry.url else UnsupportedEntryError
        raise problem('it needs either "command" or "url"')
    if "headersHelper" in given:
        raise UnsupportedEntryError('"headersHelper" is not run. Write the headers under "headers"')
    is_known = _folded(entry.type) in _TRANSPORTS
    if entry.type and (not is_known or (entry.transport == "stdio") == bool(entry.url)):
        problem = UsageError if is_known else UnsupportedEntryError
        raise problem(f'"type" must be {"http or sse" if entry.url else "stdio"}, not {entry.type}')
    if entry.url and not entry.type:
        entry.type = host.url_transport
    return entry


def transport_named(kind: str | None) -> Transport | None:
    return _TRANSPORTS.get(_folded(kind))


def as_text(content: Scalar) -> str:
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def _normalised(given: dict[str, Any]) -> dict[str, Any]:
    fields = {name: part for name, part in given.items() if part is not None}
    if not isinstance(fields.get("transport", ""), str):
        del fields["transport"]
    fields = {new: fields[old] for old, new in _SYNONYMS.items() if old in fields} | fields
    if given.get("httpUrl"):
        fields |= {"url": given["httpUrl"], "type": "http"}
    match fields.get("command"):
        case [program, *arguments]:
            fields |= {"command": program, "args": arguments}
        case {"path": program, **others}:  # Zed's earlier form.
            fields |= _normalised(as_object(others)) | {"command": program}
    return fields


def _folded(kind: str | None) -> str:
    return re.sub("[-_]", "", (kind or "").lower())
