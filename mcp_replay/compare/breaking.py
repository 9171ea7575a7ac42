"""The differences between two answers that may break a client. `schemas` has those of tools."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.compare.differences import shape_differences, value_differences
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import ABSENT, Difference, is_equal
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.replay.answer_view import LIST_KEYS

OPENINGS = ("initialize", names.PROBE)

_Answer = dict[str, Any]  # As an `AnswerView` gives it.
_PAYLOADS = ("content", "contents", "messages")
_NO_EXPERIMENTS: tuple[tuple[str], _Answer] = ("experimental",), {}


def breaking_differences(old: _Answer, new: _Answer, request: Message) -> Iterator[Difference]:
    """What a client may rely on is gone, or has another type. Additions and values are free."""
    method = request.method
    if "error" in old and "error" in new:
        codes = (as_object(each["error"]).get("code", ABSENT) for each in (old, new))
        yield from _if_unequal(("error", "code"), *codes)
    elif "error" in old and _was_unsupported(old, method):
        return
    elif "error" in old or "error" in new:
        yield ("error",), old.get("error", ABSENT), new.get("error", ABSENT)
    elif bool(old.get("isError")) != bool(new.get("isError")):
        yield ("isError",), bool(old.get("isError")), bool(new.get("isError"))
        yield from _if_unequal(("content",), old.get("content", ABSENT), new.get("content", ABSENT))
    elif method in OPENINGS:
        yield from _of_versions(old, new, request.param("protocolVersion"))
        yield from lost_capabilities(old, new)
    elif method in names.LIST_ITEMS:
        yield from _of_list(old, new, names.LIST_ITEMS[method])
    else:
        yield from _of_result(old, new, method)


def _was_unsupported(old: _Answer, method: str) -> bool:
    """A client may count on a call being refused, but not on a feature being absent."""
    code = as_object(old["error"]).get("code")
    return method not in names.CALL_METHODS or code == names.METHOD_NOT_FOUND


def _of_versions(old: _Answer, new: _Answer, asked: object) -> Iterator[Difference]:
    """With a newer SDK, a server comes closer to the version that the client asks for."""
    name = "protocolVersion"
    was, now = old.get(name, ABSENT), new.get(name, ABSENT)
    if now != asked and not str(was) <= str(now) <= str(asked or ""):
        yield from _if_unequal((name,), was, now)
    ours, theirs = (as_list(each.get("supportedVersions")) for each in (old, new))
    if any(each not in theirs for each in ours):
        yield ("supportedVersions",), ours, theirs


def lost_capabilities(old: _Answer, new: _Answer) -> Iterator[Difference]:
    offered, offers = ({"capabilities": each.get("capabilities", {})} for each in (old, new))
    for path, before, after in value_differences(offered, offers):
        # SDKs differ in whether they spell out what a server does not offer.
        is_unoffered = before in (ABSENT, None, False) or (path[1:], before) == _NO_EXPERIMENTS
        if not is_unoffered:
            yield path, before, after


def items_by_key(answer: _Answer, field: str) -> dict[str, Any]:
    """A view leaves a list as it is if two of its items share a key."""
    items = answer.get(field)
    if isinstance(items, dict):
        return items
    return {str(as_object(each).get(LIST_KEYS[field])): each for each in as_list(items)}


def _of_list(old: _Answer, new: _Answer, field: str) -> Iterator[Difference]:
    ours, theirs = items_by_key(old, field), items_by_key(new, field)
    for key, item in ours.items():
        if key not in theirs:
            yield (field, key), item, ABSENT
            continue
        before, after = _arguments_of(item), _arguments_of(theirs[key])
        for name in before | after:
            was, now = before.get(name, {}), after.get(name, {})
            if not now or (now.get("required") and not was.get("required")):
                yield (field, key, "arguments", name), was or ABSENT, now or ABSENT


def _arguments_of(prompt: object) -> dict[str, _Answer]:
    arguments = map(as_object, as_list(as_object(prompt).get("arguments")))
    return {str(each.get("name")): each for each in arguments if each}


def _of_result(old: _Answer, new: _Answer, method: str) -> Iterator[Difference]:
    for path, ours, theirs in shape_differences(old, new):
        if ours is not ABSENT or path[0] == "inputRequests":  # A client must answer a new question.
            yield path, ours, theirs
    for name in _PAYLOADS:
        if old.get(name) and new.get(name) == []:
            yield (name,), old[name], []
    if method == "tasks/get":
        yield from _if_unequal(("status",), old.get("status"), new.get("status"))
        failures = (bool(as_object(each.get("result")).get("isError")) for each in (old, new))
        yield from _if_unequal(("result", "isError"), *failures)


def _if_unequal(path: tuple[str, ...], ours: Any, theirs: Any) -> Iterator[Difference]:
    if ours is not theirs and (ABSENT in (ours, theirs) or not is_equal(ours, theirs)):
        yield path, ours, theirs
