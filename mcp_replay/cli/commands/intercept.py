"""`intercept record`, `serve` and `proxy`."""

import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from mcp_replay.cli.options.common import (
    CassetteName,
    FaultOptions,
    Overwrite,
    SecrecyOptions,
    port_option,
)
from mcp_replay.cli.options.run import ClientCommand, check_client
from mcp_replay.cli.signatures import Argument
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import USUAL_SIZE, MaxMessageSize
from mcp_replay.replay.config import MatchConfig, ReplayConfig
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.transports.live.server import Server, http_server
from mcp_replay.utils.addresses import bare
from mcp_replay.utils.bundled import is_bundled
from mcp_replay.utils.options import Option
from mcp_replay.utils.terminal import shell_line


class InterceptOptions(Struct):
    url: Annotated[str, Option("The URL that the client connects to.", "URL")]
    client: ClientCommand
    port: Annotated[int, port_option("The proxy's port. Default: a free one.")] = 0
    transport: Annotated[
        Literal["http", "sse"] | None, Option("The server's transport. Default: inferred.")
    ] = None
    max_message_size: MaxMessageSize = USUAL_SIZE

    def __post_init__(self) -> None:
        if find_spec("mitmproxy") is None:
            raise UsageError(
                "intercept needs Python 3.12 or later, and an extra: "
                "in a clone, pip install '.[intercept]'"
            )

    @property
    def server(self) -> Server:
        """The server without a query or a sign-in, since the client sends its own."""
        named = http_server(self.url)
        return replace(
            named, url=bare(named.url), transport=self.transport or named.transport, sign_in=None
        )

    def run(self, config: PipelineConfig) -> NoReturn:
        from mcp_replay.intercept.interception import Interception
        from mcp_replay.pipeline.group import Hooks, PipelineGroup
        from mcp_replay.runs.interruption import Interruption

        client = self.client
        if client:
            check_client(client)
        listener = ListenerConfig(0, limit=parse_limit(self.max_message_size))
        group = PipelineGroup(replace(config, listener=listener))
        is_offline = config.cassette is not None
        interruption = Interruption()

        def start(urls: Sequence[str], stop: Callable[[], None]) -> None:
            interception.start(urls, stop)
            if client and config.recording.overwrite:  # Otherwise a signal is the way to end.
                interruption.watch()

        def has_client_failed() -> bool:
            return interception.has_client_failed() or bool(interruption.number)

        with Interception(self.server, self.port, client, is_offline=is_offline) as interception:
            ending = group.serve(Hooks(start, has_client_failed=has_client_failed))
        if has_client_failed():
            sys.exit(interception.status or 128 + interruption.number)
        if client and (
            not interception.was_used or (group.faults and group.faults.counters.overdue())
        ):
            sys.exit(EXIT_CHECK_FAILED)  # The log has said why nothing was tested.
        group.exit(ending)


def record(
    cassette: Annotated[Path, Argument("CASSETTE", "The file to record into.")],
    options: InterceptOptions,
    secrecy: SecrecyOptions,
    matching: MatchConfig,
    recording: RecordConfig,
    overwrite: Overwrite = False,
) -> None:
    """Record what a client and its server say. The client's command may follow, after --.

    Example: mcp-replay intercept record s.jsonl --url https://example.com/mcp -- python client.py
    """
    config = PipelineConfig(
        server=options.server,
        replay=matching.for_replay(),
        recording=replace(recording, path=cassette, overwrite=overwrite, oauth=True),
        redaction=secrecy.redaction,
    )
    options.run(config)


def serve(
    cassette: CassetteName,
    options: InterceptOptions,
    secrecy: SecrecyOptions,
    faults: FaultOptions,
    replay: ReplayConfig,
) -> None:
    """Answer a client from a cassette, at its server's real URL and with no network."""
    if replay.on_miss == "live":
        raise UsageError("intercept serve is offline, so it takes no --on-miss live")
    url = options.server.url
    command = shell_line(["mcp-replay", "intercept", "record", cassette, "--url", url])
    remedy = None if is_bundled(cassette) else f"to add it, record again: {command}"
    config = PipelineConfig(
        cassette=cassette, replay=replay, redaction=secrecy.redaction, remedy=remedy
    )
    options.run(faults.apply(config))


def proxy(options: InterceptOptions, secrecy: SecrecyOptions, faults: FaultOptions) -> None:
    """Relay to the real server without recording, to inject faults."""
    config = PipelineConfig(server=options.server, redaction=secrecy.redaction)
    options.run(faults.apply(config))


intercept = {"record": record, "serve": serve, "proxy": proxy}
