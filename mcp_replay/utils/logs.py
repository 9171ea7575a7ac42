"""Logs, on stderr."""

import contextlib
import re
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Literal

from mcp_replay.utils.terminal import printable

LogFormat = Literal["text", "json"]

_STYLE = r"\x1b\[[0-9;]*m"
_LONGEST_CONTEXT = 200

_format: LogFormat = "text"
_redact: Callable[[str], str] = str


def set_format(log_format: LogFormat) -> None:
    global _format
    _format = log_format


def set_redaction(redact: Callable[[str], str]) -> None:
    global _redact
    _redact = redact


def redacted(text: str) -> str:
    return _redact(text)


def info(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("info", event, details, fields)


def warning(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("warning", event, details, fields)


def error(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("error", event, details, fields)


def _log(level: str, event: str, details: Sequence[str], fields: dict[str, object]) -> None:
    """`details` are further lines for people. `fields` appear in JSON logs only."""
    if details:
        fields["details"] = details = [_redact(line) for line in details]
    if _format == "json":
        import json

        timestamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        fields |= {"event": _redact(event), "level": level, "timestamp": timestamp}
        write_line(json.dumps(fields, default=repr))
    else:
        prefix = "mcp-replay: " if level == "info" else f"mcp-replay: {level}: "
        lines = [prefix + _redact(event), *(f"  {line}" for line in details)]
        write_line("\n".join(map(printable, lines)))


def relay(
    redact_line: Callable[[str, str], str], also: Callable[[str], None] | None = None
) -> Callable[[str], None]:
    """A function that takes each line of a server's own log."""
    previous = ""

    def pass_on(line: str) -> None:
        nonlocal previous
        plain = re.sub(_STYLE, "", line).expandtabs()
        cleaned, previous = redact_line(plain, previous), plain[-_LONGEST_CONTEXT:]
        if also is not None:
            also(cleaned)
        if _format == "json":
            info(cleaned, source="server")
        else:
            write_line(printable(cleaned))

    return pass_on


def write_line(line: str) -> None:
    # A client that closed our stderr must still be served. pytest swaps it for each test.
    with contextlib.suppress(OSError):
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
