"""Serves the pipelines of one process, which share a listener, the faults and a journal."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NoReturn

import msgspec

from mcp_replay import system
from mcp_replay.errors import (
    EXIT_CHECK_FAILED,
    EXIT_OK,
    ServerUnavailableError,
    SignInNeededError,
    UsageError,
)
from mcp_replay.journal import Journal
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.runner import ListenerRunner
from mcp_replay.protocol.exchange import CRASH_REASON, Ending, Source
from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.replay.reports import tally
from mcp_replay.transports.listeners.config import OnListening, Service
from mcp_replay.utils import logs

if TYPE_CHECKING:
    from mcp_replay.answers.choosing import WrittenAnswers
    from mcp_replay.faults.injector import FaultInjector
    from mcp_replay.pipeline.traffic_logger import TrafficLogger


class Hooks(msgspec.Struct, frozen=True):
    """What the workbench or `intercept` attaches to the pipelines in its own process."""

    on_listening: OnListening | None = None
    traffic_loggers: "Mapping[Pipeline, TrafficLogger]" = {}
    behind_faults: Callable[[Pipeline, Source], Source] = lambda _, source: source
    alongside: Callable[[], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext
    has_client_failed: Callable[[], bool] = bool


class PipelineGroup:
    """One pipeline for each config. The configs agree on the listener, faults and journal."""

    def __init__(self, *configs: PipelineConfig) -> None:
        self._common, self.journal = configs[0], Journal(configs[0].journal)
        self.pipelines = [Pipeline(each, journal=self.journal) for each in configs]
        self._players = [each.player for each in self.pipelines if each.player]
        share_secrets([each.redactor.placeholders for each in self.pipelines])
        listener = self._common.listener
        self._has_one_client = listener.port is None and not listener.launcher_folder
        self.services: list[Service] = []
        self.faults: FaultInjector | None = None
        self.answers: WrittenAnswers | None = None
        if self._common.answers or self._common.takes_added_answers:
            self.enable_answers()
        if self._common.faults:  # Last: it reads the journal, which the others must follow by then.
            self._common.check_faults()
            self.enable_faults()

    def enable_answers(self) -> "WrittenAnswers":
        """Create the stage of written answers. It may start with none, and get them later."""
        from mcp_replay.answers.choosing import WrittenAnswers

        if self.answers is None:
            self.answers = WrittenAnswers(self._common.answers, self.journal)
            if self.answers.answers and len(self._players) == len(self.pipelines):
                self._check_tool_names(self.answers)
        return self.answers

    def enable_faults(self) -> "FaultInjector":
        """Create the fault stage. It may start with no scenario, and get its rules later."""
        from mcp_replay.faults.injector import FaultInjector

        if self.faults is None:
            listener = self._common.listener
            on_stdio = None if listener.launcher_folder else listener.port is None
            self.faults = FaultInjector(self._common.faults, self.journal, on_stdio=on_stdio)
        return self.faults

    def serve(self, hooks: Hooks | None = None) -> Ending:
        """Listen until the client, a signal or a failure ends it."""
        for each in self.pipelines:
            each.check_server()
        hooks = hooks or Hooks()
        runner = ListenerRunner(self._common.listener, hooks.on_listening)
        ending = system.run_loop(self._listen(runner, hooks))
        if self.faults is not None and not self.pipelines[0].config.is_captured:
            self.faults.counters.report_unfired()
        for player in self._players:
            player.loaded.conclude()
        for each in self.pipelines:
            each.reports.conclude()
        return ending

    def exit(self, ending: Ending) -> NoReturn:
        """Exit with the server's own status, or with a failure status if there were misses."""
        missed = [each for each in self.pipelines if each.reports.misses]
        for each in missed:
            name, misses = each.config.cassette or "the written answers", each.reports.misses
            logs.error(f"{misses} {'miss' if misses == 1 else 'misses'} in {name}", misses=misses)
        sources = sum((each.loaded.sources for each in self._players), Counter[str]())
        if sources.keys() - {"recorded", "miss"} and not self._common.is_run:
            logs.info(tally(sources, sum(each.reports.misses for each in missed)))
        if (self._players or missed) and ending.reason != CRASH_REASON:
            if missed or not self._has_one_client:
                sys.exit(EXIT_CHECK_FAILED if missed else EXIT_OK)
            if ending.how == "exit" and ending.is_failure:
                logs.info(f"as recorded in {self._common.cassette}, {ending.describe()}")
        if ending.status == 401:
            raise SignInNeededError(ending.describe())
        if ending.how in ("failed", "cut"):
            raise ServerUnavailableError(ending.describe())
        code = ending.code or 0
        if code < 0:
            system.exit_by_signal(-code)
        sys.exit(code)

    def _check_tool_names(self, answers: "WrittenAnswers") -> None:
        if listed := [name for each in self._players for name in each.tools().by_name]:
            for unknown in answers.unknown_tools(None, listed):
                if unknown.is_mistyped and not self._common.is_run:
                    raise UsageError(unknown.text)
                logs.warning(unknown.text)

    async def _listen(self, runner: ListenerRunner, hooks: Hooks) -> Ending:
        async with contextlib.AsyncExitStack() as stack:
            services, calls = self.services, None
            # Only a test's run may get its port after the first call.
            if self._common.listener.port is not None or self._common.takes_added_answers:
                from mcp_replay.pipeline.call_log import CallLog

                calls = CallLog()
            for each in self.pipelines:
                opening = each.source(runner.fail, hooks.has_client_failed)
                source = await stack.enter_async_context(opening)
                if each.config.is_relayed:
                    services.append(each.relay(source))
                    continue
                source = each.with_answers(source, self.answers) if self.answers else source
                if self.answers or each.config.replay.on_miss in ("generate", "tool-error"):
                    source = each.with_tasks(source)
                source, logger = hooks.behind_faults(each, source), hooks.traffic_loggers.get(each)
                services.append(each.service(source, self.faults, logger, calls))
            runner.stop_on_signals()
            async with hooks.alongside():
                return await runner.serve(services)
