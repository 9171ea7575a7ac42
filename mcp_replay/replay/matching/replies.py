"""Compares a client's replies to the server's questions with the recorded ones."""

from collections.abc import Iterable
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import as_pointer, differences
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.replay.matching.placeholder_index import stands_for
from mcp_replay.replay.recording import Recording

_REFUSALS = ("decline", "cancel")


def decisive_part(result: dict[str, Any]) -> dict[str, Any]:
    """What the server's answer depends on. A model's sampled text differs in every run."""
    if result.get("action") == "accept":
        return {"action": "accept", "content": result.get("content") or {}}
    return {name: result[name] for name in ("action", "roots") if name in result}


def decisive_difference(recorded: Message, live: Message) -> str | None:
    """Why what followed the recorded reply may not follow the live one."""
    ours, theirs = _outcome(recorded), _outcome(live)
    if ours != theirs:
        return f"the client answered the server's question with {theirs}, not with {ours}"
    return _difference(decisive_part(recorded.result()), decisive_part(live.result()))


def other_difference(recorded: Message, live: Message) -> str | None:
    if "action" in recorded.result():
        return None
    return _difference(recorded.result() | {"_meta": None}, live.result() | {"_meta": None})


def identity_of(recording: Recording) -> bytes:
    """A call that was accepted is another write than the same call declined."""
    replies = [decisive_part(reply.result()) for reply in recording.replies()]
    return recording.key + rawjson.canonical(replies) if any(replies) else recording.key


def was_declined(call: Recording) -> bool:
    results = [each.result() for each in call.replies()]
    if call.request is not None and b'"inputResponses"' in call.key:
        results += map(as_object, as_object(call.request.param("inputResponses")).values())
    return any(each.get("action") in _REFUSALS for each in results)


class Rounds:
    """The rounds of input in the stateless era, by what they mean.

    A `requestState` differs in each recording, so it counts as the round that gave it out.
    """

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self._meanings: dict[str, str] = {}
        self._by_meaning: dict[bytes, list[Recording]] = {}
        for each in recordings:
            if each.request is None or each.method not in (*names.CALL_METHODS, "tasks/update"):
                continue
            meaning = self._meaning(each.request)
            if is_later_round(each.key):
                self._by_meaning.setdefault(meaning, []).append(each)
            if each.answer is not None and b'"requestState"' in each.answer.raw:
                result = each.answer.result()
                asked = meaning + rawjson.canonical(result.get("inputRequests"))
                self._meanings[str(result.get("requestState"))] = asked.decode(errors="replace")

    def find(self, request: Message) -> list[Recording] | None:
        return self._by_meaning.get(self._meaning(request))

    def _meaning(self, request: Message) -> bytes:
        params = as_object(request.params()) | {"_meta": None}
        responses = as_object(params.get("inputResponses"))
        params["inputResponses"] = {
            name: decisive_part(each) if _is_reply(each) else each
            for name, each in responses.items()
        }
        state = params.get("requestState")
        params["requestState"] = self._meanings.get(str(state), state)
        return rawjson.canonical((request.method, params))


def is_later_round(key: bytes) -> bool:
    return b'"inputResponses":' in key or b'"requestState":' in key


def _is_reply(content: object) -> bool:
    """A malformed reply must stay apart, since the server may refuse it."""
    return isinstance(content, dict) and not content.keys().isdisjoint(("action", "roots", "role"))


def _difference(recorded: object, live: object) -> str | None:
    for path, _, _ in differences(recorded, live, stands_for):
        return f"the client answered the server's question with another {as_pointer(path)}"
    return None


def _outcome(reply: Message) -> str:
    if reply.is_error:
        return "an error"
    action = reply.result().get("action")
    return f"'{action}'" if action else "a result"
