"""Runs our own client on a pipeline, in the place of a listener."""

import asyncio
import functools
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcp_replay import system
from mcp_replay.errors import CassetteError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.protocol.exchange import Source

T = TypeVar("T")


def run_on(pipeline: Pipeline, work: Callable[[Source], Awaitable[T]]) -> T:
    """A signal cancels `work`, so that its requests are cancelled and the server is stopped."""
    signals: list[int] = []

    async def main() -> T:
        task = asyncio.current_task()

        def interrupt(number: int) -> None:
            signals.append(number)
            if task is not None:
                task.cancel()

        for number in (signal.SIGINT, *system.STOP_SIGNALS):
            if signal.getsignal(number) != signal.SIG_IGN:
                system.on_signal(number, functools.partial(interrupt, number))
        failures: list[CassetteError] = []
        try:
            async with pipeline.source(failures.append) as source:
                return await work(_with_answers(pipeline, source))
        finally:
            if failures:
                raise failures[0]

    pipeline.check_server()
    try:
        return system.run_loop(main())
    except asyncio.CancelledError:
        sys.exit(128 + signals[0])


def _with_answers(pipeline: Pipeline, source: Source) -> Source:
    if not pipeline.config.answers:
        return source
    from mcp_replay.answers.choosing import WrittenAnswers

    answers = WrittenAnswers(pipeline.config.answers, pipeline.journal)
    return pipeline.with_tasks(pipeline.with_answers(source, answers))
