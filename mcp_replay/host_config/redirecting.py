"""Points a server's entry at another command or URL, in the words of its host."""

from mcp_replay.host_config.entries import ADDRESS_KEYS, LIVE_KEYS, transport_named
from mcp_replay.host_config.file import Listed
from mcp_replay.host_config.table import Host
from mcp_replay.protocol.exchange import Transport

_TYPE_KEYS = "type", "transport", "transportType"


def point_at_command(listed: Listed, host: Host, words: list[str], *, is_live: bool) -> None:
    """`is_live` keeps the settings that the command needs to start the real server."""
    fields, command = listed.fields, listed.fields.get("command")
    for key in ADDRESS_KEYS if is_live else ADDRESS_KEYS + LIVE_KEYS:
        if key in fields:
            del fields[key]
    for key in () if command else fields.keys() & _TYPE_KEYS:
        fields[key] = host.stdio_type
    if isinstance(command, dict):
        kept = command if is_live else {}
        fields["command"] = kept | {"path": words[0], "args": words[1:]}
    elif isinstance(command, list) or host.command_shape == "list":
        fields["command"] = words
    else:
        fields["command"], fields["args"] = words[0], words[1:]


def point_at_url(listed: Listed, host: Host, transport: Transport, url: str) -> None:
    fields = listed.fields
    type_keys = [key for key in _TYPE_KEYS if isinstance(fields.get(key), str)]
    url_key = "serverUrl" if "serverUrl" in fields else "url"
    if host.url_transport not in (None, transport) and ("httpUrl" in fields or not type_keys):
        url_key = "httpUrl"  # Its `url` alone would mean HTTP+SSE.
    if not type_keys and host.url_type != "" and fields.keys().isdisjoint(["url", "serverUrl"]):
        type_keys = ["type"]
    for key in (*ADDRESS_KEYS, *LIVE_KEYS, "command", "args"):
        if key in fields:
            del fields[key]
    for key in type_keys:
        if transport_named(fields.get(key)) != transport:
            fields[key] = host.url_type or transport
    fields[url_key] = url
