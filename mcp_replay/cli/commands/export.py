"""`export`: a cassette as a script, or as one JSON array."""

from pathlib import Path
from typing import Annotated, Literal

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.timeline import as_json, timeline
from mcp_replay.cli.options.common import CassetteName, refuse_dash
from mcp_replay.cli.output import json_text, print_bytes
from mcp_replay.client.recorded_calls import recorded_calls
from mcp_replay.client.script import script_of
from mcp_replay.errors import UsageError
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette
from mcp_replay.utils.files import write_whole
from mcp_replay.utils.options import Option


def export(
    cassette: CassetteName,
    kind: Annotated[
        Literal["script", "json"], Option("A script of its calls, or all events.", flags=["--as"])
    ] = "script",
    output: Annotated[
        Path | None, Option("Write here, not to stdout.", "FILE", flags=("--output", "-o"))
    ] = None,
) -> None:
    """Write a cassette as a bash script that makes its calls again, or as one JSON array.

    Example: mcp-replay export session.jsonl --as script -o smoke.sh
    """
    refuse_dash(output)
    path = find_cassette(cassette)
    loaded = read_cassette(path)
    if output is not None and output.exists() and output.samefile(path):
        raise UsageError(f"--output {output} is the cassette itself")
    if kind == "json":
        text = json_text(as_json(loaded, timeline(loaded, (), (), ()))["events"]) + "\n"
    else:
        if not (calls := recorded_calls(loaded)):
            logs.warning(f"{cassette} holds no tools/call, resources/read or prompts/get")
        text = script_of(calls)
    if output is None:
        print_bytes([text.encode()])
        return
    write_whole(output, text.encode())
    if kind != "json" and output.is_file():
        mode = output.stat().st_mode
        output.chmod(mode | (mode & 0o444) >> 2)
