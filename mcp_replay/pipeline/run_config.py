"""The servers of one run: a single one, or one for each cassette of a folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cassette.folder import cassette_in, cassettes_in, refuse_clashes
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import CassetteError, OptionError, UsageError
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import RecordMode
from mcp_replay.protocol.exchange import Transport
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.files import has_content


class RunConfig(Struct, frozen=True):
    """A pipeline for each server, and what a client needs to be told about them."""

    configs: Sequence[PipelineConfig]
    transports: Mapping[str, Transport]  # Those that the client is to use, by server.
    listed: HostServers | None = None  # None for a single cassette or server.
    live: Sequence[str] = ()  # These keep their entries in the client's configuration file.

    @classmethod
    def single(cls, config: PipelineConfig, transport: Transport) -> "RunConfig":
        return cls([config], {"": transport})


class FolderConfig(Struct, frozen=True):
    """Which servers a run has. Without a path, all are live. Without a list, none is."""

    path: str | None
    listed: HostServers | None = None
    chosen: Sequence[str] = ()
    live: Sequence[str] = ()
    prepare: Callable[[Server], Server] = field(default=lambda server: server)

    def configs(self, common: PipelineConfig, mode: RecordMode) -> list[PipelineConfig]:
        """For a client that we serve directly, and that so reaches a live server through us."""
        return self._configs(common, mode, self._listed(), needs_live=True)

    def servers(
        self, common: PipelineConfig, mode: RecordMode, transport: Transport | None = None
    ) -> RunConfig:
        """Without `transport`, each server is offered on the one that it has."""
        listed = self._listed()
        configs = self._configs(common, mode, listed, needs_live=False)
        transports = {each.name: transport or _transport_of(each) for each in configs}
        return RunConfig(configs, transports, listed, self.live)

    def cassettes(self, listed: HostServers, names: Sequence[str]) -> dict[str, Path]:
        """Where each of these servers is recorded, or would be."""
        if self.path is None:
            return {}
        folder = Path(self.path)
        found = cassettes_in(folder, may_be_empty=True)
        own = {
            name: found.get(name) or cassette_in(folder, listed.cassette_name(name))
            for name in names
        }
        refuse_clashes([*own.items(), *(e for e in found.items() if e[1] not in own.values())])
        return own

    def _listed(self) -> HostServers:
        if self.listed is not None:
            return self.listed
        if self.live:
            raise OptionError("live", " needs the live server: give the configuration file too")
        found = cassettes_in(Path(self.path or ""))
        names = sorted(found, key=lambda name: _position_of(found[name]))  # An agent may go by it.
        return HostServers.of({name: {} for name in names}, dict.fromkeys(found), self.path)

    def _configs(
        self, common: PipelineConfig, mode: RecordMode, listed: HostServers, *, needs_live: bool
    ) -> list[PipelineConfig]:
        if not (names := listed.choose(self.chosen, self.live)):
            raise UsageError("no server is left to stand in for: all are disabled or live")
        if common.replay.on_miss == "live" and self.listed is None:
            raise OptionError(
                "on_miss", " live needs the live servers: give the configuration file"
            )
        cassettes = self.cassettes(listed, names)
        recorded = {name for name, path in cassettes.items() if has_content(path.expanduser())}
        may_record = mode != "none" and not common.faults
        if cassettes and not (recorded or may_record):
            raise CassetteError(f"{self.path}: {_why_not_recorded(names, mode)}")
        replayed = set(cassettes)
        if may_record:
            replayed = recorded if mode == "once" else set()
        servers = {name: listed.server(name, is_needed=name not in replayed) for name in names}
        for name in self.live:
            if live := listed.server(name, is_needed=needs_live):
                servers[name] = live
        for name, server in servers.items():
            if server is not None:
                is_live = name not in replayed and (
                    name not in recorded or mode in ("all", "check")
                )
                servers[name] = self.prepare(server.with_probed_transport() if is_live else server)
        known = [*filter(None, servers.values())]
        known += listed.settings_of(name for name in listed.names if not servers.get(name))
        return [
            replace(
                common,
                name=name,
                position=listed.names.index(name) + 1,
                cassette=str(cassettes[name]) if name in cassettes else None,
                server=server,
                other_servers=[each for each in known if each is not server],
            ).with_known_transport()
            for name, server in servers.items()
        ]


def _why_not_recorded(names: Sequence[str], mode: RecordMode) -> str:
    missing = f"no cassette for {' or '.join(names)}"
    if mode != "none":
        return f"{missing}, and faults are on. Record it without them first"
    return (
        f"{missing}, and the record mode is none, which is the default for every command but run, "
        "and everywhere if CI is set. To record it, use run with MCP_REPLAY_RECORD_MODE=once"
    )


def _transport_of(config: PipelineConfig) -> Transport:
    if config.server is not None:
        return config.server.transport
    takes = take_lines(Path(config.cassette or "").expanduser())
    return next((each.server.transport for each in reversed(takes) if each.server), "stdio")


def _position_of(cassette: Path) -> float:
    settings = (each.settings for each in reversed(take_lines(cassette.expanduser())))
    return next((each.position for each in settings if each and each.position), float("inf"))
