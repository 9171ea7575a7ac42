"""Finds the calls that a client had under way together, beyond those that overlapped."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.pointers import leaves
from mcp_replay.replay.recording import Recording

TOGETHER_SECONDS = 1  # After a longer pause, a client has begun something new.
_MOST_AHEAD = 256
_WORD = re.compile(r"[^\W_]+")

Words = frozenset[str]
T = TypeVar("T")


class Overtaking(Generic[T]):
    """SDKs number their requests as they start them.

    So a request whose id was skipped has been overtaken, and ran together with those that came
    in its place, even if each was answered before the next arrived.
    """

    def __init__(self) -> None:
        self._highest: int | None = None
        self.skipped: deque[int] = deque(maxlen=_MOST_AHEAD)
        self._recent: deque[tuple[int, T]] = deque(maxlen=_MOST_AHEAD)

    def note(self, request_id: bytes, request: T) -> list[T]:
        """Returns the requests that have overtaken this one, in the order of their arrival."""
        if not request_id.isdigit() or len(request_id) > 18:
            return []
        number, overtakers = int(request_id), []
        if self._highest is None or number > self._highest:
            if self._highest is not None and 1 < number - self._highest <= _MOST_AHEAD:
                self.skipped.extend(range(self._highest + 1, number))
            self._highest = number
        elif number in self.skipped:
            self.skipped.remove(number)
            overtakers = [each for other, each in self._recent if other > number]
        else:  # The id is used again, so another client counts from here.
            self._highest = number
            self.skipped.clear()
        if self.skipped:
            self._recent.append((number, request))
        else:
            self._recent.clear()
        return overtakers


def note_early_starts(session: list[Recording]) -> None:
    """Set `began` for the calls that the client started well before they were sent."""
    requests, calls = Overtaking[Recording](), []
    for each in session:
        if each.request is not None and each.is_call:
            for overtaker in requests.note(each.request.id, each)[:1]:
                each.began = overtaker.began
            if each.method in CALL_METHODS:
                calls.append(each)
    if len(calls) == 1:  # The client opened the connection in order to make this call.
        calls[0].began = session[0].began


class Bursts:
    """The runs of calls without a pause in which some overlapped, as those of a pool of workers.

    Which worker is ahead is a matter of chance, so only calls about one thing keep their order.
    """

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self._shared_values: dict[Recording, set[Words]] = {}  # One set for each burst.
        for calls in _runs([each for each in recordings if each.method in CALL_METHODS]):
            if _has_overlap(calls):
                values = [own for each in calls if (own := _values_of(each))]
                # What every call has, such as an account, says nothing about any one of them.
                shared = set.intersection(*values) if len(values) > 2 else set()
                self._shared_values |= dict.fromkeys(calls, shared)

    def first_calls(self) -> dict[Recording, Recording]:
        """For each call of a burst, the first of that burst."""
        firsts: dict[int, Recording] = {}
        return {e: firsts.setdefault(id(own), e) for e, own in self._shared_values.items()}

    def are_independent(self, request: Recording, write: Recording) -> bool:
        shared = self._shared_values.get(request)
        if shared is None or self._shared_values.get(write) is not shared:
            return False
        ours, theirs = _values_of(request) - shared, _values_of(write) - shared
        answered = words_in(write.answer.result() if write.answer else None)
        if not (ours and theirs) or any(each <= answered for each in ours):
            return False
        return not any(one <= other or other <= one for one in ours for other in theirs)


def words_in(content: object) -> Words:
    values = (leaf for _, leaf in leaves(content) if leaf not in (None, {}, []))
    return frozenset(word for each in values for word in _WORD.findall(str(each).lower()))


def _values_of(call: Recording) -> set[Words]:
    """Each argument as its words, so that a folder is part of the path of its file."""
    assert call.request is not None
    given = call.request.param("arguments") or call.request.param("uri")
    return {words_in(leaf) for _, leaf in leaves(given)} - {frozenset()}


def _runs(calls: list[Recording]) -> Iterator[list[Recording]]:
    run: list[Recording] = []
    busy_until = 0.0
    for each in calls:
        if run and each.event.t - busy_until >= TOGETHER_SECONDS:
            yield run
            run = []
        run.append(each)
        busy_until = max(busy_until, (each.answered_at or each.event).t)
    yield run


def _has_overlap(calls: list[Recording]) -> bool:
    last_end = 0
    for each in calls:
        if each.began < last_end:
            return True
        last_end = max(last_end, each.ended)
    return False
