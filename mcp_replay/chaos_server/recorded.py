"""What a cassette holds of its client: requests, capabilities and replies to questions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp_replay.cassette.reader import Cassette
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings

MOST_OF_ONE = 5  # Calls of one tool, besides its slowest.
# The script has its own opening and list of tools, and a task's polling is a matter of timing.
_PLAYED = (
    *(*names.CALL_METHODS, "prompts/list", "resources/list", "resources/templates/list"),
    *("completion/complete", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"),
)
_ROUND_FIELDS = ("inputResponses", "requestState")


@dataclass(frozen=True, slots=True)
class RecordedReply:
    method: str
    question: object  # Its text.
    result: dict[str, Any]


@dataclass(slots=True)
class RecordedClient:
    calls: list[Recording] = field(default_factory=list)
    replies: list[RecordedReply] = field(default_factory=list)
    capabilities: dict[str, Any] | None = None
    handshake_version: str | None = None
    read_only: list[str] = field(default_factory=list)  # Globs that were given for a recording.
    dropped: int = 0  # The calls beyond `MOST_OF_ONE`.


def recorded_client(cassette: Cassette) -> RecordedClient:
    client = RecordedClient()
    client.read_only = [each for take in cassette.takes for each in take.settings.read_only]
    recordings = [each for each in build_recordings(cassette).recordings if each.is_call]
    for each in recordings:
        assert each.request is not None
        if each.has_result and each.context.capabilities is not None:
            client.capabilities = as_object(rawjson.value(each.context.capabilities))
        if each.method == "initialize" and each.answer and each.has_result:
            client.handshake_version = str(each.answer.result().get("protocolVersion"))
    client.replies = list(_replies_in(recordings))
    calls = list(_new_in_their_take([each for each in recordings if _is_played(each)]))
    client.calls = list(_fewer(calls))
    client.dropped = len(calls) - len(client.calls)
    return client


def params_of(recording: Recording) -> dict[str, Any]:
    """Without what belongs to one era, one request or a task."""
    params = as_object(recording.request and recording.request.params())
    meta = {
        name: part
        for name, part in as_object(params.pop("_meta", None)).items()
        if name != "progressToken" and not name.startswith("io.modelcontextprotocol/")
    }
    params.pop("task", None)
    return params | {"_meta": meta} if meta else params


def _is_played(recording: Recording) -> bool:
    params = params_of(recording)
    is_follow_up = any(name in params for name in (*_ROUND_FIELDS, "cursor"))
    return recording.method in _PLAYED and not is_follow_up and recording.rejection is None


def _new_in_their_take(calls: Sequence[Recording]) -> Iterator[Recording]:
    """Takes often hold the same work, as in two eras."""
    first_takes: dict[bytes, object] = {}
    for each in calls:
        key = rawjson.canonical([each.method, params_of(each)])
        if first_takes.setdefault(key, each.session.take) is each.session.take:
            yield each


def _fewer(calls: Sequence[Recording]) -> Iterator[Recording]:
    slowest = {_group(each): each for each in sorted(calls, key=seconds_taken)}
    counts: Counter[str] = Counter()
    for each in calls:
        counts[_group(each)] += 1
        if counts[_group(each)] <= MOST_OF_ONE or slowest[_group(each)] is each:
            yield each


def _group(call: Recording) -> str:
    return call.label if call.method == "tools/call" else call.method


def seconds_taken(call: Recording) -> float:
    return call.answered_at.t - call.event.t if call.answered_at else 0


def _replies_in(recordings: Sequence[Recording]) -> Iterator[RecordedReply]:
    asked: dict[str, Any] = {}  # By its key, in the stateless era.
    for each in recordings:
        assert each.request is not None
        for key, result in as_object(each.request.param("inputResponses")).items():
            question = as_object(asked.get(key))
            text = as_object(question.get("params")).get("message")
            yield RecordedReply(str(question.get("method")), text, as_object(result))
        if each.answer is not None and each.answer.asks_for_input:
            asked |= as_object(each.answer.result().get("inputRequests"))
        questions: dict[bytes, Message] = {}
        for step in each.steps:
            message = step.message
            if message is not None and message.kind == "request":
                questions[message.id_key] = message
            elif message and step.action == "await_answer" and message.id_key in questions:
                asking = questions[message.id_key]
                if not message.is_error:
                    yield RecordedReply(asking.method, asking.param("message"), message.result())
