"""A host's configuration file: reading it, finding its servers, and writing it back."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_replay.errors import UsageError
from mcp_replay.host_config.table import HOST_FOLDERS, HOSTS, Host
from mcp_replay.protocol import rawjson
from mcp_replay.utils.files import read_text
from mcp_replay.utils.surrogates import with_stand_ins
from mcp_replay.utils.terminal import printable_json


@dataclass(frozen=True, slots=True)
class Listed:
    """A server's place in the file."""

    name: str
    holder: MutableMapping[str, Any]
    project: str | None  # The folder that it is for, in a file that covers several.

    @property
    def fields(self) -> Any:
        return self.holder[self.name]


@dataclass(frozen=True, slots=True)
class Config:
    """A parsed configuration file, with the host that it was recognised as belonging to."""

    path: Path
    content: Any
    host: Host
    servers: list[Listed]

    @property
    def workspace(self) -> Path:
        folder = self.path.absolute().parent
        return folder.parent if folder.name in HOST_FOLDERS else folder

    @property
    def known_by(self) -> tuple[str, ...]:
        """The end of its path that tells which host it belongs to."""
        parts = self.path.absolute().parts[-2:]
        return parts if parts[0] in HOST_FOLDERS else parts[-1:]

    @property
    def inputs(self) -> list[Any]:
        places = ("inputs", "mcp.inputs", "settings.mcp.inputs")
        found = (part for place in places for part, _ in _at(self.content, place.split(".")))
        return [each for part in found for each in rawjson.as_list(part)]

    def named(self, name: str) -> list[Listed]:
        if found := [each for each in self.servers if each.name == name]:
            return found
        raise UsageError(f"{self.path}: no server named '{name}'. It has: {self._names()}")

    def cassette_name(self, listed: Listed) -> str:
        """Several projects may each have a server of one name."""
        is_shared = listed.project and len(self.named(listed.name)) > 1
        return f"{listed.name} {listed.project}" if is_shared else listed.name

    def choose(self, name: str | None) -> Listed:
        """As Claude Code does, the current project's server comes before the user's."""
        if name is None and len({each.name for each in self.servers}) > 1:
            raise UsageError(
                f"{self.path}: choose a server with --server. It has: {self._names()}. "
                "To use them all, give run or serve a folder, such as tapes/, for the cassette"
            )
        found = self.servers if name is None else self.named(name)
        # Reversed, so that the first for a project stays.
        by_project = {each.project and Path(each.project).resolve(): each for each in found[::-1]}
        for project in (Path.cwd(), *Path.cwd().parents, None):
            if project in by_project:
                return by_project[project]
        if any(each.fields != found[0].fields for each in found):
            projects = ", ".join(each.project or "" for each in found)
            raise UsageError(
                f"{self.path}: several projects have a server '{found[0].name}'. "
                f"Run this in the folder of one: {projects}"
            )
        return found[0]

    def text(self) -> str:
        if _is_toml(self.path):
            return str(self.content.as_string())
        return printable_json(rawjson.indented(rawjson.encode(self.content), 2).decode()) + "\n"

    def _names(self) -> str:
        return ", ".join(dict.fromkeys(each.name for each in self.servers))


def read_config(path: Path) -> Config:
    return parse_config(path := path.expanduser(), read_text(path))


def parse_config(path: Path, text: str) -> Config:
    content = _toml(path, text) if _is_toml(path) else _json(path, text)
    for host in HOSTS:
        servers = [
            Listed(name, holder, project)
            for place in host.places
            for holder, project in _at(content, place.split(".") if place else [])
            if isinstance(holder, MutableMapping)
            for name, fields in holder.items()
            if isinstance(fields, Mapping)
            and not (place == "mcp" and fields.keys().isdisjoint(["type", "command", "url"]))
        ]
        if servers and (not host.has_markers or _matches_markers(host, path, servers)):
            return Config(path, content, host, servers)
    keys = dict.fromkeys(host.places[0].partition(".")[0] for host in HOSTS if host.places[0])
    raise UsageError(f"{path}: it names no servers under any of {', '.join(keys)}")


def _matches_markers(host: Host, path: Path, servers: list[Listed]) -> bool:
    return any(part in host.in_path for part in path.absolute().parts[-2:]) or any(
        each.fields.get("type") in host.own_types or each.fields.keys() & host.own_keys
        for each in servers
    )


def _at(
    content: Any, keys: list[str], project: str | None = None
) -> Iterator[tuple[Any, str | None]]:
    if not keys:
        yield content, project
    elif isinstance(content, Mapping):
        for key in content if keys[0] == "*" else content.keys() & keys[:1]:
            yield from _at(content[key], keys[1:], key if keys[0] == "*" else project)


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _toml(path: Path, text: str) -> Any:
    """tomlkit keeps the comments and the layout, for `wrap`."""
    import tomlkit

    try:
        return tomlkit.parse(text)
    except (tomlkit.exceptions.TOMLKitError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def _json(path: Path, text: str) -> Any:
    """Several hosts allow comments and trailing commas."""
    import pyjson5

    text = with_stand_ins(text.encode()).decode()
    try:
        return pyjson5.decode(text, maxdepth=rawjson.DEEPEST)
    except pyjson5.Json5DecoderException as error:
        # Its own message may quote the file, which holds secrets.
        near = re.search(r"near ([0-9]+)", str(error.message))
        line = text.count("\n", 0, int(near[1]) - 1 if near else 0) + 1
        raise UsageError(f"{path}: not valid JSON: line {line}") from None
