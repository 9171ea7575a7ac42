"""`mcp_replay.serve`: a cassette as a server, for the length of a `with` block."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from mcp_replay import system
from mcp_replay.cassette.variables import Variables
from mcp_replay.errors import UsageError
from mcp_replay.host_config.servers import server_of_entry
from mcp_replay.hosting.calls import Call, calls_in
from mcp_replay.hosting.hosted_cassette import HostedCassette, action_for
from mcp_replay.hosting.order import Order
from mcp_replay.pipeline.record_modes import mode_for_tests, parse_mode
from mcp_replay.replay.settings import check_speed, take_settings
from mcp_replay.transports.live.server import Server, http_server
from mcp_replay.utils.spelling import suggestion

Word = str | os.PathLike[str]


class Options(TypedDict, total=False):
    server: str | Sequence[Word] | Mapping[str, Any] | None
    faults: Word | Sequence[Word] | None
    record_mode: Literal["none", "once", "new_episodes", "all"] | None
    listen: Literal["stdio", "http", "sse"]
    vars: Mapping[str, Word]
    ignore: str | Sequence[str]
    ignore_result: str | Sequence[str]
    adapt_era: bool
    speed: float | None
    redact: str | Sequence[str]
    redact_env: str | Sequence[str]
    keep: str | Sequence[str]


_WORDS = (str, os.PathLike, list, tuple, set), "a string or a list of strings"
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("faults", "ignore", "ignore_result", "redact", "redact_env", "keep"), _WORDS),
    **dict.fromkeys(("record_mode", "listen"), ((str,), "a string")),
    "server": ((Sequence, os.PathLike, Mapping), "a command, a URL or an mcpServers entry"),
    "vars": ((Mapping,), "a dict"),
    "adapt_era": ((bool,), "True or False"),
    "speed": ((int, float), "a number"),
}


class Replay:
    """A server that runs until its `with` block ends. `calls` and `misses` outlast it."""

    def __init__(self, start: Callable[[], HostedCassette]) -> None:
        self._start = start
        self._hosted: HostedCassette | None = None

    @property
    def url(self) -> str:
        """For an HTTP client. The first use starts the listener."""
        return self._running().server.way("url")

    @property
    def command(self) -> str:
        """For a stdio client: an executable that needs no arguments and no environment."""
        return self._running().server.way("command")

    @property
    def config(self) -> Path:
        """An `mcpServers` file with one entry, `mcp-replay`."""
        return Path(self._running().server.way("config"))

    @property
    def calls(self) -> list[Call]:
        return calls_in(self._hosted.entries(), self._hosted.other_server) if self._hosted else []

    @property
    def misses(self) -> list[str]:
        """The report of each request that the cassette could not answer."""
        return self._hosted.misses if self._hosted else []

    def __enter__(self) -> Self:
        self._hosted = self._start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._hosted is None or (pending := self._hosted.stop()) is None:
            return
        if error_type is None and not self.misses:
            self._hosted.keep(pending)
        else:
            pending.set_aside("the with block failed")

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
    check_options(cassette, options)
    order = order_for(cassette, options)
    asked = parse_mode(options.get("record_mode"), "record_mode")
    return Replay(
        lambda: HostedCassette(order, action_for(order, asked, mode_for_tests()), "record_mode")
    )


def check_options(cassette: object, options: Mapping[str, object]) -> None:
    for name in options.keys() - _TYPES.keys():
        raise TypeError(f"no option '{name}'. {suggestion(name, _TYPES)}")
    if not isinstance(cassette, str | os.PathLike):
        raise UsageError("cassette: give a path. A server's command goes in server=")
    for name, given in options.items():
        types, wanted = _TYPES[name]
        if given is not None and not isinstance(given, types):
            raise UsageError(f"{name}: give {wanted}, not {type(given).__name__}")


def order_for(cassette: Word, options: Options) -> Order:
    if (transport := options.get("listen", "stdio")) not in ("stdio", "http", "sse"):
        raise UsageError(f"listen='{transport}': choose stdio, http or sse")
    check_speed(options.get("speed"))
    variables = Variables({name: str(part) for name, part in (options.get("vars") or {}).items()})
    ignore, ignore_result, redact, redact_env, keep = (
        words(options.get(name))
        for name in ("ignore", "ignore_result", "redact", "redact_env", "keep")
    )
    return Order(
        transport=transport,
        cassette=os.fspath(cassette),
        server=_server(options.get("server")),
        faults=words(options.get("faults")),
        settings=take_settings(ignore, ignore_result, variables, redact_env, redact, keep),
        variables=variables,
        adapt_era=options.get("adapt_era", False),
        speed=options.get("speed"),
        redact=redact,
        is_for_python=True,
    )


def words(given: Any) -> tuple[str, ...]:
    """One may be given without its list."""
    every = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    for each in every:
        if not isinstance(each, str | os.PathLike | int):
            raise UsageError(
                f"a list among the options holds a {type(each).__name__}: give strings"
            )
    return tuple(map(str, every))


def _server(given: str | Sequence[Word] | Mapping[str, Any] | None) -> Server | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        try:
            return server_of_entry(given).validated()
        except UsageError as error:
            raise UsageError(f"server: {error}") from None
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        return http_server(given)
    try:
        command = system.split_command(given) if isinstance(given, str) else list(words(given))
    except (ValueError, TypeError):
        command = []
    if not command:
        raise UsageError("server: give a command as a list of words, a URL, or an mcpServers entry")
    return Server("stdio", command).validated()
