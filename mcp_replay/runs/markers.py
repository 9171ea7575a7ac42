"""`{command}`, `{url}` and `{config}` in a client's arguments, and the matching variables."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from mcp_replay.errors import OptionError, UsageError
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils import logs
from mcp_replay.utils.spelling import suggestion

_SINGLE = re.compile(r"\{(command|url|config)()\}")
_NAMED = re.compile(r"\{(command|url|config(?=\}))(?::([^{}]+))?\}")


def marker_pattern(names: Collection[str]) -> re.Pattern[str]:
    """Its groups are what the marker stands for, and the name of a folder's server."""
    return _SINGLE if "" in names else _NAMED


def transport_for(client: Sequence[str], chosen: Transport | None) -> Transport:
    """That of a single server."""
    used = {kind for word in client for kind, _ in _SINGLE.findall(word)}
    if {"command", "url"} <= used:
        raise UsageError("give the client {command} or {url}, not both: a run has one transport")
    transport = chosen or ("http" if "url" in used else "stdio")
    _refuse_unfit(used, transport)
    return transport


def check_markers(client: Sequence[str], names: Sequence[str], chosen: Transport | None) -> None:
    """For the servers of a folder."""
    markers = [marker for word in client for marker in _NAMED.findall(word)]
    for kind, name in markers:
        if name and name not in names:
            raise UsageError(f"{{{kind}:{name}}}: no such server. {suggestion(name, names)}")
        if kind != "config" and not name and names[1:]:
            raise UsageError(
                f"{{{kind}}}: say which server it is, as in {{{kind}:{names[0]}}}, or give the "
                f"client {{config}}. The servers are {', '.join(names)}"
            )
    if chosen:
        _refuse_unfit({kind for kind, _ in markers}, chosen)
    for suffix, count in Counter(map(_suffix, names)).items():
        if count > 1:
            logs.warning(
                f"MCP_REPLAY_URL{suffix} and the like are not set: they fit {count} servers"
            )


def variable_for(kind: str, server: str = "") -> str:
    return f"MCP_REPLAY_{kind.upper()}{_suffix(server)}"


def named_variables(names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each variable of a folder's servers, with what it stands for and its server."""
    counts = Counter(map(_suffix, names))
    for name in names:
        if name and counts[_suffix(name)] == 1:
            yield from ((variable_for(kind, name), kind, name) for kind in ("command", "url"))


def _suffix(server: str) -> str:
    return "_" + re.sub(r"\W", "_", server, flags=re.ASCII).upper() if server else ""


def _refuse_unfit(used: Collection[str], transport: Transport) -> None:
    unfit = "url" if transport == "stdio" else "command"
    if unfit in used:
        raise OptionError("listen", f" {transport} has no {{{unfit}}} to give the client")
