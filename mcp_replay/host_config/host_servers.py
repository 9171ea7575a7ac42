"""The named servers of a run, and the configuration file that leads a client to them."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from mcp_replay.errors import UsageError, explaining
from mcp_replay.host_config import keys, notices
from mcp_replay.host_config.entries import (
    UnsupportedEntryError,
    flattened,
    has_address,
    launch_keys,
    parse_entry,
    sign_in_keys,
    unread_keys,
)
from mcp_replay.host_config.file import HostConfig, parse_config
from mcp_replay.host_config.live_server import pin_to_workspace, resolvable_parts, server_in
from mcp_replay.host_config.redirecting import access_keys, point_at_command, point_at_url
from mcp_replay.host_config.table import OPENCODE
from mcp_replay.protocol.exchange import Transport
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.files import read_text


class Address(NamedTuple):
    """Where a client finds a server: at a command on stdio, and otherwise at a URL."""

    transport: Transport
    place: str


class HostServers:
    """A host's configuration file, or entries that stand in for one."""

    def __init__(
        self, path: Path, text: str, given: Mapping[str, Server | None] | None = None
    ) -> None:
        self._path, self._text, self._given = path, text, given
        self._config = parse_config(path.expanduser(), text)
        self._has_warned = False
        self.names = list(dict.fromkeys(each.name for each in self._config.servers))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_text(path))

    @classmethod
    def of(
        cls,
        entries: Mapping[str, Mapping[str, Any]],
        servers: Mapping[str, Server | None],
        origin: str | None = None,
    ) -> Self:
        """An entry that is not among `servers` is resolved as one in a file is."""
        with explaining("servers: an entry holds only what JSON can", TypeError):
            text = msgspec.json.encode({"mcpServers": entries}, enc_hook=os.fspath).decode()
        listed = cls(Path("mcp.json"), text, servers)
        listed._config = replace(listed._config, origin=origin or "servers")
        return listed

    def choose(self, chosen: Collection[str], live: Collection[str]) -> list[str]:
        """By default, the servers that the host would start here, and that we can stand in for."""
        for name in (*chosen, *live):
            self._config.named(name)
        here = None, Path.cwd(), *Path.cwd().parents
        servers = self._config.servers
        own = [each for each in servers if (each.project and Path(each.project).resolve()) in here]
        names = dict.fromkeys(chosen or (each.name for each in own or servers))
        usable = [name for name in names if name not in live and (chosen or self._is_usable(name))]
        if not self._has_warned:
            self._has_warned = True
            notices.warn_of_strays(self._config.strays)
            for name in (*usable, *(each for each in live if not self.needs_host(each))):
                notices.warn_of_unread(self._config.choose(name))
        return usable

    def cassette_name(self, name: str) -> str:
        return self._config.cassette_name(self._config.choose(name))

    def server(self, name: str, *, is_needed: bool) -> Server | None:
        """One that is not needed is None if it lacks something, such as its secret."""
        if self._given is not None and name in self._given:
            return self._given[name]
        try:
            listed, path = self._config.choose(name), str(self._path)
            server = server_in(self._config, listed, path, is_needed=is_needed).validated()
        except UsageError:
            if is_needed:
                raise
            return None
        if self._given is None:
            return server
        return replace(server, config=None, may_fall_back=False)

    def settings_of(self, names: Iterable[str]) -> list[Server]:
        """As much of these servers as can be resolved, since it may hold secrets."""
        wanted = set(names)
        own = (each for each in self._config.servers if each.name in wanted and each.fields)
        return [part for each in own for part in resolvable_parts(self._config, each)]

    def needs_host(self, name: str) -> bool:
        """Whether the host may add credentials, or a sandbox, that we would leave out."""
        listed = self._config.choose(name)
        fields = listed.fields
        unread = set(unread_keys(fields, listed.host))
        unread -= set(keys.unknown(flattened(fields))) - set(access_keys(listed))
        return bool(
            sign_in_keys(fields) or launch_keys(fields) or unread or fields.get("env_http_headers")
        )

    def redirected(
        self, addresses: Mapping[str, Address], unchanged: Collection[str]
    ) -> HostConfig:
        """A copy that holds only these servers, for another folder than the file's own."""
        config = parse_config(self._config.path, self._text_with_absolute_files())
        chosen = [config.choose(name) for name in (*addresses, *unchanged)]
        projects = {each.name: each.project for each in chosen}
        for listed in config.servers:
            if listed.name not in projects or listed.project != projects[listed.name]:
                # An entry that only disables a server of another file must go on doing so.
                if has_address(listed.fields) or not config.is_disabled(listed):
                    listed.remove()
                continue
            config.enable(listed)  # A disabled server is here only if it was asked for by name.
            address = addresses.get(listed.name)
            if address and address.transport == "stdio":
                point_at_command(listed, [address.place], is_live=False)
            elif address:
                point_at_url(listed, *address)
            else:
                pin_to_workspace(config, listed)
        return replace(config, servers=chosen)

    def _text_with_absolute_files(self) -> str:
        """opencode reads each {file:PATH} from the folder of the file, in any setting."""
        if self._config.servers[0].host.name != OPENCODE.name:
            return self._text
        folder = msgspec.json.encode(self._config.path.absolute().parent.as_posix()).decode()[1:-1]
        return re.sub(r"\{file:(?![/~{]|[A-Za-z]:)", lambda _: f"{{file:{folder}/", self._text)

    def _is_usable(self, name: str) -> bool:
        listed = self._config.choose(name)
        if self._given is not None and name in self._given:
            return True
        if self._config.is_disabled(listed):
            return False
        try:
            parse_entry(listed.fields, listed.host)
        except UnsupportedEntryError as error:
            logs.warning(f"server '{name}' is left out: {error}. --live passes it through")
            return False
        except UsageError as error:
            raise UsageError(f"{self._config.origin}: server '{name}': {error}") from None
        return True
