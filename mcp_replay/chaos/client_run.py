"""Runs the user's client once, under a deadline, and kills whatever it leaves running."""

import contextlib
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import psutil

from mcp_replay.chaos.trial_run import KEPT_OUTPUT, TrialRun
from mcp_replay.faults.registry import KINDS
from mcp_replay.journal import Exited, Fired, Sent, of_type
from mcp_replay.runs.endpoints import Endpoints
from mcp_replay.utils import processes
from mcp_replay.utils.processes import start_client_group

_POLL_SECONDS = 0.02
_STOP_CHECK_SECONDS = 0.5
# How long a server may take to exit after EOF: a little more than we allow a live server.
_EXIT_SECONDS = 8
_KILL_SECONDS = 2  # Even a killed process needs its turn on a busy machine.
_NUMBERED = re.compile(r"(<redacted:[\w.-]+?)-[0-9]+>")  # The number depends on the traffic.


@dataclass(frozen=True, slots=True)
class ClientRun(TrialRun):
    """One run of the client."""

    left_running: list[int]
    peak_memory: int
    output: str  # Its stdout, in a form that can be compared with that of another run.
    # As printed, for patterns to search. No finding may quote these.
    raw_stdout: str
    raw_stderr: str

    @property
    def outcome(self) -> str:
        return "recovered" if self.status == 0 else "failed-cleanly"

    @property
    def start_seconds(self) -> float:
        """Until its first message."""
        return min((each.t - self.began for each in self.of(Sent)), default=0)

    def sendings(self) -> Counter[str]:
        """How often each message was sent, by its key."""
        return Counter(each.key for each in self.of(Sent))

    def for_reports(self) -> "ClientRun":
        """Without what only the checks may read."""
        return replace(self, output="", raw_stdout="", raw_stderr="")


def run_client(
    client: Sequence[str],
    server: Endpoints,
    *,
    deadline: float,
    should_stop: Callable[[], bool] = lambda: False,
    measures_memory: bool = False,
) -> ClientRun:
    outputs = server.folder / "stdout", server.folder / "stderr"
    with outputs[0].open("wb") as stdout, outputs[1].open("wb") as stderr:
        group = start_client_group(
            server.fill(client),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=server.environment(),
        )
    process = group.process
    watched, began, checked, peak = psutil.Process(process.pid), time.monotonic(), 0.0, 0
    try:
        while process.poll() is None and time.monotonic() - began < deadline:
            if measures_memory:
                peak = max(peak, _memory(watched, server))
            if time.monotonic() - checked > _STOP_CHECK_SECONDS:
                checked = time.monotonic()
                if should_stop():
                    break
            time.sleep(_POLL_SECONDS)
        status = process.returncode
        seconds, exited = time.monotonic() - began, Exited(status, t=time.time())
        left = [] if status is None else _left_running(server)
    finally:
        processes.end_after([watched], seconds=0)
        group.kill()
        process.wait()
    events = sorted([*server.events(), exited], key=lambda each: each.t)
    server.stop()
    # The client's output and the server's log reach the reports only from here.
    out, errors = map(processes.tail, outputs)
    return ClientRun(
        status=status,
        began=exited.t - seconds,
        seconds=seconds,
        events=events,
        left_running=left,
        peak_memory=peak,
        # Redacted before `--ignore-output` masks it, which could leave a secret unrecognised.
        output=_NUMBERED.sub(r"\1>", server.clean(server.without_endpoints(out))),
        stdout=_redacted_end(out, server),
        stderr=_redacted_end(errors, server),
        server_log=_redacted_end(server.log(), server),
        raw_stdout=out,
        raw_stderr=errors,
    )


def _redacted_end(text: str, server: Endpoints) -> str:
    # Truncate after redacting, since half of a secret would not be recognised.
    return server.clean(text[-2 * KEPT_OUTPUT :])[-KEPT_OUTPUT:]


def _left_running(server: Endpoints) -> list[int]:
    refuses = any(KINDS[each.kind].refuses_exit for each in of_type(Fired, server.events()))
    grace_seconds = _KILL_SECONDS if refuses else _EXIT_SECONDS
    return [each.pid for each in processes.survivors(server.started_by_client(), grace_seconds)]


def _memory(client: psutil.Process, server: Endpoints) -> int:
    ours = {each for server in server.started_by_client() for each in processes.family(server)}
    total = 0
    for member in set(processes.family(client)) - ours:
        # A server that is still starting is not in the journal yet, so check its arguments too.
        with contextlib.suppress(psutil.Error):
            if member == client or member.cmdline()[-1:] != [str(server.folder)]:
                total += member.memory_info().rss
    return total
