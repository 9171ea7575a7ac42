"""`diff`: compares cassettes by meaning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from mcp_replay.cassette.folder import is_folder, server_of
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cassette.tree import cassettes_under
from mcp_replay.cli.output import Format, MarkdownFile, publish
from mcp_replay.cli.signatures import Argument, Exit
from mcp_replay.compare import diffing
from mcp_replay.compare.report import DiffReport
from mcp_replay.compare.revisions import cassettes_at
from mcp_replay.compare.suites import Suites, diff_suites
from mcp_replay.errors import EXIT_CHECK_FAILED, UsageError
from mcp_replay.pipeline.config import IgnoreResult, PipelineConfig, RecordConfig
from mcp_replay.replay.config import Ignore, MatchConfig
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.options import Option
from mcp_replay.utils.reports import ReportFiles


def diff(
    paths: Annotated[
        Sequence[str],
        Argument("PATH", "The earlier and the later cassette or folder. With --git, any number."),
    ] = (),
    git: Annotated[str | None, Option("Compare each PATH with this git revision.", "REV")] = None,
    breaking: Annotated[
        bool, Option("Show only changes to tools that may break a client.")
    ] = False,
    ignore: Ignore = (),
    ignore_result: IgnoreResult = (),
    output: Format = "text",
    report_markdown: MarkdownFile = None,
) -> None:
    """Compare cassettes by meaning, and mark changes to tools as breaking or compatible.

    A folder may be a tree such as pytest writes. A change that its cassettes share is shown once.

    Example: mcp-replay diff before.jsonl after.jsonl --breaking
    """
    MatchConfig(ignore), RecordConfig(ignore_result=ignore_result)  # Validates the pointers.
    if not paths or (git is None and len(paths) != 2):
        raise UsageError("two cassettes or folders are required: A, B. Or give --git REV PATH...")
    files = ReportFiles(markdown=report_markdown)
    files.check()
    redactor, are_servers = PipelineConfig().redactor, False
    if git is None and not any(map(is_folder, paths)):
        old, new = (read_cassette(find_cassette(each)) for each in paths)
        own = diffing.diff(old, new, ignore, ignore_result, redactor(), needs_tools=breaking)
        changes = {"": own}
    else:
        suites = _of_folders(*paths) if git is None else _since(git, paths)
        are_servers = suites.are_servers
        needs_tools = breaking and not are_servers  # A folder's server may have no tools.
        changes = diff_suites(suites, ignore, ignore_result, redactor, needs_tools=needs_tools)
    if breaking:
        changes = {name: [e for e in own if e.kind == "breaking"] for name, own in changes.items()}
    report = DiffReport(changes, are_servers=are_servers, only_breaking=breaking)
    publish(report, files, as_json=output == "json")
    if not report.passes:
        raise Exit(EXIT_CHECK_FAILED)


def _of_folders(*folders: str) -> Suites:
    if not all(map(is_folder, folders)):
        raise UsageError("give two cassettes or two folders, not one of each")
    sides = [
        {path.relative_to(each): path for path in cassettes_under(Path(each))} for each in folders
    ]
    are_servers = all(len(within.parts) == 1 for side in sides for within in side)
    old, new = (
        {
            server_of(path) if are_servers else within.as_posix(): read_cassette(path.expanduser())
            for within, path in side.items()
        }
        for side in sides
    )
    return Suites(old, new, are_servers)


def _since(revision: str, paths: Sequence[str]) -> Suites:
    old: dict[str, Cassette] = {}
    new: dict[str, Cassette] = {}
    names: dict[Path, str] = {}  # Paths may overlap, and spell one file in two ways.

    def name_of(path: Path) -> str:
        return names.setdefault(path.expanduser().absolute(), path.as_posix())

    for path in map(Path, paths):
        earlier = cassettes_at(revision, path)
        now = [path] if path.expanduser().is_file() else cassettes_under(path, may_be_empty=True)
        if not (earlier or now):
            raise UsageError(f"{path}: no cassette is there, either now or at {revision}")
        old |= {name_of(each): cassette for each, cassette in earlier.items()}
        new |= {name_of(each): read_cassette(each.expanduser()) for each in now}
    return Suites(old, new)
