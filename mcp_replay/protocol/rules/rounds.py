"""The rules for the retry of a stateless request that was answered with `input_required`."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.protocol.rules import Breach
from mcp_replay.protocol.rules.questions import check_inputs

_MOST_ROUNDS = 1000


class _Round(NamedTuple):
    label: str
    id_key: bytes
    state: object
    questions: dict[str, Any]


class RoundRules:
    """The `input_required` answers on one connection."""

    def __init__(self) -> None:
        self.is_complete = True  # False once the client may have been told of other rounds.
        self._rounds: deque[_Round] = deque(maxlen=_MOST_ROUNDS)

    def note(self, request: Message, result: dict[str, Any]) -> None:
        if result.get("resultType") == "input_required":
            state, questions = result.get("requestState"), as_object(result.get("inputRequests"))
            self._rounds.appendleft(_Round(request.label, request.id_key, state, questions))

    def check(self, request: Message, params: dict[str, Any]) -> Iterator[Breach]:
        state = params.get("requestState")
        is_retry = state is not None or params.get("inputResponses")  # Or else a new call.
        if not (is_retry and self.is_complete):
            return
        label = request.label
        own = [each for each in self._rounds if each.label == label]
        fitting = [each for each in own if each.state == state]
        if fitting:
            # Concurrent calls may have equal states, so it is enough to be right about one.
            if all(any(_check_retry(request, params, each)) for each in fitting):
                yield from _check_retry(request, params, fitting[0])
        elif own and state is None:
            yield "retry", "is retried without its requestState"
        elif own:
            yield "retry", "is retried with a requestState that the server did not give for it"
        elif state is not None and any(each.state == state for each in self._rounds):
            yield "retry", "has the requestState of another request"


def _check_retry(request: Message, params: dict[str, Any], asked: _Round) -> Iterator[Breach]:
    if request.id_key == asked.id_key:
        yield "retry", "is retried under the id that it had before"
    if missing := asked.questions.keys() - as_object(params.get("inputResponses")).keys():
        yield "retry", f"is retried without an input for {min(missing)[:100]!r}"
    yield from check_inputs(asked.questions, params, request.meta)
