"""`record`, `serve` and `proxy`."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mcp_replay import logs
from mcp_replay.cli.fault_options import FaultOptions
from mcp_replay.cli.options import ListenOptions, SecrecyOptions, refuse_words, words_after_dashes
from mcp_replay.cli.server_options import ServerOptions
from mcp_replay.errors import EXIT_CHECK_FAILED, ServerUnavailableError, UsageError
from mcp_replay.protocol.exchange import CRASH_REASON, Ending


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
    _exit_as(relaying.record(path, live, listen.resolve(), redactor, overwrite=overwrite))


def serve(
    context: typer.Context,
    cassette: Annotated[
        str, Argument(metavar="CASSETTE", help="A file, or the bundled cassette 'demo'.")
    ],
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    speed: Annotated[
        float | None,
        Option(metavar="FACTOR", help="1 is the recorded pace, 10 is faster. Default: instant."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="POINTER", help="Match without this field, as /arguments/now. Repeatable."),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Fail on a wrong order, a repeat or an unplayed call.")
    ] = False,
) -> None:
    """Answer clients from a cassette, with no server.

    Example: mcp-replay serve session.jsonl --port 8000
    """
    from mcp_replay.proxy import serving
    from mcp_replay.replay.player import ReplaySettings

    redactor = secrecy.apply()
    refuse_words(context)
    if speed is not None and not speed > 0:
        raise UsageError("--speed must be above 0. Leave it out for instant replay")
    settings = ReplaySettings(ignore or (), strict, speed)
    listening = listen.resolve()
    ending, misses = serving.serve(
        cassette, settings, listening, redactor, faults.resolve(listening)
    )
    if misses:
        logs.error(f"{misses} {'miss' if misses == 1 else 'misses'} in {cassette}", misses=misses)
    if ending.reason == CRASH_REASON:
        _exit_as(ending)
    if misses:
        raise typer.Exit(EXIT_CHECK_FAILED)
    if listen.port is None:
        if ending.how == "exit" and ending.is_failure:
            logs.info(f"as recorded in {cassette}, {ending.describe()}")
        _exit_as(ending)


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

    logs.configure(secrecy.log_format, str)
    live = server.resolve(words_after_dashes(context))
    redactor = secrecy.apply(live.environment)
    listening = listen.resolve()
    _exit_as(relaying.proxy(live, listening, redactor, faults.resolve(listening)))


def _exit_as(ending: Ending) -> None:
    """End as the server did."""
    if ending.how in ("failed", "cut"):
        raise ServerUnavailableError(ending.describe())
    code = ending.code or 0
    if -code in signal.valid_signals():
        if -code != getattr(signal, "SIGKILL", None):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    raise typer.Exit(abs(code))
