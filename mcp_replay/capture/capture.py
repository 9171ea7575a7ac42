"""The connections that one test or one `with` block opens by itself, whatever the SDK."""

import functools
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcp_replay.capture.captured_server import CapturedServer
from mcp_replay.capture.naming import name_for, traits_of
from mcp_replay.errors import CassetteError, McpReplayError, UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.record_modes import RecordMode, action_for, may_need_server
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.runs.run import Run
from mcp_replay.runs.run_server import is_own_endpoint
from mcp_replay.transports.live.server import Server


class CaptureSettings(NamedTuple):
    folder: Path
    config: PipelineConfig  # What all the servers share.
    asked: RecordMode | None
    usual: RecordMode
    allows_misses: bool = False
    advice: Callable[[], str] = str  # To add to the error for a cassette that cannot be opened.

    @property
    def mode(self) -> RecordMode:
        return self.asked or self.usual

    def needs_server(self) -> bool:
        return may_need_server(self.mode, is_new=not any(self.folder.glob("*.jsonl")))


class Capture:
    """Each server gets a run of its own, at its first connection. Any thread may use it.

    `settings` is asked only then, so that a test with no connection costs nothing.
    """

    def __init__(
        self,
        settings: Callable[[], CaptureSettings],
        needs_server: Callable[[], bool] | None = None,
    ) -> None:
        self.settings = settings
        self.needs_server = needs_server or (lambda: settings().needs_server())
        self.open_connections = 0
        self.is_over = False
        # If each recorded server must be used, as for a check, the folder that has them.
        self.expected: Path | None = None
        self._servers: dict[Hashable, CapturedServer] = {}
        self._refusals: list[str] = []
        self._runs: list[Run] = []
        self._preparations: list[Callable[[Run], None]] = []
        self._lock = threading.RLock()

    @property
    def runs(self) -> dict[str, Run]:
        """By the names of their servers."""
        return {each.name: each.run for each in list(self._servers.values()) if each.run}

    @property
    def cassettes(self) -> list[Path]:
        servers = self._servers.values()
        return [path for e in servers for path in (e.cassette, e.failures_file, e.log_cassette)]

    @property
    def has_failed_connections(self) -> bool:
        return any(each.failures for each in self._servers.values())

    def with_each_run(self, prepare: Callable[[Run], None]) -> None:
        """Also with those that start later."""
        with self._lock:
            self._preparations.append(prepare)
            for run in self._runs:
                prepare(run)

    def connect(
        self, server: Server, headers: Mapping[str, str], *, signs_in: bool = False
    ) -> str | None:
        """The command or URL to use in its place, or None if it is one of ours already.

        The client sends its `headers` itself. It raises `Unreachable` if the connection is to fail.
        """
        if is_own_endpoint(server.url or server.command[0]):
            return None
        given = frozenset((*server.environment.items(), *headers.items(), server.stderr_file))
        key = server.transport, server.url, *server.command, server.folder, given, signs_in
        with self._lock:
            try:
                if self.is_over:
                    raise UsageError("a connection was opened after its test or block had ended")
                if key not in self._servers:
                    self._servers[key] = self._new_server(server, headers)
                return self._servers[key].connect()
            except CassetteError as error:
                raise self.refuse(f"{error}{self.settings().advice()}") from None
            except McpReplayError as error:
                raise self.refuse(str(error)) from None

    def refuse(self, problem: str) -> McpReplayError:
        """It fails the test, even if the code under test catches the error that this returns."""
        self._refusals.append(problem)
        return UsageError(f"mcp-replay: {problem}")

    def failures(self, *, is_client_done: bool) -> list[str]:
        """Beside those of its runs."""
        objections = [each.objection() for each in self._servers.values() if is_client_done]
        recorded = self.expected.glob("*.jsonl") if self.expected and is_client_done else ()
        unused = sorted(set(recorded).difference(self.cassettes))
        objections += [
            f"{each}: no connection was opened to its server. If that is right, delete the file"
            for each in unused
        ]
        return [*self._refusals, *filter(None, objections)]

    def end(self, *, keeps: bool) -> None:
        for each in self._servers.values():
            each.end(keeps=keeps)

    def _new_server(self, server: Server, headers: Mapping[str, str]) -> CapturedServer:
        settings = self.settings()
        common = settings.config
        with common.option_style.in_errors():
            lasting = sys.prefix, str(settings.folder), *common.replay.vars.values()
            variables = _temporary_places(server, lasting) | dict(common.replay.vars)
            config = replace(
                common,
                server=replace(server, sign_in=None).validated(),  # The client signs in by itself.
                replay=replace(common.replay, vars=variables),
                recording=replace(common.recording, oauth=bool(server.url)),
                is_captured=True,
            )
            description = config.server_description()
        assert description is not None
        traits = traits_of(
            server, headers, config.redactor().with_variables(config.replay.variables)
        )
        taken = [each.name for each in self._servers.values()]
        name = name_for(description, traits, settings.folder, taken)
        recording = replace(config.recording, traits=traits)
        config = replace(
            config, cassette=str(settings.folder / f"{name}.jsonl"), recording=recording
        )
        start = functools.partial(self._start, settings)
        return CapturedServer(config, description, settings.mode, start)

    def _start(self, settings: CaptureSettings, config: PipelineConfig) -> Run:
        assert config.server is not None
        servers = RunConfig.single(config, config.server.transport)
        with config.option_style.in_errors():
            run = Run(servers, lambda each: action_for(each, settings.asked, settings.usual))
        run.allows_misses, run.peers = settings.allows_misses, self._runs
        self._runs.append(run)
        for prepare in self._preparations:
            prepare(run)
        return run


def expects_all(mode: RecordMode, *, is_strict: bool) -> bool:
    return mode == "check" or (is_strict and mode != "all")


def _temporary_places(server: Server, lasting: Collection[str]) -> dict[str, str]:
    """Variables for the temporary files and folders that it gets, unless they hold `lasting`."""
    words = *server.command[1:], str(server.folder or ""), *server.environment.values()
    pattern = re.escape(os.path.join(tempfile.gettempdir(), "")) + r"(?!pytest-of-)[\w.-]{6,}"
    found = dict.fromkeys(each for word in words for each in re.findall(pattern, word))
    places = [e for e in found if not any(Path(other).is_relative_to(e) for other in lasting)]
    return {f"temp{number}": each for number, each in enumerate(places, 1)}
