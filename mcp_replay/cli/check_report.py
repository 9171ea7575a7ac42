"""What `check` prints and writes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_replay.cli.output import print_json, print_lines
from mcp_replay.cli.signatures import Exit
from mcp_replay.drift.comparison import Comparison
from mcp_replay.errors import EXIT_CHECK_FAILED, EXIT_SERVER_UNAVAILABLE
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.utils import logs
from mcp_replay.utils.files import write_whole
from mcp_replay.utils.junit import JUnitCase, junit
from mcp_replay.utils.markdown import markdown

Results = Sequence[tuple[PipelineConfig, Comparison]]  # Each finding, with its cassette and server.


def report(
    results: Results,
    problems: Sequence[str],
    suite: str,
    output: str,
    junit_file: Path | None,
    markdown_file: Path | None,
) -> None:
    """`problems` fail the check, and are about a whole cassette."""
    counts = Counter(each.status for _, each in results)
    if unsure := sum(each.may_have_drifted for _, each in results):
        logs.warning(
            f"answers that differ, but were not judged since a write was skipped: {unsure}. "
            "They are judged with --allow-writes and no --tool"
        )
    if junit_file is not None:
        cases = [_case(*each) for each in results]
        cases += [
            JUnitCase("the cassette", "failure", "problem", each, [each]) for each in problems
        ]
        write_whole(junit_file, junit("check", suite, cases))
    has_passed = not (counts["drift"] or counts["failed"] or problems)
    tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    tally = tally or "the cassette holds no requests"
    if markdown_file is not None:
        lines = map(logs.redacted, [*_lines(results), *problems])
        write_whole(markdown_file, markdown("check", has_passed, tally, lines))
    if output == "json":
        shown = [
            each.as_json() | ({"server": config.name} if config.name else {})
            for config, each in results
        ]
        print_json({"pass": has_passed, "results": shown, "problems": problems})
    else:
        print_lines([*_lines(results), tally])
    for each in problems:
        logs.error(each)
    if not has_passed:
        raise Exit(EXIT_SERVER_UNAVAILABLE if counts["failed"] else EXIT_CHECK_FAILED)


def _lines(results: Results) -> Iterator[str]:
    for config, each in sorted(results, key=lambda pair: pair[1].status != "skipped"):
        if each.status != "same":
            place = f"{config.cassette}:{each.recording.event.line}"
            yield f"{each.status:8} {each.recording.title} ({place})"
            yield from (f"{'':8}   {line}" for line in each.details)


def _case(config: PipelineConfig, finding: Comparison) -> JUnitCase:
    server = f"{config.name}: " * bool(config.name)
    title = f"{server}{finding.recording.title} (line {finding.recording.event.line})"
    message = next(iter(finding.details), "")
    if finding.status in ("drift", "failed"):
        return JUnitCase(title, "failure", finding.status, message, finding.details)
    return JUnitCase(title, "skipped" if finding.status == "skipped" else None, message=message)
