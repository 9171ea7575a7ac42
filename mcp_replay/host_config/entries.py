"""Parses one server's entry, in the format of any supported host."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import field

from mcp_replay.errors import UsageError, explaining
from mcp_replay.host_config import keys
from mcp_replay.host_config.table import CONTINUE, Host
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.rawjson import as_object, as_text

_TRANSPORTS: dict[str, Transport | None] = {
    **dict.fromkeys(("stdio", "local"), "stdio"),
    **dict.fromkeys(("http", "streamablehttp"), "http"),
    "sse": "sse",
    "remote": None,
}
_SYNONYMS = {
    **dict.fromkeys(keys.URL, "url"),
    **dict.fromkeys(keys.TYPE[::-1], "type"),
    "cmd": "command",
    "environment": "env",
    "envs": "env",
    "http_headers": "headers",
    "envFile": "env_file",
}

Scalar = str | int | float | bool


class UnsupportedEntryError(UsageError):
    """An entry that the host can use but we cannot, such as a WebSocket server."""


class Entry(msgspec.Struct):
    """A server's entry, normalised. `unread_keys` has the keys that it leaves out."""

    type: str | None = None
    command: str | None = None
    args: list[Scalar] = field(default_factory=list)
    env: dict[str, Scalar | None] = field(default_factory=dict)
    env_file: str | None = None
    env_keys: list[str] = field(default_factory=list)  # Goose takes these from its own store.
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, Scalar] = field(default_factory=dict)
    env_http_headers: dict[str, str] = field(default_factory=dict)  # Names of variables.
    bearer_token_env_var: str | None = None
    may_fall_back: bool = False

    @property
    def transport(self) -> Transport | None:
        return transport_named(self.type)

    @property
    def words(self) -> list[str]:
        """Cursor takes a whole command line as `command`."""
        command = self.command or ""
        is_line = re.match(r"[\w.-]+ [^\\]*\Z", command) and not os.path.exists(command)
        with explaining('"command" cannot be split into words', ValueError):
            return [*(shlex.split(command) if is_line else [command]), *map(as_text, self.args)]


def plain(fields: object) -> dict[str, Any]:
    return msgspec.convert(msgspec.to_builtins(fields, enc_hook=os.fspath), dict[str, Any])


def flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Cline keeps the address and its settings under `transport`."""
    given = dict(fields)
    if isinstance(given.get("transport"), Mapping):
        nested = given.pop("transport")
        given.update(nested)
    return given


def has_address(fields: Mapping[str, Any]) -> bool:
    return any(map(flattened(fields).get, (*keys.COMMAND, *keys.URL)))


def parse_entry(fields: object, host: Host) -> Entry:
    try:
        given = flattened(plain(fields))
        entry = msgspec.convert(_normalised(given), Entry)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(str(error)) from None
    if not entry.url and not entry.command:
        raise UnsupportedEntryError('it needs either "command" or "url"')
    if entry.url and entry.command:
        if entry.transport is None:
            raise UsageError('it needs either "command" or "url", or a "type" that chooses one')
        if entry.transport == "stdio":
            entry.url = None
        else:
            entry.command = None
    if unsupported := [key for key in keys.UNSUPPORTED if given.get(key)]:
        raise UnsupportedEntryError(f'mcp-replay does not support "{unsupported[0]}"')
    if (entry.type or "").lower() in ("ws", "websocket"):
        raise UnsupportedEntryError("WebSockets are not supported")
    is_known = is_known_type(entry.type)
    if entry.type and (not is_known or (entry.transport == "stdio") == bool(entry.url)):
        problem = UsageError if is_known else UnsupportedEntryError
        raise problem(f'"type" must be {"http or sse" if entry.url else "stdio"}, not {entry.type}')
    if host is CONTINUE and given.get("apiKey"):
        entry.headers = {k: v for k, v in entry.headers.items() if k.lower() != "authorization"}
        entry.headers["Authorization"] = f"Bearer {given['apiKey']}"
    falls_back = host.falls_back == "always" or (host.falls_back == "untyped" and not entry.type)
    entry.may_fall_back = bool(entry.url) and falls_back
    return entry


def unread_keys(fields: Mapping[str, Any], host: Host) -> list[str]:
    """Those that may change how the server is reached, apart from the keys for signing in."""
    given = flattened(fields)
    unread = [key for key in keys.unknown(given) if not (host is CONTINUE and key == "apiKey")]
    for holder in keys.REQUEST_OPTIONS:
        options = given[holder] if isinstance(given.get(holder), Mapping) else ()
        unread += [f"{holder}.{key}" for key in options if key not in ("headers", "timeout")]
    return unread


def launch_keys(fields: Mapping[str, Any]) -> list[str]:
    return [key for key in keys.LAUNCH if fields.get(key) and fields[key] != "local"]


def sign_in_keys(fields: Mapping[str, Any]) -> list[str]:
    return list(filter(flattened(fields).get, keys.SIGN_IN))


def is_known_type(kind: object) -> bool:
    return _folded(kind) in _TRANSPORTS


def transport_named(kind: object) -> Transport | None:
    return _TRANSPORTS.get(_folded(kind))


def _normalised(given: dict[str, Any]) -> dict[str, Any]:
    fields = {name: part for name, part in given.items() if part is not None}
    fields = {new: fields[old] for old, new in _SYNONYMS.items() if old in fields} | fields
    if given.get("httpUrl"):
        fields |= {"url": given["httpUrl"], "type": "http"}
    for holder in keys.REQUEST_OPTIONS:
        if headers := as_object(fields.get(holder)).get("headers"):
            fields["headers"] = fields.get("headers", {}) | headers
    match fields.get("command"):
        case [program, *arguments]:
            fields |= {"command": program, "args": arguments}
        case {"path": program, **others}:  # Zed's earlier form.
            fields |= _normalised(as_object(others)) | {"command": program}
    return fields


def _folded(kind: object) -> str:
    return re.sub("[-_]", "", str(kind or "").lower())
