"""`mcp_replay.serve`: a cassette as a server, for the length of a `with` block."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, Unpack

from mcp_replay.errors import UsageError
from mcp_replay.hosting.calls import Call
from mcp_replay.hosting.hosted_run import HostedRun
from mcp_replay.hosting.keywords import Options, Word, config_for, naming_keywords
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests, parse_mode
from mcp_replay.pipeline.server_set import servers_for


class Replay:
    """Servers that run until their `with` block ends. `calls` and `misses` stay readable after."""

    def __init__(self, start: Callable[[], HostedRun]) -> None:
        self._start = start
        self._hosted: HostedRun | None = None

    @property
    def url(self) -> str:
        """For an HTTP client. The first use starts the listener."""
        return self._of_only_server("url")

    @property
    def command(self) -> str:
        """For a stdio client: an executable that needs no arguments and no environment."""
        return self._of_only_server("command")

    @property
    def config(self) -> Path:
        """A configuration file with a folder's servers, or else with one entry, `mcp-replay`."""
        return Path(self._running().server.endpoint("config"))

    @property
    def mcp_servers(self) -> dict[str, dict[str, Any]]:
        """The entries of `config`, by name."""
        return self._running().server.entries()

    @property
    def calls(self) -> list[Call]:
        """Those of all servers, in the order in which they were made."""
        return self._hosted.calls() if self._hosted else []

    @property
    def misses(self) -> list[str]:
        """The report of each request that a cassette could not answer."""
        return self._hosted.misses() if self._hosted else []

    def __getitem__(self, name: str) -> "NamedServer":
        hosted = self._hosted or self._running()
        if not name or name not in hosted.server.names:
            known = ", ".join(hosted.server.names) or "none, since it has no folder of cassettes"
            raise KeyError(f"no server {name!r}. The named servers are {known}")
        return NamedServer(self, hosted, name)

    def __enter__(self) -> Self:
        self._hosted = self._start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._hosted is not None:
            self._hosted.finish("the with block failed" if error_type else None)

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        await asyncio.to_thread(self.__exit__, error_type)

    def _running(self) -> HostedRun:
        if self._hosted is None or self._hosted.is_over:
            raise UsageError("the server is not running: use it inside its with block")
        return self._hosted

    def _of_only_server(self, kind: str) -> str:
        server = self._running().server
        if server.names[1:]:
            raise UsageError(
                f"{kind}: say which server it is, as in [{server.names[0]!r}].{kind}. "
                f"The servers are {', '.join(server.names)}"
            )
        return server.endpoint(kind)


class NamedServer:
    """One server of a folder. Its properties are those of `Replay`."""

    def __init__(self, replay: Replay, hosted: HostedRun, name: str) -> None:
        self._running, self._hosted, self._name = replay._running, hosted, name

    @property
    def url(self) -> str:
        return self._running().server.endpoint("url", self._name)

    @property
    def command(self) -> str:
        return self._running().server.endpoint("command", self._name)

    @property
    def calls(self) -> list[Call]:
        return [each for each in self._hosted.calls() if each.server == self._name]

    @property
    def misses(self) -> list[str]:
        return self._hosted.misses(self._name)


def serve(cassette: Word, **options: Unpack[Options]) -> Replay:
    """Replay a cassette or a folder of them, or record it. Use the result in a `with` block."""
    with naming_keywords():
        config, folder, transport = config_for(cassette, options)
    asked = parse_mode(options.get("record_mode"), "record_mode")

    def start() -> HostedRun:
        with naming_keywords():
            usual = mode_for_tests()
            servers = servers_for(config, folder, asked or usual, transport)
            return HostedRun(servers, lambda each: action_for(each, asked, usual), "record_mode")

    return Replay(start)
