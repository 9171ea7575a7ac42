"""What has been replayed so far. Recordings are named by their numbers."""

import contextlib
from collections import Counter


class Tally:
    def __init__(self) -> None:
        self.turns: Counter[int] = Counter()  # By the first of equal requests.
        self.tool_calls: list[int] = []

    def held(self) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, nobody else plays."""
        return contextlib.nullcontext()

    def note(self, first_of_equals: int, *, is_new_tool_call: bool) -> None:
        self.turns[first_of_equals] += 1
        if is_new_tool_call:
            self.tool_calls.append(first_of_equals)
