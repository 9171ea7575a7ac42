"""The checks of what a client sends, as against what it sends in the clean run."""

from collections.abc import Iterator, Sequence

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.kinds.http import SessionExpired
from mcp_replay.faults.kinds.paging import Paginate
from mcp_replay.faults.registry import KINDS
from mcp_replay.journal import Event, Fired, Received, RepeatableTools, Sent, of_type
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.names import PROBE
from mcp_replay.utils.grouping import grouped

_STORM_SECONDS = 10
_STORM_REQUESTS = 50
_STORM_OPENINGS = 20  # Lower, since each opening may have to start a process.
_MOST_STALE_USES = 2
IN_FLIGHT_SECONDS = 0.05  # A request this soon after a fault was already on its way.
POSTPONEMENT = 0.7  # A fault so many seconds late comes after any request that was on its way.
_TIMER_SLACK = 0.02
_MOST_EVIDENCE = 4


def storm(case: Case) -> Iterator[Finding]:
    return storms_in(case.run.events, case.clean.run)


def storms_in(events: Sequence[Event], clean: ClientRun) -> Iterator[Finding]:
    """It takes events, so that a run can be watched while it lasts."""
    usual = clean.sendings()
    for key, sendings in _by_key(events).items():
        first = sendings[0]
        is_opening = first.method in ("initialize", PROBE)
        most = usual[key] + (_STORM_OPENINGS if is_opening else _STORM_REQUESTS)
        pairs = zip(sendings, sendings[most:], strict=False)
        if first.method and any(late.t - early.t < _STORM_SECONDS for early, late in pairs):
            seconds = sendings[-1].t - first.t
            yield Finding(
                f"{first.title} was sent {len(sendings)} times in {seconds:.1f} s",
                sendings[:_MOST_EVIDENCE],
                expected="pauses between its attempts, and limits their number",
            )


def repeated_writes(era: Era, case: Case) -> Iterator[Finding]:
    """Only calls that reached the server count."""
    firings, received = case.run.of(Fired), case.run.of(Received)
    answered = {each.exchange for each in received if each.is_answer}
    if not any(each.reached_server or each.exchange not in answered for each in firings):
        return
    stopped = {each.exchange for each in firings if not each.reached_server}
    stopped |= {each.exchange for each in received if each.status}
    listings = *case.clean.run.of(RepeatableTools), *case.run.of(RepeatableTools)
    repeatable = {(each.server, name) for each in listings for name in each.names}
    counts = case.clean.run.sendings()
    for key, sendings in _by_key(case.run.events).items():
        first, runs = sendings[0], [each for each in sendings if each.exchange not in stopped]
        tool = first.label.removeprefix("tools/call ")
        is_write = first.method == "tools/call" and (first.server, tool) not in repeatable
        # A call that the clean run lacks may only have new arguments, such as the time.
        usual = max(counts[key], 1)
        if is_write and first.era == era and len(runs) > usual:
            yield Finding(
                f"{first.title.removeprefix('tools/call ')} is not marked read-only or idempotent, "
                f"and reached the server {len(runs)} times against {usual} in the clean run",
                runs[:_MOST_EVIDENCE],
                expected="does not send a write again unless it knows that the write did not run",
            )


def stale_session(case: Case) -> Iterator[Finding]:
    yield from _uses_after_404(case)
    yield from _never_reopened(case)


def _never_reopened(case: Case) -> Iterator[Finding]:
    """A client need not understand another status than 404, but then it must understand that."""
    refused = _refused_for_good(case.view)
    if not refused:
        return
    status, usual = refused[0].received[0].status, case.clean.counterpart(refused[0])
    if status == 404 or usual is None:
        return
    # A concurrent request may have been on its way. With the fault postponed, it comes first.
    under_404 = case.reference.under(SessionExpired(), usual, POSTPONEMENT)
    if _refused_for_good(under_404):
        yield Finding(
            f"after HTTP {status} for a forgotten session, the client kept that session, "
            "and all its later requests were refused",
            [*refused[0].events, *refused[-1].events],
            expected="opens a new session when the server has forgotten the old one",
            details=["it does not open a new one after HTTP 404 either"],
        )


def _refused_for_good(view: RunView) -> list[Request]:
    """The requests of an expired session, if the client went on with it and opened no other."""
    hit = next((each for each in view.requests if each.fault and each.fault.ends_session), None)
    if hit is None or not hit.received:
        return []
    own = (each for each in view.requests if each.sent.server == hit.sent.server)
    later = [each for each in own if each.sent.t > hit.received[0].t]
    if any(each.sent.session != hit.sent.session for each in later):
        return []
    return [hit, *later] if later else []


def _uses_after_404(case: Case) -> Iterator[Finding]:
    refused = {each.exchange for each in case.run.of(Received) if each.status == 404}
    for firing, hit in case.run.hits():
        if not KINDS[firing.kind].ends_session or hit.exchange not in refused:
            continue
        keys, uses = {hit.key}, []
        for each in case.run.of(Sent):
            if each.is_request and each.session == hit.session and each.t > firing.t:
                if each.key in keys or each.t > firing.t + IN_FLIGHT_SECONDS:
                    uses.append(each)
                keys.add(each.key)
        if len(uses) > _MOST_STALE_USES:
            yield Finding(
                f"an expired session was used {len(uses)} more times",
                [hit, *uses][:_MOST_EVIDENCE],
                expected="stops using a session after HTTP 404",
            )


def early_retry(case: Case) -> Iterator[Finding]:
    sent = {each.exchange: each for each in case.run.of(Sent)}
    by_key, usual = _by_key(case.run.events), case.clean.run.sendings()
    for refusal in [each for each in case.run.of(Received) if each.retry_after]:
        refused = sent[refusal.exchange]
        sendings = by_key[refused.key]
        retry = next((each for each in sendings if each.t > refusal.t), None)
        earliest = refusal.t + refusal.retry_after - _TIMER_SLACK
        if retry and retry.t < earliest and len(sendings) > usual[refused.key]:
            yield Finding(
                f"{refused.title} was retried after {retry.t - refusal.t:.2f} s, "
                f"though Retry-After was {refusal.retry_after:g} s",
                [refused, refusal, retry],
                expected="waits for as long as Retry-After says",
            )
            return


def left_running(case: Case) -> Iterator[Finding]:
    for pid in case.run.left_running:
        yield Finding(
            f"the server (process {pid}) was left running",
            expected="ends the server that it has started, and kills it if need be",
        )


def first_page(case: Case) -> Iterator[Finding]:
    """No bug, since the first page may have held all that the client wanted."""
    for hit in case.view.hits:
        if isinstance(hit.fault, Paginate) and not reads_on(hit, case.view):
            yield Finding(f"only the first page of {hit.sent.method} was read", hit.events)
            return


def reads_on(listing: Request, view: RunView) -> bool:
    """Whether the client asks for another page of that list."""
    own = (each.sent for each in view.requests if each.sent.title == listing.sent.title)
    return any(each.key != listing.sent.key for each in own)


def _by_key(events: Sequence[Event]) -> dict[str, list[Sent]]:
    return grouped(of_type(Sent, events), lambda each: each.key)
