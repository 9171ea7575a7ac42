"""`mcp_replay.serve`: a cassette as a server, for the length of a `with` block."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Self, Unpack

from mcp_replay.errors import UsageError
from mcp_replay.hosting.calls import Call, calls_in
from mcp_replay.hosting.hosted_cassette import HostedCassette
from mcp_replay.hosting.keywords import Options, Word, config_for, naming_keywords
from mcp_replay.pipeline.record_modes import action_for, mode_for_tests, parse_mode


class Replay:
    """A server that runs until its `with` block ends. `calls` and `misses` stay readable after."""

    def __init__(self, start: Callable[[], HostedCassette]) -> None:
        self._start = start
        self._hosted: HostedCassette | None = None

    @property
    def url(self) -> str:
        """For an HTTP client. The first use starts the listener."""
        return self._running().server.endpoint("url")

    @property
    def command(self) -> str:
        """For a stdio client: an executable that needs no arguments and no environment."""
        return self._running().server.endpoint("command")

    @property
    def config(self) -> Path:
        """An `mcpServers` file with one entry, `mcp-replay`."""
        return Path(self._running().server.endpoint("config"))

    @property
    def calls(self) -> list[Call]:
        return calls_in(self._hosted.events(), self._hosted.other_server) if self._hosted else []

    @property
    def misses(self) -> list[str]:
        """The report of each request that the cassette could not answer."""
        return self._hosted.misses if self._hosted else []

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

    def _running(self) -> HostedCassette:
        if self._hosted is None or self._hosted.is_over:
            raise UsageError("the server is not running: use it inside its with block")
        return self._hosted


def serve(cassette: Word, **options: Unpack[Options]) -> Replay:
    """Replay a cassette, or record it from `server`. Use the result in `with` or `async with`."""
    with naming_keywords():
        config, transport = config_for(cassette, options)
    asked = parse_mode(options.get("record_mode"), "record_mode")

    def start() -> HostedCassette:
        with naming_keywords():
            action = action_for(config, asked, mode_for_tests())
            return HostedCassette(config, transport, action, "record_mode")

    return Replay(start)
