"""Starts the user's client, and finds and ends processes that are not our children."""

import contextlib
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from mcp_replay import system
from mcp_replay.errors import explaining

_POLL_SECONDS = 0.01
_CLOCK_SLACK = 2  # A process's start time is derived from the boot time, which is rounded.
_LONGEST_TAIL = 4 * 2**20


def start_client(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    with explaining(f"cannot start the client: '{command[0]}'", OSError):
        return subprocess.Popen(system.command_line(command), **options)


def start_client_group(command: Sequence[str], **options: Any) -> system.ProcessGroup:
    with explaining(f"cannot start the client: '{command[0]}'", OSError):
        return system.ProcessGroup(command, **options)


def find(pid: int, seen_at: float) -> psutil.Process | None:
    """The process that had this id at `seen_at`. None if it has ended, even if the id is reused."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.create_time() <= seen_at + _CLOCK_SLACK and is_running(process):
            return process
    return None


def is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def survivors(processes: Sequence[psutil.Process], seconds: float) -> list[psutil.Process]:
    deadline = time.monotonic() + seconds
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return list(filter(is_running, processes))


def end_after(processes: Sequence[psutil.Process], seconds: float) -> None:
    for member in [each for process in survivors(processes, seconds) for each in family(process)]:
        with contextlib.suppress(psutil.Error):
            member.kill()


def tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_TAIL))
        return file.read(_LONGEST_TAIL).decode(errors="replace")
    return ""
