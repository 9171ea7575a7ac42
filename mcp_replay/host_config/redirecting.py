"""Points a server's entry at another command or URL, in the words of its host."""

from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any

from mcp_replay.host_config import keys
from mcp_replay.host_config.entries import flattened, transport_named
from mcp_replay.host_config.finding import Listed
from mcp_replay.host_config.table import CLINE, GEMINI
from mcp_replay.protocol.exchange import Transport

_FOR_A_URL = *keys.URL, *keys.HEADERS, *keys.SIGN_IN, *keys.UNSUPPORTED
_FOR_A_COMMAND = *keys.ENVIRONMENT, *keys.LAUNCH


def address_part(listed: Listed) -> MutableMapping[str, Any]:
    """The entry, or its `transport` if that holds the address."""
    nested = listed.fields.get("transport")
    if isinstance(nested, MutableMapping) and not nested.keys().isdisjoint(
        (*keys.COMMAND, *keys.URL)
    ):
        return nested
    return listed.fields


def remove_keys(listed: Listed, names: Iterable[str]) -> None:
    for key in names:
        for part in (listed.fields.get("transport"), listed.fields):
            if isinstance(part, MutableMapping) and key in part:
                del part[key]


def access_keys(listed: Listed) -> list[str]:
    """The unknown keys that must not stay on an entry that leads to us."""
    fields = flattened(listed.fields)
    return [key for key in keys.unknown(fields) if keys.may_give_access(key, fields[key])]


def point_at_command(listed: Listed, words: list[str], *, is_live: bool) -> None:
    """`is_live` keeps the settings that the command needs to start the real server."""
    fields, host = address_part(listed), listed.host
    command_key = next((key for key in keys.COMMAND if key in fields), host.command_key)
    command = fields.get(command_key)
    if not (is_live and command):
        remove_keys(listed, access_keys(listed))
    remove_keys(listed, _FOR_A_URL if is_live else _FOR_A_URL + _FOR_A_COMMAND)
    for part, key in _type_keys(listed):
        if transport_named(part[key]) != "stdio":
            part[key] = host.stdio_type
    if isinstance(command, Mapping):
        kept = dict(command) if is_live else {}
        fields[command_key] = kept | {"path": words[0], "args": words[1:]}
    elif isinstance(command, list) or host.command_shape == "list":
        remove_keys(listed, ["args"])
        fields[command_key] = words
    else:
        fields[command_key], fields["args"] = words[0], words[1:]


def point_at_url(listed: Listed, transport: Transport, url: str) -> None:
    fields, host = address_part(listed), listed.host
    url_key = next((key for key in keys.URL if key in fields and key != "httpUrl"), host.url_key)
    type_keys = _type_keys(listed)
    # These two have taken a `url` with no type for HTTP+SSE.
    if host is GEMINI and transport == "http" and ("httpUrl" in fields or not type_keys):
        url_key = "httpUrl"
    elif not type_keys and host.http_type and (url_key not in fields or host in (GEMINI, CLINE)):
        type_keys = [(fields, "type")]
    remove_keys(listed, (*access_keys(listed), *_FOR_A_URL, *_FOR_A_COMMAND, *keys.COMMAND, "args"))
    http_type = host.http_type if fields is listed.fields else CLINE.http_type
    for part, key in type_keys:
        if transport_named(part.get(key)) != transport:
            part[key] = (http_type or "http") if transport == "http" else host.sse_type
    fields[url_key] = url


def _type_keys(listed: Listed) -> list[tuple[MutableMapping[str, Any], str]]:
    parts = listed.fields, listed.fields.get("transport")
    return [
        (part, key)
        for part in parts
        if isinstance(part, MutableMapping)
        for key in keys.TYPE
        if isinstance(part.get(key), str)
    ]
