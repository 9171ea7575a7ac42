"""Decides which live server each cassette is sent to. It is always one that the user has named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from mcp_replay.cassette.folder import cassettes_in, server_of
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cassette.servers import describe, similarity
from mcp_replay.cassette.tree import is_of_folder, server_name_in
from mcp_replay.errors import UsageError
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import FolderConfig
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette


def with_server(
    names: Sequence[str], given: Sequence[str], common: PipelineConfig
) -> list[PipelineConfig]:
    """If the cassettes are of several servers, those of this one, and the files in `given`."""
    cassettes = _with_requests(names)
    origins = {name: _origin_of(each) for name, each in cassettes.items()}
    wanted = set(origins.values())
    if len(wanted) > 1:
        live = common.server_description()
        wanted = {origins[name] for name, each in cassettes.items() if _likeness(each, live)}
    chosen = [name for name in cassettes if origins[name] in wanted or name in given]
    if others := [name for name in cassettes if name not in chosen]:
        if not chosen:
            raise UsageError(
                "the cassettes are of several servers, and none was recorded from this one. Name "
                "the files to send to it, or name all the servers with --config FILE"
            )
        logs.warning(
            f"cassettes of other servers, which are not checked: {len(others)}, such as "
            f"{others[0]}. To check them too, name all the servers with --config FILE"
        )
    return [replace(common, cassette=name) for name in chosen]


def with_entries(
    names: Sequence[str], servers: FolderConfig, common: PipelineConfig
) -> list[PipelineConfig]:
    """Each cassette goes to the entry of the configuration file that it was recorded from."""
    listed = servers.listed
    assert listed is not None
    usable = listed.choose(servers.chosen, ())
    known = {name: listed.server(name, is_needed=False) for name in listed.names}
    described = {n: replace(common, server=each).server_description() for n, each in known.items()}
    by_entry: dict[str | None, list[str]] = {}
    for name, cassette in _with_requests(names).items():
        entry = next(_entries_for(cassette, listed, described), None)
        if entry is None and not servers.chosen:
            raise UsageError(
                f"{name}: --config has no usable server '{server_of(Path(name))}', and none like "
                "the recorded one. Delete the cassette, or choose the servers with --server"
            )
        by_entry.setdefault(entry, []).append(name)
    if unknown := by_entry.pop(None, None):
        logs.warning(
            f"cassettes of no server in --config, which are not checked: {len(unknown)}, "
            f"such as {unknown[0]}"
        )
    for entry in by_entry:
        if entry not in usable and not servers.chosen:
            logs.warning(f"server '{entry}' is disabled or cannot be used, so it is not checked")
    if not (needed := [name for name in usable if name in by_entry]):
        raise UsageError("the cassettes hold no request to any of these servers")
    configs = replace(servers, path=None, chosen=needed).configs(common, "all")
    return [replace(each, cassette=name) for each in configs for name in by_entry[each.name]]


def _entries_for(
    cassette: Cassette, listed: HostServers, described: dict[str, ServerDescription | None]
) -> Iterator[str]:
    """The likeliest first."""
    yield from (each for each in listed.names if each == server_of(cassette.path))
    for take in reversed(cassette.takes):
        if take.server and take.server.config and take.server.config[1] in listed.names:
            yield take.server.config[1]
    likeness = {name: _likeness(cassette, each) for name, each in described.items()}
    best = [name for name, each in likeness.items() if each and each == max(likeness.values())]
    if len(best) == 1:
        yield best[0]


def are_named_by_server(names: Sequence[str], servers: FolderConfig) -> bool:
    """Whether a folder's cassettes are one for each server, and not one for each test."""
    entries = servers.listed.names if servers.listed else []
    return any(
        server_of(Path(each)) in entries or is_of_folder(read_cassette(find_cassette(each)))
        for each in names
    )


def with_folder(folder: FolderConfig, common: PipelineConfig) -> list[PipelineConfig]:
    """The servers that have a cassette. One that was never called is not needed."""
    assert folder.listed is not None
    path = Path(folder.path or "")
    found = cassettes_in(path)
    cassettes = folder.cassettes(folder.listed, folder.listed.choose(folder.chosen, ()))
    for name, file in found.items():
        if folder.chosen or file in cassettes.values():
            continue
        if name not in folder.listed.names:
            raise UsageError(
                f"{file}: --config has no usable server '{name}'. Delete the "
                "cassette, or choose the servers to check with --server"
            )
        logs.warning(f"server '{name}' is disabled or cannot be used, so it is not checked")
    names = []
    for name, file in cassettes.items():
        if file not in found.values():
            logs.warning(f"server '{name}' has no cassette in {path}, so it is not checked")
        elif read_cassette(file.expanduser()).events:
            names.append(name)
    if not names:
        raise UsageError(f"{path}: it holds no request to any of these servers")
    return replace(folder, chosen=names).configs(common, "all")


def _with_requests(names: Sequence[str]) -> dict[str, Cassette]:
    """A server that a test never called leaves an empty cassette."""
    cassettes = {name: read_cassette(find_cassette(name)) for name in names}
    if not any(each.events for each in cassettes.values()):
        raise UsageError("the cassettes hold no request")
    return {name: each for name, each in cassettes.items() if each.events}


def _origin_of(cassette: Cassette) -> str:
    """Its own name tells a server best, since each test may start it with other arguments."""
    servers = [take.server for take in cassette.takes if take.server]
    return server_name_in(cassette) or (describe(servers[-1]) if servers else "")


def _likeness(cassette: Cassette, live: ServerDescription | None) -> int:
    recorded = [take.server for take in cassette.takes if take.server]
    return max((similarity(each, live) or 0 for each in recorded if live), default=0)
