"""`record`, `serve` and `proxy`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace
from typer import Argument, Option

from mcp_replay.cli.options.common import (
    CassetteName,
    ListenOptions,
    Overwrite,
    SecrecyOptions,
    Strict,
    words_after_dashes,
)
from mcp_replay.cli.options.faults import FaultOptions
from mcp_replay.cli.options.replay import IgnoreResult, MatchOptions, Mode, ReplayOptions
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.options.sign_in import GateOptions, SignInOptions
from mcp_replay.cli.options.ui import WatchOptions, cassette_subject, live_subject
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.exiting import exit_after_replay, exit_as
from mcp_replay.pipeline.record_modes import mode_of_environment, parse_mode, settle
from mcp_replay.replay.settings import check_speed
from mcp_replay.utils import logs


def record(
    context: typer.Context,
    cassette: Annotated[Path, Argument(metavar="CASSETTE", help="The file to record into.")],
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    matching: MatchOptions,
    watch: WatchOptions,
    ignore_result: IgnoreResult = None,
    overwrite: Overwrite = False,
    faults: Annotated[list[str] | None, Option(hidden=True)] = None,
) -> None:
    """Relay between a client and a live server, and record what they say.

    Example: mcp-replay record session.jsonl -- python server.py
    """
    from mcp_replay.pipeline import relaying
    from mcp_replay.pipeline.take_plan import TakePlan

    logs.configure(secrecy.log_format, str)
    if faults:
        raise UsageError(
            "record takes no --faults, since the client's retries would end up in the cassette. "
            "Record first and use them with serve, or use proxy"
        )
    live = listen.guarded(server.resolve(words_after_dashes(context)), signs_in=server.signs_in)
    redactor = secrecy.apply(live).hiding(matching.variables)
    settings = matching.settings(secrecy, ignore_result)
    plan = TakePlan(cassette.expanduser(), live, settings, redactor, overwrite)
    listening, subject = listen.resolve(), partial(live_subject, live, server, redactor)
    exit_as(
        relaying.record(
            plan, listening, watch.front(None, listening, redactor, subject, is_recording=True)
        )
    )


def serve(
    context: typer.Context,
    cassette: CassetteName,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    replay: ReplayOptions,
    server: ServerOptions,
    gating: GateOptions,
    watch: WatchOptions,
    record_mode: Mode = None,
    ignore_result: IgnoreResult = None,
    strict: Strict = False,
) -> None:
    """Answer clients from a cassette. A live server is reached only under --record-mode.

    Example: mcp-replay serve session.jsonl --port 8000
    """
    from mcp_replay.pipeline import serving
    from mcp_replay.replay.player import ReplaySettings

    logs.configure(secrecy.log_format, str)
    if gate := gating.resolve(server.sign_in, listen.port):
        server.sign_in = SignInOptions()
    live = server.resolve_if_named(words_after_dashes(context))
    if live and gate:
        raise UsageError("--require-auth is for a cassette, and takes no live server")
    live = live and listen.guarded(live, signs_in=server.signs_in)
    redactor = secrecy.apply(live)
    check_speed(replay.speed)
    saved, listening = replay.settings(secrecy, ignore_result), replace(listen.resolve(), gate=gate)
    asked, usual = parse_mode(record_mode, "--record-mode"), mode_of_environment()
    action = settle(
        cassette, asked, usual or "none", has_server=bool(live), has_faults=bool(faults.faults)
    )
    if live and not (asked or usual):
        logs.warning("the live server is not used: give --record-mode to record from it")
    if ignore_result and not live:
        raise UsageError("--ignore-result is saved with a recording, and needs a live server")
    if strict and action == "extend":
        raise UsageError("--strict allows no new episodes: give one or the other")
    is_recording, plan = action != "replay", None
    subject = (
        partial(live_subject, live, server, redactor)
        if live and is_recording
        else partial(cassette_subject, cassette, replay.words())
    )
    front = watch.front(
        faults.resolve(listening), listening, redactor, subject, is_recording=is_recording
    )
    if live and action != "replay":
        from mcp_replay.pipeline import relaying
        from mcp_replay.pipeline.take_plan import TakePlan

        path, hiding = Path(cassette).expanduser(), redactor.hiding(replay.variables)
        plan = TakePlan(path, live, saved, hiding, overwrite=action != "extend")
        if action != "extend":
            logs.info(f"recording {cassette}")
            exit_as(relaying.record(plan, listening, front))
    settings = ReplaySettings(
        saved.ignore, replay.variables, strict, replay.adapt_era, replay.speed
    )
    ending, misses = serving.serve(cassette, settings, listening, redactor, front, plan)
    exit_after_replay(ending, misses, cassette, on_stdio=listen.port is None)


def proxy(
    context: typer.Context,
    server: ServerOptions,
    listen: ListenOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    watch: WatchOptions,
    share_session: Annotated[
        bool, Option("--share-session", help="Give all clients of --port one stdio server process.")
    ] = False,
) -> None:
    """Relay between a client and a live server, on any two transports, without recording.

    Example: mcp-replay proxy --port 8000 -- python server.py
    """
    from mcp_replay.pipeline import relaying

    logs.configure(secrecy.log_format, str)
    live = listen.guarded(server.resolve(words_after_dashes(context)), signs_in=server.signs_in)
    if share_session and (live.transport != "stdio" or listen.port is None):
        raise UsageError("--share-session needs --port, and a server that is a command")
    redactor = secrecy.apply(live)
    listening, subject = listen.resolve(), partial(live_subject, live, server, redactor)
    front = watch.front(faults.resolve(listening), listening, redactor, subject, is_recording=False)
    exit_as(relaying.proxy(live, listening, redactor, front, shares_session=share_session))
