"""`conform` and `verify`."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec import Struct

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import JunitFile, publish
from mcp_replay.cli.signatures import Argument, Exit, refusing
from mcp_replay.client.arguments import Arguments
from mcp_replay.client.running import run_on
from mcp_replay.conform.outcomes import Outcome
from mcp_replay.conform.report import ConformReport
from mcp_replay.conform.server_under_test import Subject
from mcp_replay.conform.suite import CHECKS, PROBES, Check, run_checks
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.protocol.exchange import Source
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import ReportFiles
from mcp_replay.utils.spelling import find_word, suggestion


class CheckOptions(Struct):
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
    *("answers", "words"),
    because="its probes are about a live server's headers",
)
def verify(
    options: CheckOptions,
    client: ClientOptions,
    probe: Annotated[Sequence[str], Option("Run only this probe.", "NAME")] = (),
) -> None:
    """Probe an HTTP server's defences against web pages, and its handling of headers.

    Example: mcp-replay verify http://localhost:8000/mcp
    """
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
    command: str, checks: Mapping[str, Check], options: CheckOptions, client: ClientOptions
) -> None:
    if options.address is not None:
        if client.target.live.url is not None:
            raise UsageError("give the URL once")
        client.target.live.url = options.address
    if options.tool_args and options.tool is None:
        raise UsageError("--tool-args needs --tool NAME")
    arguments = Arguments.parse(options.tool_args, {})
    files = ReportFiles(junit=options.report_junit)
    files.check()
    pipeline, settings = client.prepare()

    async def work(source: Source) -> list[Outcome]:
        subject = Subject(
            source, pipeline.config.server, pipeline.redactor, settings, options.tool, arguments
        )
        return await run_checks(subject, checks, in_each_era=command == "conform")

    report = ConformReport(command, run_on(pipeline, work), is_bare=client.porcelain)
    publish(report, files, as_json=client.is_json)
    if not report.passes:
        raise Exit(EXIT_CHECK_FAILED)
