"""The connections to a captured server that could not be made, which a replay fails again.

They have a cassette of their own, with one session for each. Its number says which of the test's
connections to that server it was.
"""

from pathlib import Path

import msgspec

from mcp_replay.cassette.format import HEADER, Line, ServerDescription
from mcp_replay.cassette.takes import lines_in
from mcp_replay.cassette.writer import new_take_id, timestamp
from mcp_replay.protocol.exchange import Ending
from mcp_replay.utils.files import write_whole

Failures = dict[int, str]  # The reason, by the number of the connection.


def read_failures(path: Path) -> Failures:
    return {line.session: line.end.reason or "" for line in lines_in(path) if line.end}


def write_failures(path: Path, server: ServerDescription, failures: Failures) -> None:
    """A file that says the same is left as it is."""
    if not failures:
        path.unlink(missing_ok=True)
    elif failures != read_failures(path):
        take = new_take_id()
        lines = [Line(take=take, recorded=timestamp(), server=server)]
        for number, reason in failures.items():
            ending = Ending("failed", reason=reason)
            lines.append(Line(take=take, session=number, sender="server", end=ending))
        write_whole(path, HEADER + msgspec.json.Encoder().encode_lines(lines))
