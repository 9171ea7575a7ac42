"""`check`: compares a cassette with its live server."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import MappingProxyType
from typing import Annotated

from mcp_replay.cassette.folder import cassettes_in
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cli.check_report import report
from mcp_replay.cli.options.common import CassetteOrFolder, SecrecyOptions, Timeout
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.output import Format, JunitFile, MarkdownFile
from mcp_replay.drift import updating
from mcp_replay.drift.cassette_check import CassetteCheck, warn_of_unused
from mcp_replay.drift.comparison import why_unjudged
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.pipeline.options import USUAL_SIZE, MaxMessageSize
from mcp_replay.pipeline.run_config import FolderConfig
from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.replay.config import ReadOnly, ReplayConfig, Vars
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable
from mcp_replay.utils.options import Option
from mcp_replay.utils.spelling import suggestion
from mcp_replay.utils.units import seconds_of


def check(
    cassette: CassetteOrFolder,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    words: ServerCommand,
    variables: Vars = MappingProxyType({}),
    allow_writes: Annotated[bool, Option("Also call tools that are not marked read-only.")] = False,
    read_only: ReadOnly = (),
    tool: Annotated[
        Sequence[str], Option("Check only these tools, and the list of tools.", "GLOB")
    ] = (),
    shape: Annotated[bool, Option("Compare keys and types only.")] = False,
    update: Annotated[bool, Option("Put the live answers that differ into the cassette.")] = False,
    ignore_result: IgnoreResult = (),
    timeout: Timeout = "30s",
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
        replay=ReplayConfig(vars=variables, read_only=read_only),
        recording=RecordConfig(ignore_result=ignore_result),
        redaction=secrecy.redaction,
        redacts_server_log=True,
    )
    seconds = seconds_of(timeout, "--timeout")
    folder = FolderOptions().resolve(cassette, server, words)
    configs = _paired(folder, common) if folder else [replace(common, server=server.resolve(words))]
    checks = [CassetteCheck(each, updates=update) for each in configs]
    share_secrets([each.pipeline.redactor.placeholders for each in checks])
    if tool:
        _check_globs(tool, [each.cassette for each in checks])
    for path in filter(None, (report_junit, report_markdown)):
        check_writable(path)
    for each in checks:
        each.pipeline.check_server()
    found = [each.run(allow_writes, seconds, tool, shape) for each in checks]
    warn_of_unused(checks, ignore_result)
    results, problems = [], []
    for each, findings in zip(checks, found, strict=True):
        if update and (refusal := updating.update(each.cassette.path, findings)):
            problems.append(refusal)
        chosen = [finding for finding in findings if finding.is_chosen]
        if why := why_unjudged(chosen):
            problems.append(f"{each.config.cassette}: {why}")
        results += [(each.config, finding) for finding in chosen]
    report(results, problems, Path(cassette).stem, output, report_junit, report_markdown)


def _paired(folder: FolderConfig, common: PipelineConfig) -> list[PipelineConfig]:
    """The servers that have a cassette. One that was never called is not needed."""
    if folder.listed is None:
        raise UsageError("with a folder, name the live servers with --config FILE")
    found = cassettes_in(path := Path(folder.path or ""))
    cassettes = folder.cassettes(folder.listed, folder.listed.choose(folder.chosen, ()))
    strays = [name for name, each in found.items() if each not in cassettes.values()]
    for name in [] if folder.chosen else [e for e in strays if e in folder.listed.names]:
        logs.warning(f"server '{name}' is disabled or cannot be used, so it is not checked")
        strays.remove(name)
    if strays and not folder.chosen:
        raise UsageError(
            f"{found[strays[0]]}: --config has no usable server '{strays[0]}'. Delete the "
            "cassette, or choose the servers to check with --server"
        )
    for name in [name for name, each in cassettes.items() if each not in found.values()]:
        logs.warning(f"server '{name}' has no cassette in {path}, so it is not checked")
        del cassettes[name]
    if not (names := [n for n, e in cassettes.items() if read_cassette(e.expanduser()).events]):
        raise UsageError(f"{path}: it holds no request to any of these servers")
    return replace(folder, chosen=names).configs(common, "all")


def _check_globs(globs: Sequence[str], cassettes: Sequence[Cassette]) -> None:
    events = (event for each in cassettes for event in each.events)
    sent = (part for each in events if each.message for part in each.message.parts)
    called = sorted({each.target for each in sent if each.method == "tools/call"})
    for each in globs:
        if not any(fnmatchcase(name, each) for name in called):
            raise UsageError(
                f"--tool '{each}': the cassette holds no call of such a tool. "
                + (suggestion(each, called) if called else "It calls none")
            )
