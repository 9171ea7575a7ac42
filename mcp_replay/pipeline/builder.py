"""Builds the pipeline of one server, as a `PipelineConfig` describes it."""

import contextlib
import gc
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_replay.cassette.reader import Cassette
from mcp_replay.errors import CassetteError
from mcp_replay.journal import Journal, Reset, Started
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.secret_watch import SecretWatch
from mcp_replay.protocol.exchange import ListenerControl, Source
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.refusals import Refusals
from mcp_replay.replay.reports import Reports
from mcp_replay.transports.listeners.config import Service
from mcp_replay.utils import logs

if TYPE_CHECKING:  # Clients start us once for each test, so a stage is imported only if it is used.
    from mcp_replay.answers.choosing import WrittenAnswers
    from mcp_replay.faults.injector import FaultInjector
    from mcp_replay.pipeline.call_log import CallLog
    from mcp_replay.pipeline.new_take import NewTake
    from mcp_replay.pipeline.traffic_logger import Kept, TrafficLogger
    from mcp_replay.protocol.made_up_tasks import TaskStage
    from mcp_replay.replay.player import Player

# Collect garbage less often, for speed with many clients, but still free ended sessions soon.
_COLLECTOR_THRESHOLDS = 7000, 2, 2
# Larger answers are not searched just in case that the server's stderr repeats a secret of theirs.
_LARGEST_WATCHED = 2**16


