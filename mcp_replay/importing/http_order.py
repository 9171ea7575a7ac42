"""Puts the messages of saved HTTP exchanges into the order in which they must have passed.

A file times at most the start and the end of a response, and not the events in its stream. But an
answer follows its request, a reply follows its question, and a stream waits for that reply.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import NamedTuple

from mcp_replay.importing.events import HttpCall, Seen, SeenServer


@dataclass(slots=True)
class HttpExchange:
    """A request's message, and what its response holds. A GET has only the latter."""

    call: HttpCall
    request: Seen | None
    said: list[Seen]


class _Moment(NamedTuple):
    t: float
    exchange: int
    step: int = 0

    def next(self) -> "_Moment":
        return self._replace(step=self.step + 1)


_Key = tuple[SeenServer, str, bytes]  # A message's id within its session.


def in_order(exchanges: list[HttpExchange]) -> list[Seen]:
    return _Timetable(exchanges).in_order()


class _Timetable:
    def __init__(self, exchanges: list[HttpExchange]) -> None:
        self._is_timed = all(each.call.began is not None for each in exchanges)
        if self._is_timed:
            exchanges = sorted(exchanges, key=lambda each: each.call.began or 0)
        self._exchanges = exchanges
        self._moments: dict[int, tuple[_Moment, Seen]] = {}  # By the `id` of each.
        self._requests: defaultdict[_Key, deque[Seen]] = defaultdict(deque)
        self._replies: defaultdict[_Key, deque[Seen]] = defaultdict(deque)
        self._cancellations: dict[_Key, _Moment] = {}
        self._last_calls: dict[_Key, _Moment] = {}
        for number, each in enumerate(exchanges):
            if each.request is not None and (message := each.request.message) is not None:
                moment = self._place(each.request, self._at(each.call.began, number))
                if message.method == "tools/call":
                    self._last_calls[_key(each.request, b"")] = moment
                if message.cancelled_key is not None:
                    self._cancellations[_key(each.request, message.cancelled_key)] = moment
                if message.kind == "response":
                    self._replies[_key(each.request, message.id_key)].append(each.request)
                elif not any(one.message and one.message.response_keys for one in each.said):
                    for key in message.request_keys:
                        self._requests[_key(each.request, key)].append(each.request)

    def in_order(self) -> list[Seen]:
        for number, each in enumerate(self._exchanges):
            if each.request is None:
                self._place_shared(each, number)
            else:
                self._place_own(each, number)
        ordered = sorted(self._moments.values(), key=lambda pair: pair[0])
        for moment, seen in ordered:
            seen.t = moment.t if self._is_timed else None
        return [seen for _, seen in ordered]

    def _place_own(self, exchange: HttpExchange, number: int) -> None:
        call = exchange.call
        now = max(self._at(call.began, number), self._at(call.answered, number))
        for seen in exchange.said:
            if seen.message is not None and seen.message.response_keys:
                now = max(now, self._at(call.ended, number))
            now = self._say(seen, now)

    def _place_shared(self, stream: HttpExchange, number: int) -> None:
        """A notification is taken to belong to the next answer, or else to the last call."""
        now, held = self._at(stream.call.began, number), list[Seen]()
        for seen in stream.said:
            held.append(seen)
            message = seen.message
            if message is None or message.kind == "notification":
                continue
            waiting = self._replies if message.kind == "request" else self._requests
            key = _key(seen, next(iter(message.response_keys), message.id_key))
            if partners := waiting.get(key):
                partner = partners[0] if message.kind == "request" else partners.popleft()
                now = max(now, self._moments[id(partner)][0])
            for each in held:
                now = self._say(each, now)
            held.clear()
        for each in held:
            if each.exchange:  # Not even an answer before it tells when it came.
                each.made_up = "the moment of a notification"
            now = self._say(each, max(now, self._last_calls.get(_key(each, b""), now)))

    def _say(self, seen: Seen, now: _Moment) -> _Moment:
        """Returns the moment after which its stream goes on."""
        if seen.message is not None and seen.message.is_error:  # It may answer a cancellation.
            now = max(now, self._cancellations.pop(_key(seen, seen.message.id_key), now))
        now = self._place(seen, now.next())
        is_question = seen.message is not None and seen.message.kind == "request"
        if seen.message and is_question and self._replies.get(_key(seen, seen.message.id_key)):
            reply = self._replies[_key(seen, seen.message.id_key)].popleft()
            now = self._place(reply, max(now.next(), self._moments[id(reply)][0]))
        return now

    def _place(self, seen: Seen, moment: _Moment) -> _Moment:
        self._moments[id(seen)] = moment, seen
        return moment

    def _at(self, t: float | None, number: int) -> _Moment:
        return _Moment((t or 0) if self._is_timed else 0, number)


def _key(seen: Seen, id_key: bytes) -> _Key:
    return seen.server, seen.session, id_key
