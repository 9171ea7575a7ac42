"""Finds requests that were started together, from the order of their ids."""

from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

_MOST_AHEAD = 256


class Overtaking(Generic[T]):
    """SDKs number their requests as they start them.

    So a request whose id was skipped has been overtaken, and ran together with those that came
    in its place, even if each was answered before the next arrived.
    """

    def __init__(self) -> None:
        self._highest: int | None = None
        self._skipped: deque[int] = deque(maxlen=_MOST_AHEAD)
        self._recent: deque[tuple[int, T]] = deque(maxlen=_MOST_AHEAD)

    def note(self, request_id: bytes, request: T) -> list[T]:
        """Returns the requests that have overtaken this one, in the order of their arrival."""
        if not request_id.isdigit() or len(request_id) > 18:
            return []
        number, overtakers = int(request_id), []
        if self._highest is None or number > self._highest:
            if self._highest is not None and 1 < number - self._highest <= _MOST_AHEAD:
                self._skipped.extend(range(self._highest + 1, number))
            self._highest = number
        elif number in self._skipped:
            self._skipped.remove(number)
            overtakers = [each for other, each in self._recent if other > number]
        else:  # The id is used again, so another client counts from here.
            self._highest = number
            self._skipped.clear()
        if self._skipped:
            self._recent.append((number, request))
        else:
            self._recent.clear()
        return overtakers
