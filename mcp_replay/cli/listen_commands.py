"""`record`, `serve` and `proxy`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mcp_replay import logs
from mcp_replay.cli.fault_options import FaultOptions
from mcp_replay.cli.options import (
    Ignore,
    ListenOptions,
    SecrecyOptions,
    Speed,
    check_speed,
    refuse_words,
    words_after_dashes,
)
from mcp_replay.cli.server_options import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.proxy.exiting import exit_after_replay, exit_as


def record(
    context: typer.Context,
    cassette: Annotated[Path, Argument(metavar="CASSETTE", help="The file to record into.")],
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the cassette at a good end, not add a take.")
    ] = False,
    faults: Annotated[list[str] | None, Option(hidden=True)] = None,
) -> None:
    """Relay between a client and a live server, and record what they say.

    Example: mcp-replay record session.jsonl -- python server.py
    """
    from mcp_replay.proxy import relaying

    logs.configure(secrecy.log_format, str)
    if faults:
        raise UsageError(
            "record takes no --faults, since the client's retries would end up in the cassette. "
            "Record first and use them with serve, or use proxy"
        )
    live = server.resolve(words_after_dashes(context))
    redactor = secrecy.apply(live.environment)
    path = cassette.expanduser()
    exit_as(relaying.record(path, live, listen.resolve(), redactor, overwrite=overwrite))


def serve(
    context: typer.Context,
    cassette: Annotated[
        str, Argument(metavar="CASSETTE", help="A file, or the bundled cassette 'demo'.")
    ],
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    speed: Speed = None,
    ignore: Ignore = None,
    strict: Annotated[
        bool, Option("--strict", help="Fail on a wrong order, a repeat or an unplayed call.")
    ] = False,
) -> None:
    """Answer clients from a cassette, with no server.

    Example: mcp-replay serve session.jsonl --port 8000
    """
    from mcp_replay.proxy import serving
    from mcp_replay.proxy.front import Front
    from mcp_replay.replay.player import ReplaySettings

    redactor = secrecy.apply()
    refuse_words(context)
    check_speed(speed)
    settings = ReplaySettings(ignore or (), strict, speed)
    listening = listen.resolve()
    ending, misses = serving.serve(
        cassette, settings, listening, redactor, Front(faults.resolve(listening))
    )
    exit_after_replay(ending, misses, cassette, on_stdio=listen.port is None)


def proxy(
    context: typer.Context,
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
) -> None:
    """Relay between a client and a live server, on any two transports, without recording.

    Example: mcp-replay proxy --port 8000 -- python server.py
    """
    from mcp_replay.proxy import relaying
    from mcp_replay.proxy.front import Front

    logs.configure(secrecy.log_format, str)
    live = server.resolve(words_after_dashes(context))
    redactor = secrecy.apply(live.environment)
    listening = listen.resolve()
    exit_as(relaying.proxy(live, listening, redactor, Front(faults.resolve(listening))))
