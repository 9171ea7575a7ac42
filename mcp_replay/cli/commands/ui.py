"""`ui` and `demo`."""

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from mcp_replay.cli.options.common import (
    Faults,
    ProtocolVersion,
    SecrecyOptions,
    check_version,
    port_option,
    refuse_replay_options,
    refuse_words,
    seconds_of,
    words_after_dashes,
)
from mcp_replay.cli.options.groups import leave_out_of_help
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.options.ui import NoOpen, subject_of
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.names import LIST_ITEMS
from mcp_replay.replay.config import ReplayConfig, needs_adapted_probe
from mcp_replay.ui.explorer import ExplorerSettings
from mcp_replay.ui.workbench import Workbench
from mcp_replay.utils.flags import Flag


@dataclass
class PageOptions:
    port: Annotated[int, port_option("The page's port. Default: a free one.", envvar="PORT")] = 0
    no_open: NoOpen = False


def ui(
    context: typer.Context,
    page: PageOptions,
    server: ServerOptions,
    replay: ReplayConfig,
    secrecy: SecrecyOptions,
    cassette: Annotated[str | None, Flag("Explore this cassette, offline.", "FILE")] = None,
    faults: Faults = (),
    protocol_version: ProtocolVersion = None,
    timeout: Annotated[str, Flag("How long each call may take.", "TIME")] = "2m",
) -> None:
    """Explore a server in the browser, watch the traffic, and switch faults on.

    Example: mcp-replay ui -- python server.py
    """
    live = server.resolve_if_named(words_after_dashes(context))
    if (live is None) == (cassette is None):
        raise UsageError(
            "name a server (-- CMD ARGS..., --cmd, --url or --config), "
            "or give --cassette FILE. To look around, run 'mcp-replay demo'"
        )
    if live:
        refuse_replay_options(replay, "--cassette")
    if replay.strict:
        raise UsageError("ui takes no --strict: you make the calls, in any order")
    check_version(protocol_version)
    seconds = seconds_of(timeout, "--timeout")
    config = PipelineConfig(
        cassette=cassette,
        server=live,
        replay=replay,
        redaction=secrecy.redaction,
        faults=faults,
        redacts_server_log=True,
    )
    subject = subject_of(config, server)
    workbench = Workbench(
        page.port, lambda url: print(url, flush=True), opens_browser=not page.no_open
    )
    may_probe = live is None or live.transport != "sse"
    exploring = ExplorerSettings(
        seconds, protocol_version, may_probe, subject.methods or LIST_ITEMS
    )
    if live and live.sign_in:
        sign_in = replace(live.sign_in, is_allowed=True, person=workbench.person)
        live = replace(live, sign_in=sign_in)
    if not live and needs_adapted_probe(protocol_version, subject.methods):
        replay = replace(replay, adapt_era=True)
    listener = workbench.own_listener(exploring)
    pipeline = Pipeline(replace(config, listener=listener, server=live, replay=replay))
    pipeline.serve(workbench.hooks(pipeline, subject))


leave_out_of_help(ui, "strict")


def demo(context: typer.Context, page: PageOptions) -> None:
    """Open the workbench on the bundled cassette."""
    refuse_words(context, "no arguments")
    ui(context, page, ServerOptions(), ReplayConfig(speed=1), SecrecyOptions(), "demo")
