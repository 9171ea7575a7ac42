"""`diff`: compares two cassettes by meaning."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from mcp_replay.cassette.folder import cassettes_in, is_folder
from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.cli.signatures import Argument, Exit
from mcp_replay.compare import diffing
from mcp_replay.compare.diffing import Change
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.replay.config import Ignore, MatchConfig
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.options import Option

_MOST_DETAILS = 12


def diff(
    old: Annotated[str, Argument("A", "The earlier cassette or folder.")],
    new: Annotated[str, Argument("B", "The later one.")],
    breaking: Annotated[
        bool, Option("Show only changes to tools that may break a client.")
    ] = False,
    ignore: Ignore = (),
    ignore_result: IgnoreResult = (),
    output: Format = "text",
) -> None:
    """Compare two cassettes by meaning, and mark changes to tools as breaking or compatible.

    Example: mcp-replay diff before.jsonl after.jsonl --breaking
    """
    MatchConfig(ignore), RecordConfig(ignore_result=ignore_result)  # Validates the pointers.
    are_folders = is_folder(old)
    if are_folders != is_folder(new):
        raise UsageError("give two cassettes or two folders, not one of each")
    needs_tools = breaking and not are_folders  # A folder's server may have no tools.

    def compare(*names: str) -> list[Change]:
        before, after = (read_cassette(find_cassette(name)) for name in names)
        redactor = PipelineConfig().redactor()
        return diffing.diff(before, after, ignore, ignore_result, redactor, needs_tools=needs_tools)

    by_server = _by_server(old, new, compare) if are_folders else {"": compare(old, new)}
    changes = [
        (server, each)
        for server, own in by_server.items()
        for each in own
        if each.kind == "breaking" or not breaking
    ]
    if output == "json":
        shown = [asdict(each) | ({"server": server} if server else {}) for server, each in changes]
        print_json({"pass": not changes, "changes": shown})
    else:
        for server, change in changes:
            details, more = change.details[:_MOST_DETAILS], len(change.details) - _MOST_DETAILS
            if more > 0:
                details.append(f"and {more} more (-f json shows all)")
            subject = f"{server}: {change.subject}" if server else change.subject
            title = f"{change.kind:10} {subject}"
            print_lines([title, *(f"{'':12} {d}" for d in details)])
        if not changes:
            print_lines(["no breaking changes" if breaking else "no differences"])
    if changes:
        raise Exit(EXIT_CHECK_FAILED)


def _by_server(
    old: str, new: str, compare: Callable[[str, str], list[Change]]
) -> dict[str, list[Change]]:
    before, after = cassettes_in(Path(old)), cassettes_in(Path(new))
    changes = {}
    for name in sorted(before | after):
        if name in before and name in after:
            changes[name] = compare(str(before[name]), str(after[name]))
        elif name in before:
            changes[name] = [Change("breaking", "the whole server", ["it was removed"])]
        else:
            changes[name] = [Change("compatible", "the whole server", ["it was added"])]
    return changes
