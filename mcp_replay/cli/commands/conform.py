"""`conform` and `verify`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import JunitFile, print_json, print_lines
from mcp_replay.cli.signatures import Argument, Exit, refusing
from mcp_replay.client.arguments import Arguments
from mcp_replay.client.running import run_on
from mcp_replay.conform.outcomes import Outcome, Status
from mcp_replay.conform.server_under_test import Subject
from mcp_replay.conform.suite import CHECKS, PROBES, Check, run_checks
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.protocol.exchange import Source
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole
from mcp_replay.utils.junit import JUnitCase, junit
from mcp_replay.utils.options import Option
from mcp_replay.utils.spelling import find_word, suggestion
from mcp_replay.utils.terminal import table

_TALLIES: dict[Status, str] = {
    "pass": "passed",
    "warn": "passed with a warning",
    "fail": "failed",
    "skip": "skipped",
}


@dataclass
class CheckOptions:
    address: Annotated[str | None, Argument("URL", "The same as --url.")] = None
    tool: Annotated[str | None, Option("The only tool that checks may call.", "NAME")] = None
    tool_args: Annotated[Sequence[str], Option("An argument for it.", "KEY=VALUE")] = ()
    report_junit: JunitFile = None


def conform(
    options: CheckOptions,
    client: ClientOptions,
    scenario: Annotated[Sequence[str], Option("Run only this check.", "NAME")] = (),
) -> None:
    """Check that a server follows the protocol, in each era that it speaks.

    Example: mcp-replay conform -- python server.py
    """
    offered = CHECKS | {f"verify.{name}": probe for name, probe in PROBES.items()}
    checks = _chosen(offered, scenario, "--scenario") or CHECKS
    _run("conform", checks, options, client)


@refusing(
    *("cassette", "record", "overwrite", "ignore", "ignore_result", "vars", "read_only"),
    because="its probes are about a live server's headers",
)
@refusing("cmd", "arg", "args", because="it probes an HTTP server, and a command has no headers")
def verify(
    options: CheckOptions,
    client: ClientOptions,
    probe: Annotated[Sequence[str], Option("Run only this probe.", "NAME")] = (),
) -> None:
    """Probe an HTTP server's defences against web pages, and its handling of headers.

    Example: mcp-replay verify http://localhost:8000/mcp
    """
    words, client.target.words = client.target.words, []  # Here they can only be the URL.
    if len(words) + (options.address is not None) > 1:
        raise UsageError("verify takes one URL, and its options go before --")
    options.address = options.address or next(iter(words), None)
    if options.address is None and not client.target.live.is_named:
        raise UsageError("verify needs a URL, as http://localhost:8000/mcp")
    _run("verify", _chosen(PROBES, probe, "--probe") or PROBES, options, client)


def _chosen(offered: Mapping[str, Check], given: Sequence[str], flag: str) -> dict[str, Check]:
    found = {find_word(name, offered): name for name in given}
    if None in found:
        raise UsageError(
            f"{flag} {found[None]}: there is no such check. {suggestion(found[None], offered)}"
        )
    return {name: check for name, check in offered.items() if name in found}


def _run(
    command: str,
    checks: Mapping[str, Check],
    options: CheckOptions,
    client: ClientOptions,
) -> None:
    if options.address is not None:
        if client.target.live.url is not None:
            raise UsageError("give the URL once")
        client.target.live.url = options.address
    if options.tool_args and options.tool is None:
        raise UsageError("--tool-args needs --tool NAME")
    arguments = Arguments.parse(options.tool_args, {})
    if options.report_junit is not None:
        check_writable(options.report_junit)
    pipeline, settings = client.prepare()

    async def work(source: Source) -> list[Outcome]:
        subject = Subject(
            source, pipeline.config.server, pipeline.redactor, settings, options.tool, arguments
        )
        return await run_checks(subject, checks, in_each_era=command == "conform")

    outcomes = run_on(pipeline, work)
    for outcome in outcomes:
        for verdict in outcome.verdicts.values():
            verdict.reason = pipeline.redactor.text(verdict.reason)
    _report(command, outcomes, client, options.report_junit)


def _report(
    command: str, outcomes: list[Outcome], client: ClientOptions, junit_file: Path | None
) -> None:
    counts = Counter(each.worst.status for each in outcomes)
    if junit_file is not None:
        write_whole(junit_file, _junit(command, outcomes))
    has_passed = not counts["fail"] and counts["skip"] < len(outcomes)
    if counts["skip"] == len(outcomes):
        logs.error("every check was skipped, so nothing was tested")
    if client.is_json:
        print_json({"pass": has_passed, "results": [each.as_json() for each in outcomes]})
    else:
        tally = ", ".join(
            f"{counts[status]} {words}" for status, words in _TALLIES.items() if counts[status]
        )
        lines = list(_lines(outcomes))
        print_lines(lines[1 : len(outcomes) + 1] if client.porcelain else [*lines, "", tally])
    if not has_passed:
        raise Exit(EXIT_CHECK_FAILED)


def _lines(outcomes: list[Outcome]) -> Iterator[str]:
    versions = list(dict.fromkeys(version for each in outcomes for version in each.verdicts))

    def row(outcome: Outcome) -> list[str]:
        statuses = {version: each.status.upper() for version, each in outcome.verdicts.items()}
        note = outcome.worst.reason if outcome.worst.status == "skip" else ""
        return [outcome.name, *(statuses.get(each, "") for each in versions), note]

    yield from table([["CHECK", *versions, ""], *map(row, outcomes)])
    for outcome in outcomes:
        for (status, reason, fix), seen_in in outcome.complaints().items():
            yield ""
            yield f"{status.upper()} {outcome.name} ({', '.join(seen_in)}): {reason}"
            yield from [f"  fix: {fix}"] if fix else []


def _junit(command: str, outcomes: list[Outcome]) -> bytes:
    def case(outcome: Outcome) -> JUnitCase:
        name, worst, seconds = outcome.name, outcome.worst, outcome.seconds
        if worst.status == "skip":
            return JUnitCase(name, "skipped", message=worst.reason, seconds=seconds)
        if worst.status != "fail":
            return JUnitCase(name, None, message=worst.reason, seconds=seconds)
        lines = [
            f"{', '.join(seen_in)}: {reason}"
            for (_, reason, _), seen_in in outcome.complaints().items()
        ]
        fix = [f"fix: {worst.fix}"] if worst.fix else []
        return JUnitCase(name, "failure", "fail", worst.reason, lines + fix, seconds)

    return junit(command, "server", map(case, outcomes))
