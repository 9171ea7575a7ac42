"""`ui` and `demo`."""

from dataclasses import dataclass, replace
from typing import Annotated

import typer
from typer import Option

from mcp_replay.cli.options.common import (
    ProtocolVersion,
    SecrecyOptions,
    check_version,
    refuse_words,
    seconds_of,
    words_after_dashes,
)
from mcp_replay.cli.options.faults import FaultOptions, Faults
from mcp_replay.cli.options.replay import ReplayOptions
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.options.ui import NoOpen, cassette_subject, live_subject
from mcp_replay.errors import UsageError
from mcp_replay.protocol.names import LIST_ITEMS
from mcp_replay.replay.settings import check_speed, needs_adapted_probe
from mcp_replay.utils import logs


@dataclass
class PageOptions:
    port: Annotated[
        int,
        Option(
            min=0,
            max=65535,
            metavar="N",
            envvar="PORT",
            show_default=False,
            help="Default: a free one.",
        ),
    ] = 0
    no_open: NoOpen = False


def ui(
    context: typer.Context,
    page: PageOptions,
    server: ServerOptions,
    replay: ReplayOptions,
    secrecy: SecrecyOptions,
    cassette: Annotated[
        str | None, Option("--cassette", metavar="FILE", help="Explore this cassette, offline.")
    ] = None,
    faults: Faults = None,
    protocol_version: ProtocolVersion = None,
    timeout: Annotated[str, Option(metavar="TIME", help="How long each call may take.")] = "2m",
) -> None:
    """Explore a server in the browser, watch the traffic, and switch faults on.

    Example: mcp-replay ui -- python server.py
    """
    from mcp_replay.pipeline import relaying, serving
    from mcp_replay.replay.player import ReplaySettings
    from mcp_replay.ui.explorer import Exploring
    from mcp_replay.ui.workbench import Workbench

    logs.configure(secrecy.log_format, str)
    live = server.resolve_if_named(words_after_dashes(context))
    if (live is None) == (cassette is None):
        raise UsageError(
            "name a server (-- CMD ARGS..., --cmd, --url or --config), "
            "or give --cassette FILE. To look around, run 'mcp-replay demo'"
        )
    if live and replay.words():
        raise UsageError("--ignore, --var, --speed and --adapt-era need --cassette")
    check_speed(replay.speed)
    check_version(protocol_version)
    redactor = secrecy.apply(live)
    seconds = seconds_of(timeout, "--timeout")
    subject = (
        live_subject(live, server, redactor)
        if live
        else cassette_subject(cassette or "", replay.words())
    )
    workbench = Workbench(
        subject,
        redactor,
        page.port,
        lambda url: print(url, flush=True),
        opens_browser=not page.no_open,
    )
    may_probe = live is None or live.transport != "sse"
    listening = workbench.own_listening(
        Exploring(seconds, protocol_version, may_probe, subject.methods or LIST_ITEMS)
    )
    front = workbench.front(FaultOptions(faults).resolve(listening), listening, takes_faults=True)
    if live is not None:
        sign_in = live.sign_in and replace(live.sign_in, is_allowed=True, person=workbench.person)
        relaying.proxy(
            replace(live, sign_in=sign_in, on_stderr=logs.relay(redactor.line)),
            listening,
            redactor,
            front,
        )
        return
    adapts = replay.adapt_era or needs_adapted_probe(protocol_version, subject.methods)
    settings = ReplaySettings(
        replay.settings(secrecy, None).ignore, replay.variables, False, adapts, replay.speed
    )
    serving.serve(cassette or "", settings, listening, redactor, front)


def demo(context: typer.Context, page: PageOptions) -> None:
    """Open the workbench on the bundled cassette."""
    refuse_words(context, "no arguments")
    ui(context, page, ServerOptions(), ReplayOptions(speed=1), SecrecyOptions(), "demo")
