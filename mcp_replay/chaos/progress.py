"""A progress line on stderr, shown only on a terminal."""

import sys

from mcp_replay.chaos.results import Result
from mcp_replay.utils.terminal import printable


class ProgressLine:
    def __init__(self, total: int) -> None:
        self._total = total
        self.done: list[Result] = []
        self._failed = 0

    def __enter__(self) -> "ProgressLine":
        self._show(f"0/{self._total}")
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")

    def note(self, result: Result) -> None:
        self.done.append(result)
        self._failed += result.status == "failed"
        latest = printable(f"{result.trial.name}: {result.verdict}")[:50]
        self._show(f"{len(self.done)}/{self._total}, {self._failed} failed. {latest}")

    def note_shrinking(self, result: Result) -> None:
        self._show(f"shrinking {result.trial.name}")

    def _show(self, text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
