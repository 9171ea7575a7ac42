"""Runs functions in a process of their own, which is ended if one takes too long or grows.

A template or a schema can ask for any amount of work, in one call that no thread can interrupt.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

MOST_SECONDS = 3  # Of processor time, so that a busy machine makes no difference.
MOST_MEGABYTES = 256
_WATCH_SECONDS = 0.01
_ORPHAN_SECONDS = 300

_Result = TypeVar("_Result")


class OverLimitError(Exception):
    """The text says which limit, and follows a subject such as "the template"."""


class _Worker:
    def __init__(self) -> None:
        import psutil

        code = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as it; it.work()"
        self.child = subprocess.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONHASHSEED": "0"},  # So that a set has one order in every run.
        )
        assert self.child.stdin is not None
        assert self.child.stdout is not None
        self._input, self._output = self.child.stdin, self.child.stdout
        # On Windows, the child is a launcher that starts the interpreter.
        self._process = psutil.Process(pickle.load(self._output))
        self._reader = futures.ThreadPoolExecutor(1)

    def run(self, task: bytes) -> tuple[bool, Any]:
        import psutil

        try:
            began = sum(self._process.cpu_times()[:2])
            self._input.write(task)
            self._input.flush()
            outcome = self._reader.submit(pickle.load, self._output)
            while not futures.wait([outcome], _WATCH_SECONDS).done:
                if sum(self._process.cpu_times()[:2]) - began > MOST_SECONDS:
                    raise OverLimitError(f"takes more than {MOST_SECONDS} s")
                if self._process.memory_info().rss > MOST_MEGABYTES * 10**6:
                    raise MemoryError
            is_done, result = outcome.result()
            if isinstance(result, MemoryError):
                raise result
        except MemoryError:
            raise OverLimitError(f"needs more than {MOST_MEGABYTES} MB of memory") from None
        except (OSError, EOFError, pickle.UnpicklingError, psutil.Error):
            raise OverLimitError("has ended the process in which it ran") from None
        return is_done, result

    def kill(self) -> None:
        if self.child.poll() is None:
            self._process.kill()
        self.child.wait()
        self._reader.shutdown()


_workers: list[_Worker] = []  # Those that are idle.
_is_worker = threading.Event()


def run_limited(function: Callable[..., _Result], *arguments: object) -> _Result:
    """The function and its arguments are pickled, and so is what it returns or raises."""
    if _is_worker.is_set():
        return function(*arguments)
    try:
        task = pickle.dumps((function, arguments))
    except RecursionError:
        raise OverLimitError("got a value that is nested too deeply") from None
    worker = _workers.pop() if _workers else _Worker()
    try:
        is_done, result = worker.run(task)
    except BaseException:
        worker.kill()
        raise
    _workers.append(worker)
    if not is_done:
        raise result
    return result  # type: ignore[no-any-return]


def work() -> None:
    """The other process. It ends when its input does."""
    _is_worker.set()
    outcome: object = os.getpid()
    while True:
        sys.stdout.buffer.write(pickle.dumps(outcome))
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()
        function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True)  # If our parent is killed.
        try:
            outcome = True, function(*arguments)
        except Exception as error:
            outcome = False, error
