"""Logs, on stderr. structlog is imported by the first one, since most runs have none."""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any, Literal

from mcp_replay.terminal import printable

LogFormat = Literal["text", "json"]

_STYLE = re.compile(r"\x1b\[[0-9;]*m")

_format: LogFormat = "text"
_redact: Callable[[str], str] = str


def configure(log_format: LogFormat, redact: Callable[[str], str]) -> None:
    global _format, _redact
    _format, _redact = log_format, redact
    _logger.cache_clear()


def info(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("info", event, details, fields)


def warning(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("warning", event, details, fields)


def error(event: str, details: Sequence[str] = (), **fields: object) -> None:
    _log("error", event, details, fields)


def _log(level: str, event: str, details: Sequence[str], fields: dict[str, object]) -> None:
    """`details` are further lines for people. `fields` appear in JSON logs only."""
    if details:
        fields["details"] = [_redact(line) for line in details]
    line = getattr(_logger(), level)(_redact(event), **fields)
    _write(line)


def relay(line: str) -> None:
    """A line of a server's own log."""
    plain = _STYLE.sub("", line).expandtabs()
    if _format == "json":
        info(plain, source="server")
    else:
        _write(printable(_redact(plain)))


def _write(line: str) -> None:
    # A client that closed our stderr must still be served. pytest swaps it for each test.
    with contextlib.suppress(OSError):
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()


@functools.cache
def _logger() -> Any:
    import structlog

    as_json: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.JSONRenderer(),
    ]
    processors = as_json if _format == "json" else [_as_text]
    return structlog.wrap_logger(
        structlog.ReturnLogger(), processors, wrapper_class=structlog.BoundLogger
    )


def _as_text(_: object, level: str, entry: MutableMapping[str, Any]) -> str:
    prefix = "mcp-replay: " if level == "info" else f"mcp-replay: {level}: "
    lines = [prefix + entry["event"], *(f"  {line}" for line in entry.get("details", ()))]
    return "\n".join(map(printable, lines))
