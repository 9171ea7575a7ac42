"""Decides whether a recording is kept. It does no I/O, and does not know who asks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mcp_replay.protocol.names import CALL_METHODS, PROBE


class RequestKey(NamedTuple):
    """Equal for requests that have the same method, target and arguments."""

    method: str
    label: str
    arguments: int  # A hash, since they may be large.


@dataclass(frozen=True, kw_only=True)
class TakeSummary:
    """What the lines of one take show. The server's opening probe and pings are left out."""

    succeeded: Counter[RequestKey]
    failed: Counter[RequestKey]  # With an error, a tool error, an HTTP error or no answer.
    unauthorized: Sequence[RequestKey]  # These got HTTP 401, and never succeeded.
    is_empty: bool
    has_result: bool
    has_error: bool  # A JSON-RPC error, for another request than `initialize`.
    server_failure: str | None  # It crashed, could not be reached, or dropped a request.
    open_request: str | None  # The label of one that was open at the end, or was cancelled last.
    was_stopped: bool  # A session was ended from outside, and not by its client.
    is_ended: bool  # Each session has its last line, which a killed recorder does not write.

    @property
    def good_calls(self) -> int:
        return _calls(self.succeeded).total()

    @property
    def has_calls(self) -> bool:
        return bool(_calls(self.succeeded + self.failed))

    @property
    def has_tool_calls(self) -> bool:
        return any(each.method == "tools/call" for each in self.succeeded + self.failed)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """All that the decision rests on."""

    new: TakeSummary
    replaced: Sequence[TakeSummary] = ()
    hidden: Sequence[TakeSummary] = ()  # These would stay, but the new take would answer first.
    run_failure: str | None = None  # The client or the test failed, or was interrupted.
    write_failure: str | None = None  # A line could not be written, so `new` lacks it.
    has_client_passed: bool = False  # If so, its errors and open calls count as intended.
    may_fail: bool = False  # If so, a server that gives it no answer at all does too.
    is_stop_unusual: bool = False  # False on a port, where a signal is the way to end.
    is_extension: bool = False  # It adds episodes to a cassette that was replayed.
    is_added: bool = False  # It is in the cassette already, and only an outage takes it out.
    is_left_out: bool = False  # The client used only the other servers of its folder.
    has_namesakes: bool = False  # If so, `replaced` may be the take of another test.


class Decision(NamedTuple):
    outcome: Literal["keep", "drop", "refuse"]  # What is dropped holds nothing.
    why: str = ""


def decide(facts: Facts) -> Decision:
    if facts.is_added:
        why = None if facts.new.good_calls else _same_request_fails(facts)
        return Decision("refuse", why) if why else Decision("keep")
    is_missed = not facts.run_failure and any(old.has_calls for old in facts.replaced)
    if facts.new.is_empty and not (facts.is_left_out or facts.write_failure or is_missed):
        return Decision("drop")
    for objection in _OBJECTIONS:
        if why := objection(facts):
            return Decision("refuse", why)
    return Decision("keep")


def _server_failed(facts: Facts) -> str | None:
    """A test may be about a server that fails, if its earlier recording does not say otherwise."""
    is_first = not facts.replaced and not facts.is_extension
    was_so = any(old.server_failure for old in facts.replaced)
    if facts.has_client_passed and _has_answer(facts) and (is_first or was_so):
        return None
    return facts.new.server_failure


def _nothing_answered(facts: Facts) -> str | None:
    if facts.is_left_out or _has_answer(facts):
        return None
    if facts.new.is_empty:
        return "the client sent the server nothing"
    return f"the server gave no result for any request but {PROBE}"


def _request_left_open(facts: Facts) -> str | None:
    if facts.new.open_request and not facts.has_client_passed:
        return f"it ended before {facts.new.open_request} was answered"
    return None


def _calls_are_gone(facts: Facts) -> str | None:
    if facts.is_left_out:
        return None
    for old in facts.replaced:
        if old.has_calls and not facts.new.has_calls:
            return "the new recording has no calls, and the old one has"
        if old.has_tool_calls and not facts.new.has_tool_calls:  # A host may read resources itself.
            return "the new recording has no tool calls, and the old one has"
    return None


def _same_request_fails(facts: Facts) -> str | None:
    new = facts.new
    for old in (*facts.replaced, *facts.hidden):
        for request in new.failed - old.failed:
            if new.succeeded[request] < old.succeeded[request]:
                return f"{request.label} fails, and had a good result before"
    return None


def _tool_mostly_fails(facts: Facts) -> str | None:
    """Arguments often differ between recordings, as with a model's text or a generated id."""
    succeeded, failed = _by_label(facts.new.succeeded), _by_label(facts.new.failed)
    for old in facts.replaced:
        had_succeeded = _by_label(old.succeeded)
        for label in failed - _by_label(old.failed):
            if succeeded[label] < min(had_succeeded[label], failed[label]):
                return f"{label} fails in most of its calls, and had more good results before"
    return None


def _every_call_fails(facts: Facts) -> str | None:
    had_results = any(old.good_calls for old in facts.replaced)
    if had_results and facts.new.has_calls and not facts.new.good_calls:
        return "every call fails, and the old recording has good results"
    return None


def _sign_in_is_lost(facts: Facts) -> str | None:
    was_signed_in = facts.replaced and not any(old.unauthorized for old in facts.replaced)
    if facts.new.unauthorized and was_signed_in:
        return f"{facts.new.unauthorized[0].label} got HTTP status 401"
    return None


def _is_another_test(facts: Facts) -> str | None:
    def calls_of(take: TakeSummary) -> set[RequestKey]:
        return set(_calls(take.succeeded + take.failed))

    if facts.has_namesakes and any(calls_of(old) != calls_of(facts.new) for old in facts.replaced):
        return (
            "the take that it would replace has other calls, and may be another test's, since "
            "several replays record under one name. Give each its own cassette or its own test"
        )
    return None


def _cut_off(facts: Facts) -> str | None:
    """Some clients end every session with a signal, so that alone is no objection."""
    new = facts.new
    if new.is_ended and not (new.was_stopped and facts.is_stop_unusual):
        return None
    most = max((old.good_calls for old in facts.replaced), default=0)
    if new.good_calls < most:
        return f"it was cut off after {new.good_calls} good results, and the old one has {most}"
    return None


# The first that applies gives the reason.
_OBJECTIONS: Sequence[Callable[[Facts], str | None]] = (
    lambda facts: facts.write_failure or facts.run_failure,
    _server_failed,
    _nothing_answered,
    _is_another_test,
    _request_left_open,
    _calls_are_gone,
    _sign_in_is_lost,
    _same_request_fails,
    _tool_mostly_fails,
    _every_call_fails,
    _cut_off,
)


def _has_answer(facts: Facts) -> bool:
    may_be_intended = facts.new.has_error or (facts.may_fail and not facts.new.is_empty)
    return facts.new.has_result or (may_be_intended and facts.has_client_passed)


def _calls(requests: Counter[RequestKey]) -> Counter[RequestKey]:
    return Counter({each: n for each, n in requests.items() if each.method in CALL_METHODS})


def _by_label(requests: Counter[RequestKey]) -> Counter[str]:
    return Counter(each.label for each in requests.elements())
