"""The listener's side of the stdio transport."""

import asyncio
import contextlib
import functools
import os
import signal
from collections.abc import Callable

import msgspec

from mcp_replay import system
from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol import names
from mcp_replay.protocol.distorted import Pieces
from mcp_replay.protocol.exchange import CRASH_REASON, Ending, Exchange, Transport
from mcp_replay.protocol.message import Message, error_response
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.listeners.channel_reply import ChannelReply, carries_message
from mcp_replay.transports.listeners.config import Service
from mcp_replay.transports.pipe_reader import LineReader
from mcp_replay.transports.pipe_writer import PipeWriter
from mcp_replay.utils import logs

_FLUSH_SECONDS = 0.5
_POLL_SECONDS = 0.005
_READER_CHECK_SECONDS = 2  # SDK clients wait this long between EOF and SIGTERM.


class Stdio(msgspec.Struct, frozen=True):
    """The descriptors and the signal of the process that a client has started."""

    stdin: int
    stdout: int
    stderr: int
    on_sigterm: Callable[[Callable[[], object]], None]
    catches_sigterm: Callable[[], bool]  # Whether `on_sigterm` has taken effect.


class StdioListener:
    """Serves one client, by default on our own stdin and stdout."""

    transport: Transport = "stdio"

    def __init__(self, service: Service, limit: int, stdio: Stdio | None = None) -> None:
        self.headers: dict[str, str] = {}
        self._loop = asyncio.get_running_loop()
        self._done: asyncio.Future[Ending] = self._loop.create_future()
        self._cleanup = contextlib.ExitStack()
        if stdio is None:
            stdin = self._cleanup.enter_context(system.own_stdio())
            on_sigterm = functools.partial(system.on_signal, signal.SIGTERM)
            stdio = Stdio(stdin, 1, 2, on_sigterm, catches_sigterm=lambda: True)
        self._stdio, self.stderr = stdio, stdio.stderr
        self._writer = PipeWriter(stdio.stdout, self.stop)
        self.congestion = self._writer.congestion
        self._follows_progress = self._is_ended = self._is_at_eof = self._is_stopping = False
        self._ending: Ending | None = None  # Set once all is written.
        self._failure: MessageTooLargeError | None = None
        self._crash: Ending | None = None
        self._exit_delay = 0.0
        self._session = service.source_for(self)(self)
        self._reader = LineReader(stdio.stdin, limit, self._session, self._on_line, self._on_eof)

    async def run(self) -> Ending:
        if os.isatty(self._stdio.stdin):
            logs.info("waiting for a client on stdin. Have yours run this command, or give --port")
        try:
            ending = await self._done
        finally:
            self._reader.close()
            self._writer.close()
            self._cleanup.close()
        if self._failure:
            raise self._failure
        return ending

    def stop(self) -> None:
        self._is_stopping = True
        self._finish()
        self._reader.close()
        self._loop.call_later(_FLUSH_SECONDS, self._give_up_on_reader)
        if not self._is_ended:
            self._session.stop()

    def crash(self, code: int, downtime: float) -> None:
        self._crash = self._crash or Ending("exit", code, CRASH_REASON)
        self.stop()

    def refuse_exit(self, seconds: float) -> None:
        self._exit_delay = seconds
        self._stdio.on_sigterm(lambda: self._loop.call_later(seconds, self.stop))
        self._writer.write_pieces(self._pause_until_sigterm_is_caught())

    def _pause_until_sigterm_is_caught(self) -> Pieces:
        """A quick client could otherwise have its answer, and kill a launcher that is not ready."""
        while not self._stdio.catches_sigterm():
            yield _POLL_SECONDS

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is None or not carries_message(event) or self._crash:
            return
        # The TypeScript SDK drops progress that it reads in one chunk with the result.
        if self._follows_progress and message.kind == "response":
            self._follows_progress = False
            self._writer.wait_until_read()
        self._follows_progress |= message.method == names.PROGRESS
        self._writer.write_message(message)

    def ended(self, ending: Ending) -> None:
        self._is_ended = True
        self._reader.close()
        self._writer.when_flushed(lambda: self._finish_after_delay(ending))

    def _finish_after_delay(self, ending: Ending) -> None:
        # Under `refuse_exit`, the client must not see yet that the server exited at EOF.
        seconds = self._exit_delay if self._is_at_eof and not self._is_stopping else 0
        self._ending = self._crash or ending
        self._loop.call_later(seconds, self._finish)

    def _finish(self) -> None:
        if self._ending is not None and not self._done.done():
            self._done.set_result(self._ending)

    def _give_up_on_reader(self) -> None:
        if self._is_ended or self._writer.congestion():
            self._writer.close()
        else:
            self._loop.call_later(_FLUSH_SECONDS, self._give_up_on_reader)

    def _on_line(self, line: bytes) -> None:
        message = Message(line)
        self._session.send(Exchange(message), ChannelReply(message, self))

    def _on_eof(self, error: MessageTooLargeError | None) -> None:
        self._is_at_eof = True
        if error is not None:
            self._failure = error
            self.send(error_response(b"", names.INVALID_REQUEST, f"mcp-replay: {error}"))
        if not self._is_ended:
            self._session.close()
        self._loop.call_later(_READER_CHECK_SECONDS, self._stop_if_reader_gone)

    def _stop_if_reader_gone(self) -> None:
        """Pending answers are not worth waiting for once nobody can read them."""
        if self._done.done():
            return
        if self._writer.is_reader_gone() and not self._exit_delay:
            self._writer.close()
            self.stop()
        else:
            self._loop.call_later(_READER_CHECK_SECONDS, self._stop_if_reader_gone)
