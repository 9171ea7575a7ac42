"""The source for a live server on stdio: one child process for each session."""

import asyncio
import atexit
import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable

from mcp_replay import system
from mcp_replay.errors import MessageTooLargeError, ServerUnavailableError
from mcp_replay.protocol.exchange import STOPPED, Client, Ending, Exchange, Reply, Session
from mcp_replay.protocol.message import Message
from mcp_replay.transports.live.router import Router
from mcp_replay.transports.live.server import CLIENT_ENVIRONMENT, Server
from mcp_replay.transports.live.stderr_relay import relay_stderr
from mcp_replay.transports.pipe_reader import LineReader
from mcp_replay.transports.pipe_writer import PipeWriter

_EXIT_SECONDS = 5  # For a server with nothing left to answer.
# SDK clients give us two seconds between their own SIGTERM and SIGKILL.
_TERMINATE_SECONDS = 1.5
_CLEANING_SECONDS = 15  # The token scanner may have to be loaded for the last lines of stderr.
_LONGEST_LOG_LINE = 2**20


def open_stdio_session(server: Server, limit: int, client: Client) -> Session:
    try:
        return _StdioSession(server, limit, client)
    except ServerUnavailableError as error:
        reason = str(error)
    except OSError as error:
        reason = f"cannot start the server: '{server.command[0]}': {error.strerror}"
    except ValueError as error:  # Text that the locale cannot encode, or a bad variable name.
        reason = f"cannot start the server with this command and environment: {error}"
    return _FailedSession(client, Ending("failed", reason=reason))


class _StdioSession:
    def __init__(self, server: Server, limit: int, client: Client) -> None:
        self._client = client
        self._loop = asyncio.get_running_loop()
        self._router = Router(client)
        self._child = _ChildProcess(server, self._on_exit)
        # A server that stops reading is about to exit, and its status says more.
        self._writer = PipeWriter(self._child.stdin.fileno(), lambda: None)
        self.congestion = self._writer.congestion
        stdout = self._child.stdout.fileno()
        self._reader = LineReader(stdout, limit, self._router, self._on_line, self._on_eof)
        self._status: int | None = None
        self._ending: Ending | None = None  # Set if we ended the child.
        self._is_closing = self._is_at_eof = self._is_ended = False

    def send(self, exchange: Exchange, reply: Reply) -> None:
        if self._is_ended:
            reply.finish(self._ending or STOPPED)
        elif call := self._router.admit(exchange, reply):
            self._write(call.sent)
            self._router.accepted(call)

    def abandon(self, exchange: Exchange) -> None:
        if cancellation := self._router.abandon(exchange):
            self._write(cancellation)

    def close(self) -> None:
        self._is_closing = True
        self._writer.when_flushed(self._close_stdin)
        self._expect_exit()

    def stop(self) -> None:
        self._terminate(STOPPED)

    def _write(self, message: Message) -> None:
        self._writer.write_message(message)

    def _close_stdin(self) -> None:
        self._writer.close()
        self._child.stdin.close()

    def _expect_exit(self) -> None:
        if not self._router.awaits_answers:
            self._is_closing = False
            self._loop.call_later(_EXIT_SECONDS, self.stop)

    def _terminate(self, ending: Ending) -> None:
        if self._status is None and self._ending is None:
            self._ending = ending
            self._close_stdin()
            self._child.terminate()

    def _on_line(self, line: bytes) -> None:
        self._router.route(Message(line))
        if self._is_closing:
            self._expect_exit()

    def _on_eof(self, error: MessageTooLargeError | None) -> None:
        self._is_at_eof = True
        if error is not None:
            refusal = Ending("failed", reason=f"from the server, {error}")
            self._terminate(refusal)
            self._ending = refusal
        elif self._router.awaits_answers:
            silence = Ending("failed", reason="the server closed its stdout")
            self._loop.call_later(_EXIT_SECONDS, self._terminate, silence)
        else:
            self._loop.call_later(_EXIT_SECONDS, self.stop)
        self._end()

    def _on_exit(self, status: int) -> None:
        self._status = status
        self._reader.drain()
        self._end()

    def _end(self) -> None:
        if self._status is None or not self._is_at_eof or self._is_ended:
            return
        self._is_ended = True
        self._close_stdin()
        self._child.stdout.close()
        self._ending = self._ending or Ending("exit", self._status)
        self._router.finish_all(self._ending)
        self._client.ended(self._ending)


