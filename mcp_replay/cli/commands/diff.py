"""`diff`: compares two cassettes by meaning."""

from typing import Annotated

import typer
from typer import Argument

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cli.options.common import refuse_words
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.compare import diffing
from mcp_replay.errors import EXIT_CHECK_FAILED
from mcp_replay.pipeline.config import IgnoreResult, RecordConfig
from mcp_replay.replay.config import Ignore, MatchConfig
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.flags import Flag

_MOST_DETAILS = 12


def diff(
    context: typer.Context,
    old: Annotated[str, Argument(metavar="A", help="The earlier cassette.")],
    new: Annotated[str, Argument(metavar="B", help="The later one.")],
    breaking: Annotated[bool, Flag("Show only changes to tools that may break a client.")] = False,
    ignore: Ignore = (),
    ignore_result: IgnoreResult = (),
    output: Format = "text",
) -> None:
    """Compare two cassettes by meaning, and mark changes to tools as breaking or compatible.

    Example: mcp-replay diff before.jsonl after.jsonl --breaking
    """
    refuse_words(context, "two cassettes")
    MatchConfig(ignore), RecordConfig(ignore_result=ignore_result)  # Validates the pointers.
    before, after = (read_cassette(find_cassette(name)) for name in (old, new))
    changes = diffing.diff(before, after, ignore, ignore_result, needs_tools=breaking)
    changes = [each for each in changes if each.kind == "breaking" or not breaking]
    if output == "json":
        print_json({"pass": not changes, "changes": changes})
    else:
        for change in changes:
            details, more = change.details[:_MOST_DETAILS], len(change.details) - _MOST_DETAILS
            details += [f"and {more} more (-f json shows all)"] * (more > 0)
            print_lines([f"{change.kind:10} {change.subject}", *(f"{'':12} {d}" for d in details)])
        if not changes:
            print_lines(["no breaking changes" if breaking else "no differences"])
    if changes:
        raise typer.Exit(EXIT_CHECK_FAILED)
