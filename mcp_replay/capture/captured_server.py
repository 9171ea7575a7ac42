"""One server that a client has connected to by itself."""

from collections.abc import Callable
from pathlib import Path

from mcp_replay.capture.error_log import ErrorLog
from mcp_replay.capture.naming import UNREACHABLE
from mcp_replay.capture.unreachable import Failures, read_failures, write_failures
from mcp_replay.cassette.format import ServerDescription
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import RecordMode, starts_live
from mcp_replay.runs.run import Run
from mcp_replay.utils.files import has_content


class Unreachable(Exception):
    """The client is to fail as it would with no such server. The text says why."""


class CapturedServer:
    def __init__(
        self,
        config: PipelineConfig,
        description: ServerDescription,
        mode: RecordMode,
        start: Callable[[PipelineConfig], Run],
    ) -> None:
        self.cassette = Path(config.cassette or "")
        self.name = self.cassette.stem
        self.run: Run | None = None
        self.failures_file = self.cassette.with_name(f"{self.name}{UNREACHABLE}.jsonl")
        self._config, self._description, self._mode, self._start = config, description, mode, start
        self._recorded, self.failures = read_failures(self.failures_file), Failures()
        is_new = not (self._recorded or has_content(self.cassette))
        self._is_live = starts_live(mode, is_new=is_new) and not config.faults
        self._connections = 0
        self.log_cassette = self.cassette.with_name(f"{self.name}.stderr.jsonl")
        file = config.server and config.server.stderr_file
        self._log = ErrorLog(file, self.log_cassette) if file else None

    def connect(self) -> str:
        """Returns the command or the URL that the client is to use in place of its own."""
        self._connections += 1
        reason = self._why_unreachable() if self._is_live else self._recorded.get(self._connections)
        if reason is not None:
            self.failures[self._connections] = reason
            raise Unreachable(reason)
        self.run = self.run or self._start(self._config)
        if self._log is not None:
            (self._log.record if self._is_live else self._log.replay)(self._connections)
        return self.run.endpoints.endpoint("url" if self._description.url else "command")

    def objection(self) -> str | None:
        """Why its failed connections fail a client that has passed."""
        if not self._is_live or self.failures.keys() == self._recorded.keys():
            return None
        reason = next(iter(self.failures.values()), "")
        if self._mode == "check":
            return f"drift: {self.cassette}: other connections fail than when it was recorded"
        if self.run is None and has_content(self.cassette):
            return f"{self.cassette} could not be recorded: {reason}"
        return None

    def end(self, *, keeps: bool) -> None:
        """For what it has beside its run's cassette."""
        if keeps and self._is_live and self._mode != "check":
            write_failures(self.failures_file, self._description, self.failures)
            if self._log and (run := self.run):
                hide = self._config.replay.variables.hide
                self._log.keep(lambda text: hide(run.endpoints.clean(text)))
        if self._log is not None:
            self._log.close()

    def _why_unreachable(self) -> str | None:
        server = self._config.server
        assert server is not None
        try:
            server.check()
        except ServerUnavailableError as error:
            # Without the port, which would change the file in each recording.
            reason = str(error).replace(server.address, "the server") if server.url else str(error)
            redactor = self._config.redactor().with_variables(self._config.replay.variables)
            return redactor.text(reason)
        return None
