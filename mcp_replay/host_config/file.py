"""A host's configuration file, and the choice of a server in it."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from mcp_replay.errors import UsageError
from mcp_replay.host_config import syntax
from mcp_replay.host_config.entries import has_address
from mcp_replay.host_config.finding import Listed, find_servers, parts_at
from mcp_replay.host_config.table import HOST_FOLDERS, HOSTS
from mcp_replay.protocol import rawjson
from mcp_replay.utils.files import read_text


class HostConfig(Struct, frozen=True):
    """A parsed configuration file."""

    path: Path
    origin: str  # What errors call it, since the servers may have come from no file.
    original: str  # Its text, whose layout is kept where that is possible.
    content: Any
    servers: list[Listed]
    strays: list[Listed]  # What may be further servers, which are left to the host.

    @property
    def workspace(self) -> Path:
        folder = self.path.absolute().parent
        if folder.parts[-2:] == (".continue", "mcpServers"):
            return folder.parents[1]
        return folder.parent if folder.name in HOST_FOLDERS else folder

    @property
    def known_by(self) -> tuple[str, ...]:
        """The end of its path that tells which host it belongs to."""
        parts = self.path.absolute().parts[-2:]
        return parts if parts[0] in HOST_FOLDERS else parts[-1:]

    @property
    def inputs(self) -> list[Any]:
        places = ("inputs", "mcp.inputs", "settings.mcp.inputs")
        return [each for place in places for each in self._list_at(place)]

    @property
    def folders(self) -> dict[str, Path]:
        """Those of a VS Code workspace, by name."""
        folders = {}
        for each in map(rawjson.as_object, self._list_at("folders") or [{}]):
            path = Path(os.path.normpath(self.workspace / str(each.get("path", "."))))
            folders[str(each.get("name", path.name))] = path
        return folders

    def is_disabled(self, listed: Listed) -> bool:
        fields, allowed = listed.fields, self._list_at("mcp.allowed")
        if listed.name in self._list_at("mcp.excluded") or (allowed and listed.name not in allowed):
            return True
        return bool(fields.get("disabled") or not fields.get("enabled", True))

    def enable(self, listed: Listed) -> None:
        for key in listed.fields.keys() & {"disabled", "enabled"}:
            listed.fields[key] = key == "enabled"
        excluded, allowed = self._list_at("mcp.excluded"), self._list_at("mcp.allowed")
        excluded[:] = [name for name in excluded if name != listed.name]
        if allowed and listed.name not in allowed:
            allowed.append(listed.name)

    def named(self, name: str) -> list[Listed]:
        if found := [each for each in self.servers if each.name == name]:
            return found
        if any(each.name.rpartition(".")[2] == name for each in self.strays):
            raise UsageError(f"{self.origin}: '{name}' is left to the host, so it cannot be chosen")
        raise UsageError(f"{self.origin}: no server named '{name}'. It has: {self._names()}")

    def cassette_name(self, listed: Listed) -> str:
        """Several projects may each have a server of one name."""
        is_shared = listed.project and len(self.named(listed.name)) > 1
        return f"{listed.name} {listed.project}" if is_shared else listed.name

    def choose(self, name: str | None) -> Listed:
        """As Claude Code does, the current project's server comes before the user's."""
        usable = [each for each in self.servers if has_address(each.fields)] or self.servers
        if name is None and len({each.name for each in usable}) > 1:
            raise UsageError(
                f"{self.origin}: choose a server with --server. It has: {self._names()}. "
                "To use them all, give run or serve a folder, such as tapes/, for the cassette"
            )
        found = usable if name is None else self.named(name)
        # Reversed, so that the first for a project stays.
        by_project = {each.project and Path(each.project).resolve(): each for each in found[::-1]}
        for project in (Path.cwd(), *Path.cwd().parents, None):
            if project in by_project:
                return by_project[project]
        if any(each.fields != found[0].fields for each in found):
            projects = ", ".join(each.project or "" for each in found)
            raise UsageError(
                f"{self.origin}: several projects have a server '{found[0].name}'. "
                f"Run this in the folder of one: {projects}"
            )
        return found[0]

    def text(self) -> str:
        return syntax.dump(self.path, self.content, self.original)

    def _list_at(self, place: str) -> list[Any]:
        return next((rawjson.as_list(part) for part, _ in parts_at(self.content, place)), [])

    def _names(self) -> str:
        return ", ".join(dict.fromkeys(each.name for each in self.servers))


def read_config(path: Path) -> HostConfig:
    return parse_config(path.expanduser(), read_text(path))


def parse_config(path: Path, text: str) -> HostConfig:
    content = syntax.load(path, text)
    servers, strays = find_servers(path, content)
    if not servers:
        keys = dict.fromkeys(host.places[0].partition(".")[0] for host in HOSTS if host.places[0])
        raise UsageError(f"{path}: it names no servers under any of {', '.join(keys)}")
    return HostConfig(path, str(path), text, content, servers, strays)
