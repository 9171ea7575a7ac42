"""The check for answers and notifications that went to the wrong request or client."""

from collections.abc import Iterator

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.faults.server.observations import Group
from mcp_replay.protocol import names
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.steps import content_of
from mcp_replay.raw_client.traffic import Heard

# The field that only the result of this method has.
_OWN_FIELDS = names.LIST_ITEMS | {
    "tools/call": "content",
    "resources/read": "contents",
    "prompts/get": "messages",
}
_EXPECTED = "sends each message only to the client, and on the stream, that it is for"


def crosstalk(case: ServerCase) -> Iterator[Finding]:
    found = [*_crossed_answers(case), *_misdelivered(case)]
    yield from found[:1]


def _crossed_answers(case: ServerCase) -> Iterator[Finding]:
    for group in case.seen.groups:
        for call in group.calls:
            if owner := _true_owner(call, group):
                summary = f"{_named(call, owner)} got the answer to {_named(owner, call)}"
                if _named(call, owner) == _named(owner, call):
                    summary = f"{call.label} got the answer to another call of its client"
                expected, details = _EXPECTED, []
                if call.client == owner.client and call.request.id == owner.request.id:
                    expected = "refuses a request whose id is in use, or keeps the two apart"
                    which = "later" if call.began > owner.began else "earlier"
                    details = [f"it came on the HTTP response of the {which} of the two requests"]
                yield Finding(summary, case.story(call, owner), expected, details=details)


def _named(call: RawCall, other: RawCall) -> str:
    return call.label if call.client == other.client else f"{call.label} of {call.client}"


def _true_owner(call: RawCall, group: Group) -> RawCall | None:
    if call.answer is None or call.step is None or not call.has_succeeded:
        return None
    others = [each for each in group.calls if each is not call]
    result = call.answer.result()
    if _OWN_FIELDS.get(call.step.method, "") not in result:
        for other in others:
            if _OWN_FIELDS.get(other.exchange.method) in result:
                return other
    alone = group.alone.get(call)
    if alone is not None and alone.answer is not None and not group.foreign_markers(call, alone):
        for other in group.foreign_markers(call, call):
            return other
        content = content_of(call.answer)
        if content_of(alone.answer) == call.step.content:
            for other in others:
                if other.step is not None and other.step.content == content != call.step.content:
                    return other
    return _overtaken_twin(call, others)


def _overtaken_twin(call: RawCall, others: list[RawCall]) -> RawCall | None:
    """The same call, sent earlier and never answered, if this one's answer came too soon."""
    assert call.step is not None
    for other in others:
        is_twin = other.label == call.label and other.request.id == call.request.id
        head_start = call.began - other.began
        is_too_soon = call.seconds < call.step.shortest - head_start / 4
        if is_twin and other.answer is None and head_start > call.step.shortest / 4 and is_too_soon:
            return other
    return None


def _misdelivered(case: ServerCase) -> Iterator[Finding]:
    for heard in case.traffic.heard:
        if owner := addressee_of(heard, case):
            what = "the answer to" if heard.message.kind == "response" else "the progress of"
            receiver = heard.client
            if owner.client == heard.client and heard.call is not None:
                receiver = f"the stream of {heard.call.label}"
            evidence = sorted([*case.story(owner), heard.event], key=lambda each: each.t)
            summary = f"{receiver} got {what} {owner.label} of {owner.client}"
            yield Finding(summary, evidence, _EXPECTED)


def addressee_of(heard: Heard, case: ServerCase) -> RawCall | None:
    """The call that a message is for, if it has reached another client or another's stream."""
    message, calls = heard.message, case.traffic.calls
    is_on_anothers = heard.call is not None and heard.call.request.kind == "request"
    if message.method == names.PROGRESS:
        token = message.param("progressToken")
        owners = [e for e in calls if token is not None and token == _token_of(e)]
        # In the handshake era, a server may use any stream of the right client.
        is_on_anothers &= case.script.manners.era == "stateless"
        is_wrong = owners and owners[0].client != heard.client
        is_wrong = is_wrong or (owners and is_on_anothers and heard.call not in owners)
        return owners[0] if is_wrong else None
    if message.kind != "response" or heard.is_answer or not message.id_key:
        return None
    owners = [
        e for e in calls if e.request.kind == "request" and e.request.id_key == message.id_key
    ]
    waiting = [each for each in owners if each.answer is None and each is not heard.call]
    own = [each for each in waiting if each.client == heard.client]
    if own:
        return own[0] if is_on_anothers else None
    # Some servers send each answer to all their clients.
    foreign = [each for each in owners if each.client != heard.client]
    recent = [each for each in foreign if each.answer is None or each.answer.raw == message.raw]
    return recent[-1] if recent else None


def _token_of(call: RawCall) -> object:
    return call.request.meta.get("progressToken") if call.request.kind == "request" else None
