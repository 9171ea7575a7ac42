"""The take that a pipeline records: its settings, its writer and its recorder."""

import contextlib
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.redacting import learn_settings, redacted_server
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import CassetteError, McpReplayError, UsageError
from mcp_replay.journal import Journal, RecorderFailed
from mcp_replay.pipeline.adding import AddingWriter
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.overwrite import ReplacingWriter
from mcp_replay.pipeline.recorder import Recorder
from mcp_replay.protocol.exchange import Source
from mcp_replay.redaction.redactor import Redactor


class NewTake:
    """A take that is still to be written. `extended` is the cassette that it adds episodes to."""

    def __init__(
        self,
        config: PipelineConfig,
        redactor: Redactor,
        extended: Cassette | None,
        journal: Journal,
    ) -> None:
        assert config.server is not None
        self._config, self._server = config.recording, config.server
        self._journal, self._is_on_port = journal, config.listener.port is not None
        self._settings, self._is_extension = config.take_settings(), extended is not None
        if extended is not None:
            self._settings = inherited(self._settings, extended, redactor)
        self._redactor = redactor.with_variables(config.replay.variables)

    def open(self) -> CassetteWriter:
        config = self._config
        server = redacted_server(self._redactor, self._server.description())
        assert config.path is not None
        path = config.path.expanduser()
        if config.overwrite:
            return ReplacingWriter(
                path, server, self._settings, self._redactor, is_on_port=self._is_on_port
            )
        if not (config.begun or self._is_extension):
            return AddingWriter(path, server, self._settings, self._redactor)
        begun_id = config.begun.id if config.begun else None
        return CassetteWriter(path, server, self._settings, begun_id, self._redactor)

    @contextlib.contextmanager
    def recording(
        self,
        live: Source,
        on_failure: Callable[[CassetteError], None],
        has_client_failed: Callable[[], bool],
    ) -> Iterator[Source]:
        """Put a recorder in front of `live`. The take is finished when the block ends."""

        def fail(error: CassetteError) -> None:
            self._note_failure(error)
            on_failure(error)

        begun = self._config.begun
        failure: str | None = "the command failed"
        with self._noting_failure():
            writer = self.open()
        try:
            recorder = Recorder(
                live,
                writer,
                self._redactor,
                fail,
                is_http_server=self._server.transport == "http",
                began=begun.began if begun else None,
            )
            yield recorder
            if recorder.failure is None:
                failure = "the client failed" if has_client_failed() else None
        finally:
            with self._noting_failure():
                writer.finish(failure)

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except CassetteError as error:
            self._note_failure(error)
            raise

    def _note_failure(self, error: CassetteError) -> None:
        """Tell the process that began the take. If this fails too, the journal's seal does."""
        if self._config.begun:
            with contextlib.suppress(McpReplayError):
                self._journal.write(RecorderFailed(str(error)))


def inherited(given: TakeSettings, cassette: Cassette, redactor: Redactor) -> TakeSettings:
    """Merge the given settings with those saved in the cassette, and apply its redaction rules."""
    saved = cassette.takes[-1].settings if cassette.takes else TakeSettings()
    if saved.redact and not given.redact:
        raise UsageError(
            f"{cassette.path} was recorded with --redact. A pattern may spell its secret, so it "
            "was not saved: give it again"
        )
    learn_settings(redactor, cassette)
    return replace(
        given,
        ignore=_merged(saved.ignore, given.ignore),
        ignore_result=_merged(saved.ignore_result, given.ignore_result),
        redact_env=_merged(saved.redact_env, given.redact_env),
        keep=_merged(saved.keep, given.keep),
        read_only=_merged(saved.read_only, given.read_only),
    )


def _merged(saved: list[str], given: list[str]) -> list[str]:
    return list(dict.fromkeys(saved + given))
