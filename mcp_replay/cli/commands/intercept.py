"""`intercept record`, `serve` and `proxy`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import typer
from typer import Argument, Option

from mcp_replay.cli.options.common import CassetteName, Overwrite, SecrecyOptions, Strict
from mcp_replay.cli.options.faults import FaultOptions
from mcp_replay.cli.options.groups import add_command
from mcp_replay.cli.options.hosting import client_words
from mcp_replay.cli.options.replay import IgnoreResult, MatchOptions, ReplayOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.exiting import exit_after_replay, exit_as
from mcp_replay.pipeline.front import Front
from mcp_replay.protocol.exchange import Ending
from mcp_replay.replay.settings import check_speed
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.transports.live.server import Server, http_server
from mcp_replay.utils.addresses import bare
from mcp_replay.utils.bundled import is_bundled
from mcp_replay.utils.terminal import shell_line

intercept = typer.Typer(
    no_args_is_help=True,
    help="Record, serve or proxy as an HTTPS proxy, for a client that keeps its real URL.",
)

T = TypeVar("T")


@dataclass
class InterceptOptions:
    url: Annotated[str, Option("--url", metavar="URL", help="The server, as the client names it.")]
    port: Annotated[
        int,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help="The proxy's port. Default: a free one.",
            show_default=False,
        ),
    ] = 0
    transport: Annotated[
        Literal["http", "sse"] | None, Option(help="The server's transport. Default: inferred.")
    ] = None

    def __post_init__(self) -> None:
        if find_spec("mitmproxy") is None:
            raise UsageError(
                "intercept needs Python 3.12 or later, and an extra: "
                "in a clone, pip install '.[intercept]'"
            )

    @property
    def server(self) -> Server:
        """The client adds its own query, and its own token."""
        named = http_server(self.url)
        return replace(
            named, url=bare(named.url), transport=self.transport or named.transport, sign_in=None
        )

    def run(
        self,
        context: typer.Context,
        pipeline: Callable[[ListenerConfig, Callable[[], bool]], T],
        *,
        is_offline: bool = False,
    ) -> T:
        from mcp_replay.intercept.interception import Interception

        if context.args:
            raise UsageError("too many arguments. The client's command goes last, after --")
        client = client_words(context) if context.obj["words"] else []
        with Interception(self.server, self.port, client, is_offline=is_offline) as interception:
            outcome = pipeline(
                ListenerConfig(0, on_listening=interception.start), interception.has_client_failed
            )
        if interception.status:
            sys.exit(interception.status)
        return outcome


def record(
    context: typer.Context,
    cassette: Annotated[Path, Argument(metavar="CASSETTE", help="The file to record into.")],
    options: InterceptOptions,
    secrecy: SecrecyOptions,
    matching: MatchOptions,
    ignore_result: IgnoreResult = None,
    overwrite: Overwrite = False,
) -> None:
    """Record what a client and its server say. The client's command may follow, after --.

    Example: mcp-replay intercept record s.jsonl --url https://example.com/mcp -- python client.py
    """
    from mcp_replay.pipeline import relaying
    from mcp_replay.pipeline.take_plan import TakePlan

    redactor = secrecy.apply().hiding(matching.variables)
    settings = msgspec.structs.replace(matching.settings(secrecy, ignore_result), oauth=True)
    plan = TakePlan(cassette.expanduser(), options.server, settings, redactor, overwrite)
    exit_as(
        options.run(
            context, lambda listening, failed: relaying.record(plan, listening, Front(), failed)
        )
    )


def serve(
    context: typer.Context,
    cassette: CassetteName,
    options: InterceptOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    replay: ReplayOptions,
    strict: Strict = False,
) -> None:
    """Answer a client from a cassette, at its server's real URL and with no network."""
    from mcp_replay.pipeline import serving
    from mcp_replay.replay.player import ReplaySettings

    redactor = secrecy.apply()
    check_speed(replay.speed)
    ignored = replay.settings(secrecy, None).ignore
    command = shell_line(
        ["mcp-replay", "intercept", "record", cassette, "--url", options.server.url]
    )
    remedy = None if is_bundled(cassette) else f"to add it, record again: {command}"
    settings = ReplaySettings(
        ignored, replay.variables, strict, replay.adapt_era, replay.speed, remedy=remedy
    )

    def pipeline(listening: ListenerConfig, _: object) -> tuple[Ending, int]:
        return serving.serve(
            cassette, settings, listening, redactor, Front(faults.resolve(listening))
        )

    ending, misses = options.run(context, pipeline, is_offline=True)
    exit_after_replay(ending, misses, cassette, on_stdio=False)


def proxy(
    context: typer.Context, options: InterceptOptions, secrecy: SecrecyOptions, faults: FaultOptions
) -> None:
    """Relay to the real server without recording, to inject faults."""
    from mcp_replay.pipeline import relaying

    redactor = secrecy.apply()

    def pipeline(listening: ListenerConfig, _: object) -> Ending:
        return relaying.proxy(options.server, listening, redactor, Front(faults.resolve(listening)))

    exit_as(options.run(context, pipeline))


add_command(intercept, "record", record)
add_command(intercept, "serve", serve)
add_command(intercept, "proxy", proxy)
