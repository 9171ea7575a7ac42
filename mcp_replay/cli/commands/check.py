"""`check`: compares a cassette with its live server."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Annotated

from msgspec.structs import replace

from mcp_replay.cassette.folder import is_folder
from mcp_replay.cassette.tree import cassettes_named, is_one_folder
from mcp_replay.cli.options.common import Cassettes, SecrecyOptions
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.output import Format, JunitFile, MarkdownFile, publish
from mcp_replay.cli.signatures import Exit
from mcp_replay.drift import pairing
from mcp_replay.drift.cassette_check import conclude, prepare_checks
from mcp_replay.drift.judging import Scope
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_SERVER_UNAVAILABLE, UsageError
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import USUAL_SIZE, MaxMessageSize
from mcp_replay.replay.config import ReadOnly, ReplayConfig, Vars
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import ReportFiles
from mcp_replay.utils.units import seconds_of


def check(
    server: ServerOptions,
    secrecy: SecrecyOptions,
    words: ServerCommand,
    given: Cassettes = (),
    vars: Vars = MappingProxyType({}),
    allow_writes: Annotated[bool, Option("Also call tools that are not marked read-only.")] = False,
    read_only: ReadOnly = (),
    tool: Annotated[
        Sequence[str], Option("Check only these tools, and the list of tools.", "GLOB")
    ] = (),
    shape: Annotated[bool, Option("Compare only keys, types and breaking changes.")] = False,
    breaking: Annotated[bool, Option("Fail only on changes that may break a client.")] = False,
    update: Annotated[bool, Option("Put the live answers that differ into the cassette.")] = False,
    ignore_result: IgnoreResult = (),
    timeout: Annotated[str, Option("How long each request may take.", "TIME")] = "30s",
    output: Format = "text",
    report_junit: JunitFile = None,
    report_markdown: MarkdownFile = None,
    max_message_size: MaxMessageSize = USUAL_SIZE,
) -> None:
    """Send a cassette's requests to the live server, and report the answers that have drifted.

    With several cassettes and --config, each is sent to the server that it was recorded from.

    Example: mcp-replay check session.jsonl -- python server.py
    """
    if not given:
        raise UsageError("name the cassettes to check")
    if breaking and (shape or update):
        raise UsageError(f"give either --breaking or {'--shape' if shape else '--update'}")
    scope: Scope = "breaking" if breaking else "shape" if shape else "values"
    common = PipelineConfig(
        listener=ListenerConfig(limit=parse_limit(max_message_size)),
        replay=ReplayConfig(vars=vars, read_only=read_only),
        recording=RecordConfig(ignore_result=ignore_result),
        redaction=secrecy.redaction,
        redacts_server_log=True,
    )
    seconds = seconds_of(timeout, "--timeout")
    checks = prepare_checks(_configs(given, server, words, common), tool, updates=update)
    files = ReportFiles(junit=report_junit, markdown=report_markdown)
    files.check()
    for each in checks:
        each.pipeline.check_server()
    for each in checks:
        each.run(allows_writes=allow_writes, seconds=seconds, tools=tool, scope=scope)
    report = conclude(checks, Path(given[0]).stem, ignore_result)
    publish(report, files, as_json=output == "json")
    if not report.passes:
        raise Exit(EXIT_SERVER_UNAVAILABLE if report.has_unanswered else EXIT_CHECK_FAILED)


def _configs(
    given: Sequence[str], server: ServerOptions, words: list[str], common: PipelineConfig
) -> list[PipelineConfig]:
    if len(given) == 1 and not is_folder(given[0]):
        return [replace(common, cassette=given[0], server=server.resolve(words))]
    if not (server.is_named or words):
        raise UsageError(
            "name the live servers with --config FILE, or one with --url URL. "
            "A server's command goes last, after --"
        )
    names = cassettes_named(given)
    if server.config is None:
        return pairing.with_server(names, given, replace(common, server=server.resolve(words)))
    servers = FolderOptions().resolve(f"{given[0]}/", server, words)
    assert servers is not None
    if is_one_folder(given, names) and pairing.are_named_by_server(names, servers):
        return pairing.with_folder(servers, common)
    return pairing.with_entries(names, servers, common)
