"""A session on the stdin and stdout of a process that stays in the caller's hands."""

from mcp_replay.errors import MessageTooLargeError
from mcp_replay.protocol.exchange import CLOSED, Client, Ending, Exchange, Reply
from mcp_replay.protocol.message import Message
from mcp_replay.raw_client.process import WatchedProcess
from mcp_replay.transports.live.router import Router
from mcp_replay.transports.pipe_reader import LineReader
from mcp_replay.transports.pipe_writer import PipeWriter


class PipeSession:
    """Unlike the source for stdio, it never ends the process, and it can close either pipe."""

    def __init__(self, process: WatchedProcess, limit: int, client: Client) -> None:
        stdin, stdout = process.popen.stdin, process.popen.stdout
        assert stdin is not None
        assert stdout is not None
        self._stdin, self._stdout, self._client = stdin, stdout, client
        self._process, self._router = process, Router(client)
        self._writer = PipeWriter(stdin.fileno(), lambda: None)
        self.congestion = self._writer.congestion
        self._reader = LineReader(stdout.fileno(), limit, self._router, self._on_line, self._on_eof)
        self._ending: Ending | None = None

    def send(self, exchange: Exchange, reply: Reply) -> None:
        if self._ending is not None:
            reply.finish(self._ending)
        elif call := self._router.admit(exchange, reply):
            self._writer.write_message(call.sent)
            self._router.accepted(call)

    def abandon(self, exchange: Exchange) -> None:
        """A channel has no response to close."""

    def close(self) -> None:
        self._process.note_children()
        self._writer.when_flushed(self._close_stdin)

    def stop(self) -> None:
        self._close_stdin()
        self.close_stdout()

    def close_stdout(self) -> None:
        self._process.note_children()
        self._reader.close()
        self._stdout.close()

    def _close_stdin(self) -> None:
        self._writer.close()
        self._stdin.close()

    def _on_line(self, line: bytes) -> None:
        self._router.route(Message(line))

    def _on_eof(self, error: MessageTooLargeError | None) -> None:
        reason = f"from the server, {error}" if error else "the server closed its stdout"
        self._ending = Ending(CLOSED.how, reason=reason)
        self._router.finish_all(self._ending)
        self._client.ended(self._ending)