class _FailedSession:
    def __init__(self, client: Client, ending: Ending) -> None:
        self._ending = ending
        asyncio.get_running_loop().call_soon(client.ended, ending)

    def send(self, exchange: Exchange, reply: Reply) -> None:
        reply.finish(self._ending)

    def abandon(self, exchange: Exchange) -> None:
        pass

    def close(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def congestion(self) -> None:
        return None


class _ChildProcess:
    """A server process in its own process group, which is killed when the server exits."""

    def __init__(self, server: Server, on_exit: Callable[[int], None]) -> None:
        environment = {**CLIENT_ENVIRONMENT.get({}), **os.environ, **server.environment}
        file = server.stderr_file
        with open(file, "ab") if file else contextlib.nullcontext(subprocess.PIPE) as stderr:
            self._group = system.ProcessGroup(
                [server.executable(), *server.command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                env={name: part for name, part in environment.items() if name not in server.unset},
                cwd=server.folder,
            )
        self._process = self._group.process
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self._loop = asyncio.get_running_loop()
        self._is_gone = self._is_cleaning = self._must_end = False
        atexit.register(self._kill)
        self._on_stderr = server.new_log() if server.new_log else None
        self._clean_stderr = server.clean_stderr
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._wait, args=(on_exit,), daemon=True).start()

    def terminate(self) -> None:
        self._must_end = True
        if not self._is_gone:
            self._group.terminate()
        self._loop.call_later(_TERMINATE_SECONDS, self._kill)

    def _kill(self) -> None:
        if not self._is_gone:  # Its process id may have been reused.
            self._group.kill()

    def _read_stderr(self) -> None:
        if self._process.stderr is None:
            return
        descriptor = self._process.stderr.fileno()
        if self._on_stderr is None:
            relay_stderr(descriptor, self._clean_in_turn)
        else:
            with open(descriptor, encoding="utf-8", errors="replace", closefd=False) as lines:
                while line := lines.readline(_LONGEST_LOG_LINE):
                    self._is_cleaning = True
                    self._on_stderr(line.removesuffix("\n"))
                    self._is_cleaning = False
        self._process.stderr.close()

    def _clean_in_turn(self, text: str, before: str) -> str:
        """A server may log a request before the loop has finished searching it for secrets."""
        turn = threading.Event()
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(turn.set)
            while not turn.wait(0.1) and self._loop.is_running():
                pass
        self._is_cleaning = True
        cleaned = self._clean_stderr(text, before)
        self._is_cleaning = False
        return cleaned

    def _await_stderr(self) -> None:
        """Its last lines often say why it exited. Another process may keep the pipe open."""
        began = last_busy = time.monotonic()
        while self._stderr_reader.is_alive():
            now = time.monotonic()
            if self._is_cleaning and not self._must_end and now - began < _CLEANING_SECONDS:
                last_busy = now
            if now - last_busy > _TERMINATE_SECONDS:
                return
            self._stderr_reader.join(0.05)

    def _wait(self, on_exit: Callable[[int], None]) -> None:
        status = self._process.wait()
        # A launcher such as npx may exit before the server that it started.
        deadline = time.monotonic() + _TERMINATE_SECONDS
        self._group.terminate()
        while self._group.is_ending() and time.monotonic() < deadline:
            time.sleep(0.01)
        self._kill()
        self._is_gone = True
        atexit.unregister(self._kill)
        self._await_stderr()
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(on_exit, status)
