"""Finds the servers in a parsed file: where its host keeps them, and anywhere else."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcp_replay.host_config import keys
from mcp_replay.host_config.entries import flattened, has_address, is_known_type
from mcp_replay.host_config.table import DEFAULT_HOST, GOOSE, HOSTS, OPENCODE, PLUGIN, Host

Place = tuple[str, ...]

_HOLDS_SERVERS = re.compile(r"(?i)mcp.?servers|context.?(protocol)?.?servers|\Amcps?\Z")
_MAY_HOLD_SERVERS = re.compile(r"(?i)mcp|server")
# Hosts keep other commands and URLs under these.
_HOLDS_OTHERS = re.compile(r"(?i)hook|lsp|language|format|agent_servers|terminal|tasks|launch")


@dataclass(frozen=True, slots=True)
class Listed:
    """A server's place in the file."""

    name: str
    fields: MutableMapping[str, Any]
    holder: Any  # The mapping or the list that it is in.
    place: Place  # The keys that lead to it, its own included.
    host: Host
    project: str | None = None  # The folder that it is for, in a file that covers several.

    def remove(self) -> None:
        if isinstance(self.holder, list):
            self.holder[:] = [each for each in self.holder if each is not self.fields]
        else:
            del self.holder[self.place[-1]]


def find_servers(path: Path, content: Any) -> tuple[list[Listed], list[Listed]]:
    """The servers, and what may be further ones but is left to the host."""
    found: dict[Place, Listed] = {}
    for host in HOSTS:
        own = [each for place in host.places for each in _entries_at(content, place, host)]
        if _matches_markers(host, path, own) and not (found and host is PLUGIN):
            # One file may serve several hosts. A further place counts only with an address.
            own = [each for each in own if not found or has_address(each.fields)]
            found |= {each.place: each for each in own if each.place not in found}
    servers, strays = [], []
    for each in found.values():
        kind = each.fields.get("type") if each.host is GOOSE else None
        if kind in ("builtin", "inline_python"):
            strays.append(each)
        elif kind not in ("platform", "frontend"):  # These are no MCP servers.
            servers.append(each)
    host = next((each.host for each in found.values()), DEFAULT_HOST)
    for each in _entries_elsewhere(content, found, host):
        if has_address(each.fields) and _HOLDS_SERVERS.search("".join(each.place[-2:-1])):
            servers.append(each)
        elif _looks_like_server(each):
            strays.append(each)
    return _named_apart(servers), strays


def parts_at(content: Any, dotted: str, place: Place = ()) -> Iterator[tuple[Any, Place]]:
    first, _, rest = dotted.partition(".")
    if not first:
        yield content, place
    elif isinstance(content, Mapping):
        for key in content if first == "*" else content.keys() & {first}:
            yield from parts_at(content[key], rest, (*place, key))


def _entries_at(content: Any, dotted: str, host: Host) -> Iterator[Listed]:
    for holder, place in parts_at(content, dotted):
        for each in _entries_in(holder, place, host):
            # Under `mcp`, some hosts keep other settings.
            if host is not OPENCODE or each.fields.keys() & {"type", "command", "url", "enabled"}:
                yield replace(each, project=place[1] if "*" in dotted else None)


def _entries_in(holder: Any, place: Place, host: Host) -> Iterator[Listed]:
    for key, fields in _children(holder):
        if isinstance(fields, MutableMapping):
            name = key
            if isinstance(holder, list):
                name = str(fields.get("name") or fields.get("uses") or key)
            yield Listed(name, fields, holder, (*place, key), host)


def _children(content: Any) -> list[tuple[str, Any]]:
    if isinstance(content, list):
        return [(str(number), part) for number, part in enumerate(content, 1)]
    return list(content.items()) if isinstance(content, Mapping) else []


def _entries_elsewhere(content: Any, found: Mapping[Place, Listed], host: Host) -> Iterator[Listed]:
    """The outermost mappings that have a command or a URL. No recursion, since JSON may be deep."""
    waiting: list[tuple[Any, Place]] = [(content, ())]
    for holder, outer in waiting:
        passed = set()
        for each in _entries_in(holder, outer, host):
            has_gemini_command = each.place == ("mcp",) and each.fields.get("serverCommand")
            if each.place not in found and (has_address(each.fields) or has_gemini_command):
                passed.add(each.place)
                yield each
        for key, part in _children(holder):
            inner = (*outer, key)
            # The entry of an agent may hold servers beside its own URL.
            is_leaf = inner in passed and not any(map(_HOLDS_SERVERS.search, part))
            if isinstance(part, Mapping | list) and not (is_leaf or inner in found):
                waiting.append((part, inner))


def _looks_like_server(listed: Listed) -> bool:
    fields, place = flattened(listed.fields), " ".join(listed.place)
    urls = " ".join(str(fields.get(key)) for key in keys.URL)
    if re.search(r"(?i)mcp", place) and "hook" not in place.lower():
        return True
    return not _HOLDS_OTHERS.search(place) and bool(
        _MAY_HOLD_SERVERS.search(place)
        or any(is_known_type(fields.get(key)) for key in keys.TYPE)
        or "args" in fields
        or re.search(r"mcp|/sse\b", urls)
    )


def _matches_markers(host: Host, path: Path, servers: list[Listed]) -> bool:
    has_markers = host.in_path or host.own_keys or host.own_types or host.is_list
    if not has_markers or any(part in host.in_path for part in path.absolute().parts[-2:]):
        return True
    return any(
        each.fields.get("type") in host.own_types
        or each.fields.keys() & host.own_keys
        or (host.is_list and isinstance(each.holder, list))
        for each in servers
    )


def _named_apart(servers: list[Listed]) -> list[Listed]:
    """Two entries of one name are one server only if they have the same address."""
    first: dict[tuple[str, str | None], Listed] = {}
    named = []
    for each in servers:
        is_same = _address(first.setdefault((each.name, each.project), each)) == _address(each)
        named.append(each if is_same else replace(each, name=".".join(each.place)))
    return named


def _address(listed: Listed) -> list[Any]:
    fields = flattened(listed.fields)
    return [fields[key] for key in (*keys.COMMAND, "args", *keys.URL) if fields.get(key)]
