"""Builds the pipeline that a `PipelineConfig` describes, and runs it."""

import contextlib
import gc
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

from mcp_replay import system
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.errors import (
    EXIT_CHECK_FAILED,
    EXIT_OK,
    CassetteError,
    ServerUnavailableError,
    SignInNeededError,
)
from mcp_replay.journal import Journal
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.protocol.exchange import CRASH_REASON, Ending, Source
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.transports.listeners.config import OnListening
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette

if TYPE_CHECKING:  # Clients start us once for each test, so a stage is imported only if it is used.
    from mcp_replay.faults.injector import FaultInjector
    from mcp_replay.pipeline.new_take import NewTake
    from mcp_replay.pipeline.traffic_logger import Kept, TrafficLogger
    from mcp_replay.replay.player import Player

# Collect garbage less often, for speed with many clients, but still free ended sessions soon.
_COLLECTOR_THRESHOLDS = 7000, 2, 2


@dataclass(frozen=True)
class Hooks:
    """What the workbench or `intercept` attaches to a pipeline in its own process."""

    on_listening: OnListening | None = None
    traffic_logger: "TrafficLogger | None" = None
    behind_faults: Callable[[Source], Source] = lambda source: source
    alongside: Callable[[], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext
    has_client_failed: Callable[[], bool] = bool


class Pipeline:
    """listener ⇄ traffic logger ⇄ faults ⇄ player, or recorder and live server.

    The constructor loads the cassette, unless it is given, and the scenarios. It starts nothing.
    """

    def __init__(self, config: PipelineConfig, cassette: Cassette | None = None) -> None:
        self.config, self.redactor = config, config.redactor()
        logs.set_redaction(self.redactor.text)
        self.journal = Journal(config.journal)
        self._player: Player | None = None
        self._ignored = list(config.replay.ignore)
        if config.cassette is not None:
            # The cassette lives as long as the process, so keep the garbage collector off it.
            gc.disable()
            cassette = cassette or read_cassette(find_cassette(config.cassette))
            self._player = self._player_of(cassette, config.cassette)
            self._ignored += [each for take in cassette.takes for each in take.settings.ignore]
            gc.freeze()
            gc.set_threshold(*_COLLECTOR_THRESHOLDS)
            gc.enable()
        self._take: NewTake | None = None
        if config.recording.path is not None:
            from mcp_replay.pipeline import new_take

            self._take = new_take.NewTake(config, self.redactor, cassette, self.journal)
        self.faults: FaultInjector | None = None
        if config.faults:  # Last: it reads the journal, which the others must follow by then.
            self.enable_faults()

    def enable_faults(self) -> "FaultInjector":
        """Create the fault stage. It may start with no scenario, and get its rules later."""
        from mcp_replay.faults.injector import FaultInjector

        if self.faults is None:
            on_stdio = self.config.listener.port is None
            self.faults = FaultInjector(self.config.faults, self.journal, on_stdio=on_stdio)
        return self.faults

    def check_server(self) -> None:
        """Fail now if the source is a live server that cannot be found."""
        if self._player is None and self.config.server is not None:
            self.config.server.check()

    @contextlib.asynccontextmanager
    async def source(
        self,
        on_failure: Callable[[CassetteError], None] = lambda _: None,
        has_client_failed: Callable[[], bool] = bool,
    ) -> AsyncIterator[Source]:
        """Open the player or the live server. `on_failure` is called if recording fails."""
        config, player, server = self.config, self._player, self.config.server
        if player is not None and self._take is None:
            yield player
            return
        from mcp_replay.transports.live.source import for_any_client, live_source

        assert server is not None
        if config.redacts_server_log or config.caller.is_hosted:
            server = replace(server, on_stderr=logs.relay(self.redactor.line))
        with contextlib.ExitStack() as recording:
            async with live_source(server, config.listener.limit, self.redactor) as live:

                def connect() -> Source:
                    if self._take is None:
                        return for_any_client(live, server)
                    recorder = self._take.recording(live, on_failure, has_client_failed)
                    return for_any_client(recording.enter_context(recorder), server)

                if player is not None:
                    from mcp_replay.pipeline.new_episodes import new_episodes

                    yield new_episodes(player, server, connect)
                elif config.share_session:
                    from mcp_replay.pipeline.shared_session import SharedSession

                    async with contextlib.aclosing(SharedSession(connect())) as shared:
                        yield shared
                else:
                    yield connect()

    def serve(self, hooks: Hooks | None = None) -> Ending:
        """Listen until the client, a signal or a failure ends it."""
        self.check_server()
        hooks = hooks or Hooks(traffic_logger=self._hosted_logger())
        runner = ListenerRunner(self.config.listener, hooks.on_listening)

        async def main() -> Ending:
            async with self.source(runner.fail, hooks.has_client_failed) as source:
                return await self._listen(runner, hooks.behind_faults(source), hooks)

        ending = system.run_loop(main())
        if self.faults is not None:
            self.faults.counters.report_unfired()
        if self._player is not None:
            self._player.conclude()
        return ending

    def exit(self, ending: Ending) -> NoReturn:
        """Exit with the server's own status, or with a failure status if there were misses."""
        name, misses = self.config.cassette, self._player.misses if self._player else 0
        if misses:
            logs.error(f"{misses} {'miss' if misses == 1 else 'misses'} in {name}", misses=misses)
        if self._player is not None and ending.reason != CRASH_REASON:
            if misses or self.config.listener.port is not None:
                sys.exit(EXIT_CHECK_FAILED if misses else EXIT_OK)
            if ending.how == "exit" and ending.is_failure:
                logs.info(f"as recorded in {name}, {ending.describe()}")
        if ending.status == 401:
            raise SignInNeededError(ending.describe())
        if ending.how in ("failed", "cut"):
            raise ServerUnavailableError(ending.describe())
        code = ending.code or 0
        if code < 0:
            system.exit_by_signal(-code)
        sys.exit(code)

    def _player_of(self, cassette: Cassette, name: str) -> "Player":
        from mcp_replay.replay.player import Player

        config = self.config
        # A file that was given to --journal is for the fault counters alone.
        journal = self.journal if config.caller.is_hosted else Journal()
        return Player(cassette, name, config.replay, self.redactor, config.caller, journal)

    def _hosted_logger(self) -> "TrafficLogger | None":
        config, redactor = self.config, self.redactor
        if not config.caller.is_hosted:
            return None
        from mcp_replay.pipeline.traffic_logger import TrafficLogger

        if config.cassette is not None:
            redactor = redactor.replaying(find_cassette(config.cassette))
        keeps: Kept = "calls" if config.caller.is_python else "beginnings"
        return TrafficLogger(self.journal, redactor, keeps=keeps, ignored=self._ignored)

    async def _listen(self, runner: ListenerRunner, source: Source, hooks: Hooks) -> Ending:
        player, faults, logger = self._player, self.faults, hooks.traffic_logger
        tools = player.tools if player else ToolCatalogue

        def reset() -> None:
            if faults is not None:
                faults.counters.rewind()
            if player is not None:
                player.rewind()

        if faults is not None:
            on_server_answer = logger.note_server_answer if logger else None
            postponement = self.config.fault_postponement
            source = faults.before(source, runner, tools(), on_server_answer, postponement)
        if logger is not None:
            source = logger.before(source, tools())
        server = self.config.server
        live_transport = server.transport if server and not player else None
        runner.stop_on_signals()
        async with hooks.alongside():
            return await runner.serve(source, live_transport, reset if faults or player else None)