class Pipeline:
    """traffic logger ⇄ faults ⇄ written answers ⇄ player, or recorder and live server.

    The constructor loads the cassette, unless it is given. It starts nothing.
    """

    def __init__(
        self,
        config: PipelineConfig,
        cassette: Cassette | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.config, self.redactor = config, config.redactor()
        logs.set_redaction(self.redactor.text)
        self.journal = (journal or Journal()).of_server(config.name)
        self.player: Player | None = None
        self.new_server_log: Callable[[], Callable[[str], None] | None] = lambda: None
        self._cassette_path: Path | None = None
        self._ignored = list(config.replay.ignore)
        self._tasks: TaskStage | None = None
        # Otherwise, a file that was given to --journal is for the counters alone.
        reported = self.journal if config.is_run else Journal()
        self.reports = Reports(reported, self.redactor.text, logs_misses=config.logs_misses)
        if config.source != "server":
            # The cassette lives as long as the process, so keep the garbage collector off it.
            gc.disable()
            cassette = cassette or config.cassette_to_replay()
            self.player = self._player_of(cassette)
            self._cassette_path = cassette.path if cassette.events else None
            self._ignored += [each for take in cassette.takes for each in take.settings.ignore]
            gc.freeze()
            gc.enable()
        gc.set_threshold(*_COLLECTOR_THRESHOLDS)
        self._take: NewTake | None = None
        if config.recording.path is not None:
            from mcp_replay.pipeline import new_take

            self._take = new_take.NewTake(config, self.redactor, cassette, self.journal)

    def check_server(self) -> None:
        """Fail now if the source is a live server that cannot be found."""
        if self.player is None and self.config.server is not None:
            with self.config.naming_server():
                self.config.server.check()

    @contextlib.asynccontextmanager
    async def source(
        self,
        on_failure: Callable[[CassetteError], None] = lambda _: None,
        has_client_failed: Callable[[], bool] = bool,
    ) -> AsyncIterator[Source]:
        """Open the player or the live server. `on_failure` is called if recording fails."""
        config, player, server = self.config, self.player, self.config.server
        only_reads = config.replay.on_miss == "live"
        if player is not None and self._take is None and not (only_reads and server):
            yield player
            return
        from mcp_replay.transports.live.source import for_any_client, live_source

        assert server is not None
        server = replace(server, clean_stderr=self.redactor.continuation)
        if config.redacts_server_log:
            server = replace(
                server, new_log=lambda: logs.relay(self.redactor.line, self.new_server_log())
            )
        with contextlib.ExitStack() as recording:
            async with live_source(server, config.listener.limit, self.redactor) as live:

                def connect() -> Source:
                    if self._take is None:
                        return for_any_client(live, server)
                    recorder = self._take.recording(live, on_failure, has_client_failed)
                    return for_any_client(recording.enter_context(recorder), server)

                if player is not None:
                    from mcp_replay.pipeline.new_episodes import new_episodes

                    yield new_episodes(player, server, connect, only_reads=only_reads)
                elif config.share_session:
                    from mcp_replay.pipeline.shared_session import SharedSession

                    async with contextlib.aclosing(SharedSession(connect())) as shared:
                        yield shared
                else:
                    yield connect()

    def with_answers(self, source: Source, answers: "WrittenAnswers") -> Source:
        from mcp_replay.answers.stage import AnswerStage

        config, player = self.config, self.player
        refusals = Refusals((), ToolCatalogue, self.reports, are_misses=config.refusals_are_misses)
        stage = AnswerStage(
            answers=answers,
            source=source,
            server=config.name_for_rules,
            reports=self.reports,
            tools=player.tools() if player else ToolCatalogue(),
            refusals=player.loaded.refusals if player else refusals,
            is_replay=player is not None,
            has_no_cassette=config.source == "answers",
            shares_answers=bool(config.name),
        )
        if player and player.loaded.generator:
            player.loaded.generator.written_tools = stage.written_tools
        return stage

    def with_tasks(self, source: Source) -> Source:
        from mcp_replay.protocol.made_up_tasks import TaskStage

        self._tasks = TaskStage(source)
        return self._tasks

    def service(
        self,
        source: Source,
        faults: "FaultInjector | None",
        logger: "TrafficLogger | None",
        calls: "CallLog | None",
    ) -> Service:
        """Put the other stages in front of the source, for a listener."""
        config, player, logger = self.config, self.player, logger or self._own_logger()
        tools = player.tools if player else ToolCatalogue
        live_transport = config.server.transport if config.server and not player else None

        def source_for(listener: ListenerControl) -> Source:
            staged = source
            if faults is not None:
                from mcp_replay.faults.call import SharedState

                shared = SharedState(
                    config.name_for_rules,
                    listener,
                    tools(),
                    on_server_answer=logger.note_server_answer if logger else None,
                    postponement=config.fault_postponement,
                    on_fault=player.note_fault if player else None,
                    live_transport=live_transport,
                )
                staged = faults.before(source, shared)
            if calls is not None:
                staged = calls.before(staged, config.name, self.redactor)
            if logger is not None:
                return logger.before(staged, tools())
            if player is None and self._take is not None:  # The recorder sees everything.
                return staged
            largest = _LARGEST_WATCHED if config.server else 0
            return SecretWatch(staged, self.redactor, largest_answer=largest)

        def note_launch(pid: int, launched: float, environment: Mapping[str, str]) -> None:
            self.redactor.learn_client_environment(environment)
            self.journal.write(Started(pid, on_stdio=True, launched=launched))

        def reset() -> None:
            if faults is not None or config.answers:
                self.journal.write(Reset())
            if calls is not None:
                calls.reset(config.name)
            if player is not None:
                player.rewind()
            if self._tasks is not None:
                self._tasks.reset()

        is_own_process = config.listener.port is None and not config.listener.launcher_folder
        if player and faults and is_own_process and faults.may_have_restarted():
            player.loaded.excuses.is_restart = True
        if calls is not None:
            calls.follow_misses(self.reports.journal, config.name, self.redactor)
        return Service(
            name=config.name,
            source_for=source_for,
            live_transport=live_transport,
            reset=reset if faults or player or config.answers else None,
            note_launch=note_launch,
            report=calls.report if calls else None,
        )

    def relay(self, source: Source) -> Service:
        """Offer the live server with no faults, no written answers and no events."""
        config = self.config
        assert config.server is not None
        watch = SecretWatch(source, self.redactor, largest_answer=config.listener.limit)
        return Service(
            name=config.name,
            source_for=lambda _: watch,
            live_transport=config.server.transport,
            reset=None,
            note_launch=lambda _, __, given: self.redactor.learn_client_environment(given),
        )

    def _player_of(self, cassette: Cassette) -> "Player":
        from mcp_replay.replay.loaded import LoadedCassette
        from mcp_replay.replay.player import Player

        config = self.config
        loaded = LoadedCassette(
            cassette,
            config.cassette,
            config.replay,
            self.redactor,
            self.reports,
            test=config.test,
            remedy=config.remedy,
            shares_state=config.is_run,
            offers_loose=config.offers_loose,
            only_warns=config.only_warns,
            refusals_are_misses=config.refusals_are_misses,
            # Of several servers, another may use an option.
            warns_of_unused=not (config.name or config.is_captured),
            option_style=config.option_style,
        )
        return Player(loaded)

    def _own_logger(self) -> "TrafficLogger | None":
        config, redactor = self.config, self.redactor
        if not config.is_run:
            return None
        from mcp_replay.pipeline.traffic_logger import TrafficLogger

        if self._cassette_path is not None:
            redactor = redactor.replaying(self._cassette_path)
        keeps: Kept = "calls" if config.logs_whole_calls else "beginnings"
        return TrafficLogger(self.journal, redactor, keeps=keeps, ignored=self._ignored)
