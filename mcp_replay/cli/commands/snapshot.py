"""`snapshot`: records a server with our own client."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import print_json, print_lines
from mcp_replay.cli.signatures import Argument, Exit, refusing
from mcp_replay.client.calls_file import read_calls
from mcp_replay.client.session import ClientSession
from mcp_replay.client.snapshot import Snapshot, SnapshotResult
from mcp_replay.errors import EXIT_CHECK_FAILED, RecordingRefusedError, ServerUnavailableError
from mcp_replay.utils.options import Option


@refusing("cassette", "record", because="it records a live server into CASSETTE")
def snapshot(
    file: Annotated[Path, Argument("CASSETTE", "The file to record into.")],
    client: ClientOptions,
    calls: Annotated[Path | None, Option("Also make the calls in this YAML file.", "FILE")] = None,
) -> None:
    """Record a server's lists, resources and prompts, and the calls that you name.

    Example: mcp-replay snapshot session.jsonl --calls calls.yaml -- python server.py
    """
    client.target.record = file
    client.target.overwrite |= not file.expanduser().exists()  # A failure must leave no cassette.
    planned = read_calls(calls.expanduser()) if calls else []

    results: list[SnapshotResult] = []
    counts: Counter[str] = Counter()

    def report(*, has_passed: bool) -> None:
        if client.is_json:
            print_json({"pass": has_passed, "results": results})
        elif not client.porcelain:
            tally = ", ".join(f"{count} {status}" for status, count in counts.items())
            print_lines([f"{file}: {tally or 'the server offers nothing'}"])

    async def work(session: ClientSession) -> None:
        async for result in Snapshot(session).take(planned):
            results.append(result)
            counts[result.status] += 1
            if not client.is_json:
                why = f": {result.reason}" if result.reason else ""
                print_lines([f"{result.status:8} {result.request}{why}"])
        if counts["failed"]:  # Raise inside the session, so that --overwrite keeps the old file.
            report(has_passed=False)
            raise ServerUnavailableError(f"requests that got no answer: {counts['failed']}")

    try:
        client.run(work)
    except RecordingRefusedError:
        report(has_passed=False)
        raise
    report(has_passed=not counts["error"])
    if counts["error"]:
        raise Exit(EXIT_CHECK_FAILED)
