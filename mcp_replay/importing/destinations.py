"""Chooses the servers to import, and finds the cassette and the live server of each."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_replay.cassette.folder import cassette_in, cassettes_in, is_folder, refuse_clashes
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import describe, similarity
from mcp_replay.cassette.stems import stem_of
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import UsageError
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.importing.reading import ServerTraffic
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs


@dataclass(frozen=True)
class NamedServers:
    """What the user has said about servers: one live server, or a host's file, or neither."""

    chosen: Sequence[str] = ()
    live: Server | None = None
    listed: HostServers | None = None
    resolve: Callable[[str], Server] | None = None  # An entry of `listed`, with the options.


@dataclass(eq=False)
class Destination:
    """Where one server's traffic goes."""

    traffic: ServerTraffic
    name: str
    cassette: Path = Path()
    entry: str | None = None  # In the host's file.
    live: Server | None = None


def destinations_for(
    servers: list[ServerTraffic], target: str, named: NamedServers
) -> list[Destination]:
    folder = Path(target).expanduser() if is_folder(target) else None
    found = _with_names(servers, folder, named.listed)
    chosen = _chosen(found, named)
    if len(chosen) > 1 and (folder is None or named.live is not None):
        remedy = "" if named.live else "name a folder, such as tapes/, or "
        error = UsageError(
            f"the file has the traffic of {len(chosen)} servers: {remedy}choose one with --server"
        )
        error.details = list(map(_title, chosen))
        raise error
    for each in chosen:
        each.live = named.live
        if named.listed and named.resolve and each.entry is not None:
            each.live = named.resolve(each.entry)
            each.name = named.listed.cassette_name(each.entry)
        elif named.listed:
            logs.warning(f"--config has no entry for the server {_title(each)}")
        each.cassette = cassette_in(folder, each.name) if folder else Path(target).expanduser()
    refuse_clashes((each.name, each.cassette) for each in chosen)
    return chosen


def _with_names(
    servers: list[ServerTraffic], folder: Path | None, listed: HostServers | None
) -> list[Destination]:
    """A server with only an address gets the cassette that the folder has for it, or a free one."""
    stored = cassettes_in(folder, may_be_empty=True) if folder else {}
    addresses = {name: [e.server for e in take_lines(path)] for name, path in stored.items()}
    found: list[Destination] = []
    for traffic in sorted(servers, key=lambda each: not each.name):
        description, taken = traffic.description, {each.name for each in found}
        stem = traffic.name or (
            stem_of(description) if description else traffic.survey.own_name[:40] or "server"
        )
        numbered = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        if description and not traffic.name:
            own = [n for n in addresses if any(_is_same(description, e) for e in addresses[n])]
            numbered = itertools.chain(own, (each for each in numbered if each not in stored))
        found.append(Destination(traffic, next(name for name in numbered if name not in taken)))
        if listed:
            free = [name for name in listed.names if all(name != each.entry for each in found)]
            found[-1].entry = _entry_for(traffic, free, listed)
    return found


def _entry_for(traffic: ServerTraffic, names: list[str], listed: HostServers) -> str | None:
    if traffic.name in names:
        return traffic.name
    for name in names:
        if traffic.name and _plain(name) == _plain(traffic.name):
            return name
    for name in names if traffic.description else ():
        server = listed.server(name, is_needed=False)
        if server and _is_same(traffic.description, server.description()):
            return name
    return None


def _chosen(found: list[Destination], named: NamedServers) -> list[Destination]:
    if len(found) == 1 and found[0].entry is None:
        _adopt_name(found[0], named)
    chosen = []
    for name in dict.fromkeys(named.chosen):
        fitting = [each for each in found if name in (each.name, each.entry)]
        if not (fitting := fitting or [e for e in found if _plain(e.name) == _plain(name)]):
            error = UsageError(f"--server: the file has no traffic of a server '{name}'. It has:")
            error.details = list(map(_title, found))
            raise error
        chosen += [each for each in fitting[:1] if each not in chosen]
    if named.live and not chosen:
        live = named.live.description()
        chosen = [each for each in found if _is_same(each.traffic.description, live)]
    return chosen or found


def _adopt_name(only: Destination, named: NamedServers) -> None:
    """The file's only server may have no name, or another name or address than in the host's."""
    traffic, names = only.traffic, named.chosen
    if named.listed and not (names or traffic.name or traffic.description):
        names = named.listed.names
    if len(set(names)) == 1 and named.listed:
        only.entry = names[0]
    elif len(set(names)) == 1 and not traffic.name:
        only.name = names[0]


def _is_same(ours: ServerDescription | None, theirs: ServerDescription | None) -> bool:
    """Two ports of one machine are two servers here, since one file may hold both."""
    if ours is None or theirs is None or similarity(_bare(ours), _bare(theirs)) is None:
        return False
    ports = (re.findall(r":[0-9]+(?=/|\Z)", each.url or "") for each in (ours, theirs))
    return next(ports) == next(ports)


def _bare(server: ServerDescription) -> ServerDescription:
    url = server.url and server.url.rstrip("/")
    return ServerDescription("http" if url else "stdio", server.command, url)


def _plain(name: str) -> str:
    """An agent changes a server's name to fit into that of a tool."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _title(destination: Destination) -> str:
    description = destination.traffic.description
    return destination.name + (f" ({describe(description)})" if description else "")
