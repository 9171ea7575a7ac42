"""`check`: compares a cassette with its live server."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cli.options.common import (
    USUAL_SIZE,
    CassetteName,
    MaxMessageSize,
    SecrecyOptions,
    Timeout,
    seconds_of,
    words_after_dashes,
)
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.output import Format, JunitFile, print_json, print_lines
from mcp_replay.compare.answers import AnswerView
from mcp_replay.drift import checking, updating
from mcp_replay.drift.findings import Finding
from mcp_replay.drift.judging import Judge
from mcp_replay.drift.rerun import Rules, Secrets
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_SERVER_UNAVAILABLE, UsageError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.pipeline.new_take import inherited
from mcp_replay.replay.config import ReplayConfig, Vars
from mcp_replay.system import run_loop
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, refuse_bundled
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.flags import Flag
from mcp_replay.utils.junit import Case, junit
from mcp_replay.utils.spelling import suggestion


def check(
    context: typer.Context,
    cassette: CassetteName,
    server: ServerOptions,
    secrecy: SecrecyOptions,
    variables: Vars,
    allow_writes: Annotated[bool, Flag("Also call tools that are not marked read-only.")] = False,
    tool: Annotated[
        Sequence[str], Flag("Check only these tools, and the list of tools. Repeatable.", "GLOB")
    ] = (),
    shape: Annotated[bool, Flag("Compare keys and types only.")] = False,
    update: Annotated[bool, Flag("Put the live answers that differ into the cassette.")] = False,
    ignore_result: IgnoreResult = (),
    timeout: Timeout = "30s",
    output: Format = "text",
    report_junit: JunitFile = None,
    max_message_size: MaxMessageSize = USUAL_SIZE,
) -> None:
    """Send a cassette's requests to the live server, and report the answers that have drifted.

    Example: mcp-replay check session.jsonl -- python server.py
    """
    live, matching = server.resolve(words_after_dashes(context)), ReplayConfig(vars=variables)
    config = PipelineConfig(
        listener=ListenerConfig(limit=parse_limit(max_message_size)),
        server=live,
        replay=matching,
        recording=RecordConfig(ignore_result=ignore_result),
        redaction=secrecy.redaction,
        redacts_server_log=True,
    )
    pipeline = Pipeline(config)
    redactor, given = pipeline.redactor, config.take_settings()
    loaded = read_cassette(path := find_cassette(cassette))
    redactor.learn_settings(loaded)
    if update:
        refuse_bundled(cassette)
        inherited(given, loaded, redactor)
    if unfilled := sorted(matching.variables.fill(loaded)[1]):
        raise UsageError(f"{cassette} needs a value to send: give --var {unfilled[0]}=VALUE")
    saved = [pointer for take in loaded.takes for pointer in take.settings.ignore_result]
    view = AnswerView([*saved, *given.ignore_result])
    secrets = Secrets(os.environ | live.environment, redactor)
    rules = Rules(allow_writes, seconds_of(timeout, "--timeout"), secrets, tool)
    if tool:
        _check_globs(tool, loaded)
    if report_junit is not None:
        check_writable(report_junit)
    live.check()

    async def main() -> list[Finding]:
        async with pipeline.source() as source:
            judge = Judge(view, shape, redactor, matching.variables)
            return await checking.check(loaded, source, rules, judge)

    findings = run_loop(main())
    view.warn_of_unused(given.ignore_result)
    if update:
        updating.update(path, findings)
    findings = [each for each in findings if each.is_chosen]
    _report(findings, cassette, output, report_junit)


def _check_globs(globs: Sequence[str], cassette: Cassette) -> None:
    sent = (part for each in cassette.events if each.message for part in each.message.parts)
    called = sorted({each.target for each in sent if each.method == "tools/call"})
    for each in globs:
        if not any(fnmatchcase(name, each) for name in called):
            raise UsageError(
                f"--tool '{each}': the cassette holds no call of such a tool. "
                + (suggestion(each, called) if called else "It calls none")
            )


def _report(findings: list[Finding], name: str, output: str, junit_file: Path | None) -> None:
    counts = Counter(each.status for each in findings)
    if not any(each.status != "skipped" for each in findings):
        logs.warning("no answer was compared")
    if unsure := sum(each.may_have_drifted for each in findings):
        logs.warning(
            f"answers that differ, but were not judged since a write was skipped: {unsure}. "
            "They are judged with --allow-writes and no --tool"
        )
    if junit_file is not None:
        write_whole(junit_file, _junit(findings, name))
    if output == "json":
        is_fine = not (counts["drift"] or counts["failed"])
        print_json({"pass": is_fine, "results": [each.as_json() for each in findings]})
    else:
        tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        print_lines([*_lines(findings, name), tally or "the cassette holds no requests"])
    if counts["failed"] or counts["drift"]:
        raise typer.Exit(EXIT_SERVER_UNAVAILABLE if counts["failed"] else EXIT_CHECK_FAILED)


def _lines(findings: list[Finding], name: str) -> Iterator[str]:
    for each in sorted(findings, key=lambda each: each.status != "skipped"):
        if each.status != "same":
            yield f"{each.status:8} {each.recording.title} ({name}:{each.recording.event.line})"
            yield from (f"{'':8}   {line}" for line in each.details)


def _junit(findings: list[Finding], name: str) -> bytes:
    def case(finding: Finding) -> Case:
        title = f"{finding.recording.title} (line {finding.recording.event.line})"
        message = next(iter(finding.details), "")
        if finding.status in ("drift", "failed"):
            return Case(title, "failure", finding.status, message, finding.details)
        return Case(title, "skipped" if finding.status == "skipped" else None, message=message)

    return junit("check", Path(name).stem, map(case, findings))
