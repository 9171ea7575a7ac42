"""Makes one run: starts the server, plays a script to it, and ends it."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcp_replay import system
from mcp_replay.chaos.results import Result
from mcp_replay.chaos.threads import run_in_threads
from mcp_replay.chaos.trials import Trial
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.chaos_server.ending import end_run
from mcp_replay.chaos_server.judging import judge
from mcp_replay.chaos_server.playing import Play
from mcp_replay.chaos_server.script import Script
from mcp_replay.chaos_server.target import Abandoned, Instance, Target
from mcp_replay.drift.rerun import Secrets
from mcp_replay.protocol.message import Message
from mcp_replay.raw_client.clients import raw_clients
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.utils.terminal import shorten

T = TypeVar("T")

_POLL_SECONDS = 0.1
_LONGEST_REDACTED = 2**13  # Of a longer message, only this much is searched and shown.
_LONGEST_TEXT = 400
_ENDING_FINDINGS = frozenset(("crashed", "orphan"))


class ServerRunner:
    """Any thread may use it."""

    def __init__(self, target: Target, redactor: Redactor, secrets: Secrets, limit: int) -> None:
        self.target, self.is_abandoned = target, threading.Event()
        self._redactor, self._secrets, self._limit = redactor, secrets, limit
        self._redacting = threading.RLock()

    def redact(self, text: str) -> str:
        with self._redacting:
            return self._redactor.text(text)

    def in_thread(self, work: Callable[[], T]) -> T:
        """No signal interrupts a thread, so each process that it starts is also ended."""
        return run_in_threads(lambda each: each(), [work], 1, self.is_abandoned)[0]

    def in_loop(self, work: Callable[[], Awaitable[T]]) -> T:
        async def main() -> T:
            task = asyncio.ensure_future(work())
            while not task.done():
                await asyncio.wait([task], timeout=_POLL_SECONDS)
                if self.is_abandoned.is_set():
                    raise Abandoned
            return task.result()

        return system.run_loop(main())

    def run(self, trial: Trial, script: Script, *, is_rehearsal: bool = False) -> ServerCase:
        began = time.time()
        with self.target.instance(self.is_abandoned) as instance:
            return self.in_loop(lambda: self._play(instance, trial, script, began, is_rehearsal))

    def judge(self, case: ServerCase) -> Result:
        return judge(case, self.redact)

    async def _play(
        self, instance: Instance, trial: Trial, script: Script, began: float, is_rehearsal: bool
    ) -> ServerCase:
        async with raw_clients(
            instance.server,
            script.manners,
            instance.started,
            instance.process,
            limit=self._limit,
            hide=self._hide,
        ) as clients:
            play = Play(script, trial.scenario, clients, self._secrets, is_rehearsal=is_rehearsal)
            await play.run()
            # A server that ends badly after a clean run does so after each.
            is_news = _ENDING_FINDINGS.isdisjoint(script.usual_findings)
            judges_end = is_news or any(each.is_departure for each in play.fired)
            fate = await end_run(instance, clients, play.client, judges_end=judges_end)
            seconds = time.time() - began
            clients.traffic.close()
        with self._redacting:
            events = clients.traffic.written_events(self._text_of, self._redactor.text)
        return ServerCase(
            trial=trial,
            script=script,
            events=events,
            traffic=clients.traffic,
            performed=play.performed,
            fired=play.fired,
            seen=play.seen,
            fate=fate,
            began=began,
            seconds=seconds,
        )

    def _hide(self, secret: str, name: str) -> None:
        with self._redacting:
            self._redactor.placeholders.watch(secret, name)

    def _text_of(self, message: Message) -> str:
        raw = message.raw.strip()
        if len(raw) <= _LONGEST_REDACTED:
            text = self._redactor.message(message).raw.strip().decode(errors="backslashreplace")
            return shorten(text, _LONGEST_TEXT)
        start = self._redactor.text(raw[:_LONGEST_REDACTED].decode(errors="backslashreplace"))
        return f"{shorten(start, _LONGEST_TEXT)} ({len(raw):,} bytes)"
