"""`check`: compares a cassette with its live server."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Annotated

from msgspec.structs import replace

from mcp_replay.cli.options.common import CassetteOrFolder, SecrecyOptions
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.output import Format, JunitFile, MarkdownFile, publish
from mcp_replay.cli.signatures import Exit
from mcp_replay.drift.cassette_check import conclude, paired, prepare_checks
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_SERVER_UNAVAILABLE
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import USUAL_SIZE, MaxMessageSize
from mcp_replay.replay.config import ReadOnly, ReplayConfig, Vars
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import ReportFiles
from mcp_replay.utils.units import seconds_of


def check(
    cassette: CassetteOrFolder,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    words: ServerCommand,
    vars: Vars = MappingProxyType({}),
    allow_writes: Annotated[bool, Option("Also call tools that are not marked read-only.")] = False,
    read_only: ReadOnly = (),
    tool: Annotated[
        Sequence[str], Option("Check only these tools, and the list of tools.", "GLOB")
    ] = (),
    shape: Annotated[bool, Option("Compare only keys, types and breaking changes.")] = False,
    update: Annotated[bool, Option("Put the live answers that differ into the cassette.")] = False,
    ignore_result: IgnoreResult = (),
    timeout: Annotated[str, Option("How long each request may take.", "TIME")] = "30s",
    output: Format = "text",
    report_junit: JunitFile = None,
    report_markdown: MarkdownFile = None,
    max_message_size: MaxMessageSize = USUAL_SIZE,
) -> None:
    """Send a cassette's requests to the live server, and report the answers that have drifted.

    With a folder, each cassette is sent to the server of its name in --config.

    Example: mcp-replay check session.jsonl -- python server.py
    """
    common = PipelineConfig(
        listener=ListenerConfig(limit=parse_limit(max_message_size)),
        cassette=cassette,
        replay=ReplayConfig(vars=vars, read_only=read_only),
        recording=RecordConfig(ignore_result=ignore_result),
        redaction=secrecy.redaction,
        redacts_server_log=True,
    )
    seconds = seconds_of(timeout, "--timeout")
    folder = FolderOptions().resolve(cassette, server, words)
    configs = paired(folder, common) if folder else [replace(common, server=server.resolve(words))]
    checks = prepare_checks(configs, tool, updates=update)
    files = ReportFiles(junit=report_junit, markdown=report_markdown)
    files.check()
    for each in checks:
        each.pipeline.check_server()
    for each in checks:
        each.run(allows_writes=allow_writes, seconds=seconds, tools=tool, by_shape=shape)
    report = conclude(checks, Path(cassette).stem, ignore_result)
    publish(report, files, as_json=output == "json")
    if not report.passes:
        raise Exit(EXIT_SERVER_UNAVAILABLE if report.has_unanswered else EXIT_CHECK_FAILED)
