"""`ui` and `demo`."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from mcp_replay.cli.options.common import (
    ProtocolVersion,
    SecrecyOptions,
    check_version,
    port_option,
)
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.options.ui import NoOpen, subject_of
from mcp_replay.cli.signatures import refusing
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.group import PipelineGroup
from mcp_replay.pipeline.options import Answers, Faults
from mcp_replay.protocol.names import LIST_ITEMS
from mcp_replay.replay.config import ReplayConfig, needs_adapted_probe
from mcp_replay.ui.explorer import ExplorerSettings
from mcp_replay.ui.subject import PageSubject
from mcp_replay.ui.workbench import Workbench
from mcp_replay.utils.options import Option, refuse_given
from mcp_replay.utils.units import seconds_of


class PageOptions(Struct):
    port: Annotated[
        int, port_option("The page's port. Default: $PORT, or a free one.", variable="PORT")
    ] = 0
    no_open: NoOpen = False


@refusing("strict", because="you make the calls, in any order")
@refusing("allow_inexact", because="it always shows an inexact answer, with a warning")
def ui(
    page: PageOptions,
    server: ServerOptions,
    replay: ReplayConfig,
    secrecy: SecrecyOptions,
    folder: FolderOptions,
    words: ServerCommand,
    cassette: Annotated[
        str | None, Option("Explore this cassette or folder, offline.", "FILE")
    ] = None,
    faults: Faults = (),
    answers: Answers = (),
    protocol_version: ProtocolVersion = None,
    timeout: Annotated[str, Option("How long each call may take.", "TIME")] = "2m",
) -> None:
    """Explore a server in the browser, watch the traffic, and switch faults on.

    Example: mcp-replay ui -- python server.py
    """
    several = folder.resolve(cassette, server, words)
    live = None if several else server.resolve_if_named(words)
    may_have_both = several or (cassette and replay.on_miss == "live")
    if (cassette and live and not may_have_both) or not (cassette or live or several or answers):
        raise UsageError(
            "name a server (-- CMD ARGS..., --cmd, --url or --config), "
            "or give --cassette FILE. To look around, run 'mcp-replay demo'"
        )
    if cassette is None and (live or several):
        refuse_given(replay, "--cassette")
    check_version(protocol_version)
    seconds = seconds_of(timeout, "--timeout")
    common = PipelineConfig(
        cassette=cassette,
        server=live,
        replay=replay,
        redaction=secrecy.redaction,
        faults=faults,
        answers=answers,
        redacts_server_log=True,
        only_warns=True,
    )
    configs = several.configs(common, "none") if several else [common]
    subjects = [subject_of(each, server) for each in configs]
    workbench = Workbench(
        page.port, lambda url: print(url, flush=True), opens_browser=not page.no_open
    )
    explored = [
        _explored(workbench, *pair, seconds, protocol_version)
        for pair in zip(configs, subjects, strict=True)
    ]
    group = PipelineGroup(*explored)
    group.serve(workbench.hooks(group, subjects))


def _explored(
    workbench: Workbench,
    config: PipelineConfig,
    subject: PageSubject,
    seconds: float,
    version: str | None,
) -> PipelineConfig:
    """The config of a pipeline whose client is the page."""
    live = None if config.cassette else config.server
    may_probe = live is None or live.transport != "sse"
    exploring = ExplorerSettings(seconds, version, may_probe, subject.methods or LIST_ITEMS)
    listener, person = workbench.explore(config.name, subject, exploring)
    if live and live.sign_in:
        sign_in = replace(live.sign_in, is_allowed=True, person=person)
        config = replace(config, server=replace(live, sign_in=sign_in))
    if not live and needs_adapted_probe(version, subject.methods):
        config = replace(config, replay=replace(config.replay, adapt_era=True))
    return replace(config, listener=listener)


def demo(page: PageOptions) -> None:
    """Open the workbench on the bundled cassette."""
    ui(
        page,
        server=ServerOptions(),
        replay=ReplayConfig(speed=1),
        secrecy=SecrecyOptions(),
        folder=FolderOptions(),
        words=[],
        cassette="demo",
    )
