"""Makes runs side by side, and lets each clean up after an interruption."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from mcp_replay import system

Plan = TypeVar("Plan")
Made = TypeVar("Made")


def exit_on_signals() -> None:
    """So that no process of a run outlives us. A second signal would cut the tidying up short."""
    has_come = False

    def on_signal(number: int, _: object) -> None:
        nonlocal has_come
        if not has_come:
            has_come = True
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, *system.STOP_SIGNALS):
        signal.signal(number, on_signal)


def run_in_threads(
    run: Callable[[Plan], Made],
    plans: Sequence[Plan],
    jobs: int,
    is_abandoned: threading.Event,
    on_result: Callable[[Made], None] = lambda _: None,
) -> list[Made]:
    """If it is interrupted, it sets `is_abandoned`, and waits for the runs that have begun."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(run, each) for each in plans]
            for future in as_completed(futures):
                on_result(future.result())
        except BaseException:
            is_abandoned.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
