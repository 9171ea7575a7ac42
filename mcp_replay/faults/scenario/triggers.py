"""Decides which requests a rule matches, and on which of them it is due. No state, and no I/O."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from random import Random
from typing import Any, Protocol

from mcp_replay.faults.scenario.format import When
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message


class Triggered(Protocol):
    """A fault's rule, or a written answer."""

    @property
    def when(self) -> When: ...

    @property
    def seed(self) -> str: ...

    @property
    def usual_methods(self) -> Sequence[str]: ...


def methods_of(rule: Triggered) -> Sequence[str]:
    when = rule.when
    if when.method:
        return when.method
    if when.uri:
        return ("resources/read",)
    return ("tools/call",) if when.tool or when.arguments else rule.usual_methods


def is_for_server(rule: Triggered, name: str) -> bool:
    return not rule.when.server or _fits(name, rule.when.server)


def matches(rule: Triggered, method: str, message: Message | None) -> bool:
    when, patterns = rule.when, methods_of(rule)
    if message is None or message.kind != "request":
        # A bare `*` means every request; anything else has to be asked for by name.
        patterns = [
            each for each in patterns if each == method or each.startswith("notifications/")
        ]
    if not _fits(method, patterns):
        return False
    if not (when.tool or when.uri or when.arguments):
        return True
    params = rawjson.as_object(message.params()) if message else {}
    if when.tool and not (method == "tools/call" and _fits(params.get("name"), when.tool)):
        return False
    if when.uri and not _fits(params.get("uri"), when.uri):
        return False
    return holds(params.get("arguments") or {}, when.arguments)


def matches_any_part(rule: Triggered, method: str, message: Message | None) -> bool:
    if message is None:
        return matches(rule, method, None)
    return any(matches(rule, each.method, each) for each in message.parts)


def is_due(rule: Triggered, count: int, firings: int) -> bool:
    """`count` is this request's number among those that the rule matches."""
    when = rule.when
    number = count - when.after
    if number < 1 or (when.nth and number != when.nth) or (when.every and number % when.every):
        return False
    # Drawn from the count, so that a restarted process goes on where the last one was.
    if when.probability < 1 and Random(f"{rule.seed}/{count}").random() >= when.probability:
        return False
    return when.times is None or firings < when.times


def _fits(name: object, patterns: Sequence[str]) -> bool:
    return isinstance(name, str) and any(
        name == each or fnmatchcase(name, each) for each in patterns
    )


def holds(actual: Any, wanted: Any) -> bool:
    """Whether the two are equal, except that objects in `actual` may have further keys."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            name in actual and holds(actual[name], part) for name, part in wanted.items()
        )
    return rawjson.canonical(actual) == rawjson.canonical(rawjson.value(rawjson.canonical(wanted)))
