"""Process and connection."""

import asyncio
import contextlib
import os
from io import FileIO
from typing import Annotated, Literal

from mcp_replay.errors import UsageError
from mcp_replay.faults.call import FaultedCall
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.settings import Duration, Signal, Size, whole
from mcp_replay.protocol.distorted import Framing, Pieces
from mcp_replay.protocol.exchange import CUT, Transport
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message
from mcp_replay.utils.threads import in_daemon_thread

_ARRIVAL_SECONDS = 0.05  # For bytes to reach the client before their socket is closed.


class Crash(Fault):
    """The process exits, and pending answers are lost. Over HTTP the process stays, but every
    connection drops, sessions and their stdio servers end, and the port is closed for a while.
    """

    needs_request = False
    loses_answer = True

    at: Annotated[
        Literal["before", "mid_response"],
        "Before the server gets the request, or half-way through its answer.",
    ] = "before"
    exit_code: Annotated[int | None, whole(0, 255), "On stdio. It is 1 without `signal`."] = None
    signal: Annotated[Signal | None, "On stdio: die of KILL, TERM, INT, HUP, ABRT or SEGV."] = None
    downtime: Annotated[Duration, "Over HTTP: how long the port stays closed."] = 1

    def __post_init__(self) -> None:
        if self.exit_code is not None and self.signal is not None:
            raise UsageError("give exit_code or signal, not both")

    @property
    def reaches_server(self) -> bool:
        return self.at == "mid_response"

    def may_end_connection(self, transport: Transport) -> bool:
        return True

    def delay(self) -> float:
        return self.downtime

    def short_circuit(self, call: FaultedCall) -> None:
        code = 1 if self.exit_code is None else self.exit_code
        call.leave()
        call.shared.listener.crash(-self.signal if self.signal else code, self.downtime)

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        is_written = asyncio.Event()

        def half(framing: Framing) -> Pieces:
            yield framing.before + one_line(answer.raw)[: len(answer.raw) // 2]
            yield _ARRIVAL_SECONDS
            self.short_circuit(call)
            is_written.set()

        call.send_as(answer, half)
        await is_written.wait()


class LostResponse(Fault):
    """The call runs on the server, and then the connection drops with no answer. On stdio, the
    process exits with status 1.
    """

    loses_answer = spoils_stream = True

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        if call.transport == "http":
            call.finish(CUT)
            return
        call.leave()
        if call.transport == "sse":
            call.session.drop(CUT)
        else:
            call.shared.listener.crash(1, 0)


class RefuseExit(Fault):
    """The call is answered, but from then on the end of stdin and SIGTERM are ignored."""

    usual_fate = "delivered"
    transports = ("stdio",)
    refuses_exit = True

    duration: Annotated[Duration, "From the first EOF or SIGTERM to the exit."] = 10

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        call.shared.listener.refuse_exit(self.duration)
        call.send_answer(answer)


class StderrFlood(Fault):
    """The server floods stderr before the answer. A client that pipes stderr and does not read it
    never gets the answer.
    """

    usual_class = "harmless"
    transports = ("stdio",)

    size: Annotated[Size, "How much is written."] = 2**20

    async def alter(self, call: FaultedCall, answer: Message) -> None:
        is_written = asyncio.Event()
        stderr = FileIO(os.dup(call.shared.listener.stderr), "w")  # It may outlive the listener.

        def flood() -> None:
            block, left = (b"mcp-replay: stderr_flood".ljust(127, b".") + b"\n") * 32, self.size
            with contextlib.suppress(OSError), stderr:
                while left:
                    left -= stderr.write(block[:left])

        in_daemon_thread(flood, lambda _: is_written.set())  # The pipe may stay full for ever.
        await is_written.wait()
        call.send_answer(answer)
