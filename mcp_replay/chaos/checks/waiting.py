"""The finding `waited`: the client sat out its timeout, though no answer could come any more.

A silence alone proves nothing, since the client may be backing off or thinking. So its timeout is
learnt from a run in which the same request hangs. If the client does not reveal the timeout by a
cancellation, the scenario is also run with its fault postponed: a backoff begins at the failure
and moves with it, but a timeout begins at the request and does not.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.kinds.timing import Hang
from mcp_replay.journal import Disconnected, Ended, Event, Exited, Sent, Started
from mcp_replay.protocol.names import LISTEN

_SHORTEST_WAIT = 0.7  # Less cannot be told from the delays of a busy machine.
_LATEST_END = 0.4  # As a share of the timeout. A later end leaves too little time to save.


class _End(NamedTuple):
    """The event after which a request could get no other answer."""

    event: Event
    cause: str
    is_answered: bool = False


class _Timeout(NamedTuple):
    """Seconds from a request that hangs until the client gives up, and until it does more."""

    seconds: float
    reaction: float


def waited_in_vain(case: Case) -> Iterator[Finding]:
    """At most one: later waits follow from the first."""
    view, reference = case.view, case.reference
    first_fault = min((fired.t for fired, _ in view.firings), default=view.exited.t)
    for request in view.requests:
        end, usual = _end_of(request, view), reference.clean.counterpart(request)
        if end is None or usual is None or end.event.t < first_fault:
            continue
        # A cancellation is the plainest sign of a timeout. Without one, any next action is.
        cancellation = view.cancellation_of(request)
        sign = cancellation or _action_after(end, request, view)
        waited = _time_of(sign) - request.sent.t
        answered = _known_at(end, request) - request.sent.t
        pause = _pause_after(usual, reference.clean)
        thinking = pause if end.is_answered and not cancellation else 0
        if waited - answered - thinking < _SHORTEST_WAIT:
            continue
        if not cancellation and _has_other_reason(request, end, sign, case):
            continue
        if (
            end.is_answered
            and not (cancellation or _is_retried(request, view))
            and view.run.status == 0
            and case.has_usual_output()
        ):
            continue  # It has used the answer, and was busy with something else.
        timeout = _timeout_at(usual, pause, reference)
        if timeout is None:
            is_proved = isinstance(sign, Exited) and sign.status is None and not end.is_answered
        elif answered > _LATEST_END * timeout.seconds:
            is_proved = False
        elif cancellation:
            is_proved = abs(waited - timeout.seconds) < timeout.seconds / 4
        else:
            is_proved = _is_timeout(request, waited, timeout, case)
        if is_proved:
            yield _finding(request, end, sign, timeout)
            return


def _end_of(request: Request, view: RunView) -> _End | None:
    if request.sent.method == LISTEN:
        return None
    transport, ended = request.sent.transport, request.ended
    if ended and ended.how != "stopped":
        if refusal := next((each for each in request.received if each.status), None):
            return _End(refusal, f"it had got HTTP {refusal.status}")
        if _is_readable(request, ended, view):
            return _End(ended, "its answer had arrived", is_answered=True)
        if transport == "http":
            how = "broken" if ended.how == "cut" else "ended"
            return _End(ended, f"its HTTP response had {how}")
    # Without such a fault, it is the client that has closed the connection.
    if view.may_be_cut_off(request.sent.server):
        lost = "server's process had ended" if transport == "stdio" else "connection was gone"
        for each in view.run.of(Disconnected):
            if each.connection == request.sent.connection and each.t > request.sent.t:
                return _End(each, f"the {lost}")
    return None


def _known_at(end: _End, request: Request) -> float:
    """When the client can have known of the end. A fault may hold the answer up."""
    return end.event.t + (request.fault.delay() if request.fault and end.is_answered else 0)


def _is_readable(request: Request, ended: Ended, view: RunView) -> bool:
    """Whether its answer came, and not behind a fault that has spoiled their common stream."""
    is_answered = any(each.is_answer for each in request.received)
    if not (is_answered or (request.fate == "delivered" and request.received)):
        return False
    sent = request.sent
    return sent.transport == "http" or not view.may_be_spoiled(sent.connection, ended.t)


def _has_other_reason(request: Request, end: _End, sign: Event, case: Case) -> bool:
    waited = _time_of(sign) - request.sent.t
    # A timer that nobody cleared keeps a process alive, and does so in the clean run too.
    if isinstance(sign, Exited) and abs(waited - _time_to_exit(case.clean)) < waited / 5:
        return True
    # The client may be waiting for a concurrent request, which can still be answered.
    for other in case.view.requests:
        is_concurrent = request.sent.t - waited / 2 < other.sent.t < _time_of(sign)
        if is_concurrent and other is not request and other.sent.method not in ("ping", LISTEN):
            over = _end_of(other, case.view)
            if over is None or _known_at(over, other) > end.event.t + _SHORTEST_WAIT:
                return True
    return False


def _action_after(end: _End, request: Request, view: RunView) -> Event:
    """An SDK may close a failed session at once, and yet leave its caller waiting."""
    return _next_action(view, request, end.event, 0 if end.is_answered else _SHORTEST_WAIT)


def _next_action(view: RunView, request: Request, after: Event, quiet: float = 0) -> Event:
    """The first thing that the client then chose to do. An SDK pings and listens by itself.

    Closing the connection counts only after `quiet` seconds.
    """
    events = view.run.events
    for index in range(bisect_right(events, after.t, key=lambda each: each.t), len(events)):
        match each := events[index]:
            case Sent(is_request=True) if each.method not in ("ping", LISTEN):
                return each
            case Started(on_stdio=True):
                return each
            case Sent(method="DELETE") | Disconnected() if (
                each.connection == request.sent.connection and each.t > after.t + quiet
            ):
                return each
    return view.exited


def _time_of(event: Event) -> float:
    return event.launched if isinstance(event, Started) else event.t


def _pause_after(request: Request, clean: RunView) -> float:
    """How long the client takes from this answer to its next action when nothing goes wrong."""
    answer = request.ended or request.sent
    return max(0, _time_of(_next_action(clean, request, answer)) - answer.t)


def _time_to_exit(clean: RunView) -> float:
    return clean.exited.t - max((each.ended or each.sent).t for each in clean.requests)


def _is_retried(request: Request, view: RunView) -> bool:
    sent = request.sent
    return any(each.sent.key == sent.key and each.sent.t > sent.t for each in view.requests)


def _timeout_at(usual: Request, pause: float, reference: Reference) -> _Timeout | None:
    """None if the client has no timeout that ends before the deadline."""
    view = reference.under(Hang(), usual)
    if not view.hits:
        return None
    hung = view.hits[0]
    action = _next_action(view, hung, hung.sent)
    reaction = _time_of(action) - hung.sent.t
    signs = view.cancellation_of(hung), hung.ended
    given_up = [each.t for each in signs if each and each.t < view.exited.t]
    if given_up:
        return _Timeout(min(given_up) - hung.sent.t, reaction)
    if isinstance(action, Exited) and action.status is None:
        return None
    # A client may think only after a good answer.
    has_paused = isinstance(action, Sent) and reaction - pause > _SHORTEST_WAIT
    return _Timeout(reaction - pause if has_paused else reaction, reaction)


def _is_timeout(request: Request, waited: float, timeout: _Timeout, case: Case) -> bool:
    slack, lingering = timeout.seconds / 4, _time_to_exit(case.clean)

    def is_as_under_hang(seconds: float) -> bool:
        is_plain = seconds < timeout.seconds + lingering + slack
        is_as_late = seconds > timeout.reaction - slack
        return seconds > timeout.seconds - slack and (is_plain or is_as_late)

    if not is_as_under_hang(waited):
        return False
    view = case.reference.again(case.view.scenario, postponement=timeout.seconds / 2)
    again = view.counterpart(request)
    end = _end_of(again, view) if again else None
    if again is None or end is None:
        return False
    waited_again = _time_of(_action_after(end, again, view)) - again.sent.t
    return is_as_under_hang(waited_again) and waited_again < waited + slack


def _finding(request: Request, end: _End, sign: Event, timeout: _Timeout | None) -> Finding:
    sent, idle = request.sent, _time_of(sign) - end.event.t
    summary = f"the client waited {idle:.1f} s for {sent.title}, though {end.cause}"
    learnt = (
        f"when that request hangs, the client gives up after {timeout.seconds:.1f} s"
        if timeout
        else "when that request hangs, the client does not give up before the deadline"
    )
    expected = (
        "uses an answer that has arrived, or fails the request at once if it cannot read it"
        if end.is_answered
        else "fails or retries a request as soon as it can no longer be answered"
    )
    evidence = [*(each for each in request.events if each is not end.event), end.event, sign]
    return Finding(summary, evidence, expected=expected, details=[learnt])
