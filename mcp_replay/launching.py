"""Starts the user's client."""

import subprocess
from collections.abc import Sequence
from typing import Any

from mcp_replay.errors import UsageError


def start_client(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(command, **options)
    except OSError as error:
        raise UsageError(f"cannot start the client: '{command[0]}': {error.strerror}") from None


def as_shell_reports(status: int) -> int:
    return 128 - status if status < 0 else status
