"""`run`: serves a cassette for the life of one command."""

import signal
import sys
from typing import TYPE_CHECKING

import typer

from mcp_replay import system
from mcp_replay.cli.options.common import CassetteName, SecrecyOptions
from mcp_replay.cli.options.faults import Faults
from mcp_replay.cli.options.hosting import HostingOptions, client_words
from mcp_replay.cli.options.replay import IgnoreResult, Mode, ReplayOptions
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import EXIT_CHECK_FAILED
from mcp_replay.pipeline.record_modes import mode_for_tests, parse_mode
from mcp_replay.utils import logs
from mcp_replay.utils.launching import as_shell_reports, start_client

if TYPE_CHECKING:
    from mcp_replay.hosting.hosted_server import HostedServer


def run(
    context: typer.Context,
    cassette: CassetteName,
    hosting: HostingOptions,
    replay: ReplayOptions,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    record_mode: Mode = None,
    ignore_result: IgnoreResult = None,
    faults: Faults = None,
) -> None:
    """Serve a cassette while a client runs. The client's command goes after --.

    It finds its server through {command}, {url} or {config} in its arguments, or through
    MCP_REPLAY_COMMAND, MCP_REPLAY_URL and MCP_REPLAY_CONFIG. Name a live server with --cmd, --url
    or --config, and a cassette that is not there is recorded, unless CI is set.

    Example: mcp-replay run session.jsonl --cmd ./server -- python client.py {command}
    """
    from mcp_replay.hosting.hosted_cassette import HostedCassette, action_for

    client = client_words(context)
    order = hosting.order(cassette, client, replay, server, secrecy, ignore_result)
    order.faults = tuple(faults or ())
    asked = parse_mode(record_mode, "--record-mode")
    hosted = HostedCassette(order, action_for(order, asked, mode_for_tests()), "--record-mode")
    try:
        status = _run_client(client, hosted.server)
    finally:
        pending = hosted.stop()
    if not any(each.event == "sent" for each in hosted.entries()):
        logs.warning("the client sent the server nothing. Give it {command}, {url} or {config}")
    if pending is not None and (status or hosted.misses):
        pending.set_aside(f"the client exited with status {status}" if status else "of a miss")
    elif pending is not None:
        hosted.keep(pending)
    sys.exit(status or (EXIT_CHECK_FAILED if hosted.misses else 0))


def _run_client(client: list[str], hosting: "HostedServer") -> int:
    """It keeps our terminal, so Ctrl-C reaches it without our help."""
    process = start_client(hosting.fill(client), env=hosting.environment())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in system.STOP_SIGNALS:
        signal.signal(
            number, lambda number, _: system.ask_to_stop(lambda: process.send_signal(number))
        )
    return as_shell_reports(process.wait())
