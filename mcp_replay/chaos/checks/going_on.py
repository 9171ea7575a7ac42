"""The finding `gave-up`: one failed call has cost the client all its later ones.

That is a bug only in a client that means to go on. Unless the user says so, this is learnt from
runs in which the same call fails in the plainest ways.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.conduct import IN_FLIGHT_SECONDS
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.kinds.framing import InvalidJson
from mcp_replay.faults.kinds.jsonrpc import RpcError
from mcp_replay.faults.kinds.results import BadResult
from mcp_replay.faults.kinds.timing import Hang
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.utils.terminal import shorten

_REFUSALS_OF_ALL_CALLS = 401, 403, 404, 429


class _Stop(NamedTuple):
    """The fault after which a client made no more calls to some servers."""

    hit: Request
    servers: set[str]
    finding: Finding


def gave_up(case: Case) -> Iterator[Finding]:
    for stop in _stops(case):
        if _means_to_go_on(stop.hit, case, stop.servers):
            yield stop.finding
            return


def may_have_meant_to_stop(case: Case) -> bool:
    return any(_stops(case)) and not any(gave_up(case))


def _stops(case: Case) -> Iterator[_Stop]:
    view, hits = case.view, case.view.hits
    if not hits or view.run.status is None:
        return
    # A later fault, on the way to a new session, is a reason to stop.
    last = hits[-1]
    is_after_call = last.sent.method in CALL_METHODS
    if is_after_call and not view.may_be_cut_off(last.sent.server):
        missing = _never_sent(last, view, case.clean, {last.sent.server})
        if missing:
            subject = "later calls to that server" if last.sent.server else "later calls"
            advice = "fails the one request, and goes on with the same connection or a new one"
            yield _Stop(last, {last.sent.server}, _gave_up(last, view, subject, advice, missing))
    # A scenario's own `continues` asks for the other servers even if one could not be opened.
    if is_after_call or (case.trial.expect.continues and not case.trial.is_random):
        servers = {each.sent.server for each in case.clean.requests}
        others = servers - {each.sent.server for each in hits}
        missing = _never_sent(hits[0], view, case.clean, others)
        if missing:
            advice = "goes on with its other servers when one has failed"
            subject = "later calls to the other servers"
            yield _Stop(last, others, _gave_up(hits[0], view, subject, advice, missing))


def _means_to_go_on(hit: Request, case: Case, servers: set[str]) -> bool:
    if case.continues:
        return True
    usual = case.clean.counterpart(hit)
    is_all_refused = any(each.status in _REFUSALS_OF_ALL_CALLS for each in hit.received)
    if usual is None or is_all_refused or (hit.fault and hit.fault.is_reason_to_stop):
        return False
    reference = case.reference
    # A client may handle the errors that a server reports, and yet stop on purpose if it cannot
    # trust the server, or is unsure what the server did. It then does not exit with 0.
    return goes_on(RpcError(), usual, reference, servers) and all(
        goes_on(each, usual, reference, servers) or reference.under(each, usual).run.status == 0
        for each in (BadResult(), Hang(), InvalidJson())
    )


def goes_on(fault: Fault, usual: Request, reference: Reference, servers: set[str]) -> bool:
    """Whether the client still calls some servers, once a call of the clean run has failed."""
    view = reference.under(fault, usual)
    # A call that a retry has mended says nothing about one that fails for good.
    if _count(usual, view) > _count(usual, reference.clean):
        when = usual.step.trigger()
        from_then_on = replace(when, nth=None, after=(when.nth or 1) - 1)
        view = reference.under_rule(fault, from_then_on)
    return bool(view.hits) and not _never_sent(view.hits[0], view, reference.clean, servers)


def _count(request: Request, view: RunView) -> int:
    return sum(each.sent.title == request.sent.title for each in view.requests)


def _never_sent(hit: Request, view: RunView, clean: RunView, servers: set[str]) -> list[str]:
    """The clean run's later calls to some servers, unless the client went on after `hit`.

    One call is enough for that, since the others may need the answer that was lost.
    """

    def calls_in(run: RunView) -> list[Request]:
        calls = (each for each in run.requests if each.sent.method in CALL_METHODS)
        return [each for each in calls if each.sent.server in servers]

    usual, calls = clean.counterpart(hit), calls_in(view)
    if usual is None:
        return []
    # After the client has started again, or if it calls concurrently, the order may differ.
    made, missing = [each.sent.title for each in calls], []
    for each in calls_in(clean):
        if each.sent.title in made:
            made.remove(each.sent.title)
        elif each.step.number > usual.step.number or each.sent.server != hit.sent.server:
            missing.append(each.step.title)
    # It is not going on to retry, to start again, or to have a concurrent call on its way.
    later = {each.sent.key for each in calls_in(clean) if each.step.number > usual.step.number}
    earlier = {each.sent.key for each in calls if each.sent.t < hit.sent.t}
    repeats, failed_at = (earlier - later) | {hit.sent.key}, _time_of_failure(hit)
    has_gone_on = any(each.sent.t > failed_at and each.sent.key not in repeats for each in calls)
    return [] if has_gone_on else missing


def _time_of_failure(hit: Request) -> float:
    """The earliest time at which the client can have reacted to the fault."""
    signs = [each.t for each in (*hit.received, hit.ended) if each is not None]
    return min([*signs, hit.sent.t + IN_FLIGHT_SECONDS])


def _gave_up(hit: Request, view: RunView, calls: str, advice: str, missing: list[str]) -> Finding:
    last = view.requests[-1]
    events = hit.events if last is hit else hit.events + last.events
    return Finding(
        f"after the fault on {hit.sent.title}, the client made none of its {calls}",
        [*events, view.exited],
        expected=advice,
        details=[f"never sent: {shorten(', '.join(missing), 300)}"],
    )
