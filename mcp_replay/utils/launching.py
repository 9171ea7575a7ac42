"""Starts the user's client."""

import contextlib
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_replay import system
from mcp_replay.errors import UsageError


def start_client(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    with _explained(command):
        return subprocess.Popen(system.command_line(command), **options)


def start_client_group(command: Sequence[str], **options: Any) -> system.ProcessGroup:
    with _explained(command):
        return system.ProcessGroup(command, **options)


@contextlib.contextmanager
def _explained(command: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot start the client: '{command[0]}': {error.strerror}") from None


def as_shell_reports(status: int) -> int:
    return 128 - status if status < 0 else status
