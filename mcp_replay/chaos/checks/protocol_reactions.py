"""The MUSTs for what a client makes of an answer, which only another run can show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.conduct import reads_on
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import masked_lines
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.chaos.words import has_warned
from mcp_replay.faults.kinds.jsonrpc import RpcError
from mcp_replay.faults.kinds.paging import InputLoop, Paginate
from mcp_replay.faults.kinds.stateless import (
    BadHeaderName,
    CacheTtl,
    UnknownResultType,
    UnsupportedVersion,
)
from mcp_replay.journal import Event
from mcp_replay.protocol import names
from mcp_replay.protocol.client_rules import RULES

# The name of a rule, what the client did, and any further request that shows it.
_Wrong = tuple[str, str, Sequence[Request]]
_VALID_HEADER = "Mcp-Replay-Valid"


def breach(rule: str, summary: str, evidence: Sequence[Event], *details: str) -> Finding:
    return Finding(summary, evidence, expected=RULES[rule], details=details, rule=rule)


def wrong_reactions(case: Case) -> Iterator[Finding]:
    """Each check judges the run's first fault, unless a harmful one of another kind follows."""
    if not case.view.hits or case.run.status is None:
        return
    hit = case.view.hits[0]
    usual = case.clean.counterpart(hit)
    if usual is None or case.view.has_harmful_fault(besides=(type(hit.fault),)):
        return
    for check in (
        _dropped_state,
        _ended_at_empty_cursor,
        _fell_back,
        _took_unknown_type,
        _mishandled_invalid_tool,
        _confused_cache,
    ):
        for rule, summary, others in check(case, hit, usual):
            evidence = [*hit.events, *(each.sent for each in others), case.view.exited]
            yield breach(rule, summary, evidence)


def _after(hit: Request, view: RunView) -> list[Request]:
    later = view.requests[view.requests.index(hit) + 1 :]
    return [each for each in later if each.sent.server == hit.sent.server]


def _dropped_state(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    """Without inputs, only the clean run tells such a retry from a second, equal call."""
    if not isinstance(hit.fault, InputLoop):
        return
    later, key = _after(hit, case.view), hit.sent.key
    is_next = bool(later) and later[0].sent.key == key
    is_echoed = is_next and later[0].sent.has_state
    if is_next and not is_echoed and _first_rounds(case.view, key) > _first_rounds(case.clean, key):
        yield "retry", f"{hit.sent.title} is retried without its requestState", later[:1]


def _first_rounds(view: RunView, key: str) -> int:
    return sum(each.sent.key == key and not each.sent.has_state for each in view.requests)


def _ended_at_empty_cursor(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    fault = hit.fault
    if not (isinstance(fault, Paginate) and fault.empty_cursor and hit.sent.era == "stateless"):
        return
    control = Paginate(page_size=fault.page_size)
    if not reads_on(hit, case.view) and reads_on(hit, case.reference.under(control, usual)):
        yield "cursor", f"the client takes an empty cursor for the end of {hit.sent.title}", ()


def _fell_back(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    is_probe = (hit.sent.method, hit.sent.transport) == (names.PROBE, "stdio")
    if not (is_probe and isinstance(hit.fault, UnsupportedVersion) and not hit.fault.has_handshake):
        return
    # It may have given up on its probe before the error came.
    has_cancelled = case.view.cancellation_of(hit) is not None
    openings = [each for each in _after(hit, case.view) if each.sent.method == "initialize"]
    if openings and not has_cancelled and case.clean.counterpart(openings[0]) is None:
        summary = f"the client falls back to initialize after the error {names.UNSUPPORTED_VERSION}"
        yield "fallback", summary, openings[:1]


def _took_unknown_type(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    """The client does just what it does without the fault, though an error makes a difference."""
    if not isinstance(hit.fault, UnknownResultType):
        return
    masks = [*case.masks, re.compile(f"{re.escape(hit.fault.name)}|complete")]
    usual_keys = Counter(each.sent.key for each in case.clean.requests)

    def looks_clean(view: RunView) -> bool:
        is_whole = view.run.status == 0 and usual_keys <= Counter(
            each.sent.key for each in view.requests
        )
        return is_whole and case.reference.has_usual_output(view.run, masks) is not False

    is_retried = case.run.sendings()[hit.sent.key] > usual_keys[hit.sent.key]
    if is_retried or not looks_clean(case.view) or has_warned(case.run, case.clean.run):
        return
    if not looks_clean(case.reference.under(RpcError(code=names.INVALID_PARAMS), usual)):
        summary = f"the client took the result of {hit.sent.title} for complete, despite its type"
        yield "result-type", summary, ()


def _mishandled_invalid_tool(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    """A client may print a warning, so its output is compared with that for a valid tool."""
    fault = hit.fault
    if not (isinstance(fault, BadHeaderName) and fault.class_in(None) == "violation"):
        return
    if case.run.status == 0 and case.has_usual_output() is not False:
        return
    valid = case.reference.under(BadHeaderName(name=_VALID_HEADER), usual).run
    if valid.status != 0:
        return
    masks = [*case.masks, re.compile(_VALID_HEADER), re.compile(re.escape(fault.name))]
    if case.run.status != 0:
        yield "invalid-tool", "one tool with an invalid x-mcp-header made the client fail", ()
        return
    is_alike = sorted(masked_lines(case.run, masks)) == sorted(masked_lines(valid, masks))
    if is_alike and not has_warned(case.run, valid):
        summary = "the client lists a tool with an invalid x-mcp-header as any other"
        yield "invalid-tool", summary, ()


def _confused_cache(case: Case, hit: Request, usual: Request) -> Iterator[_Wrong]:
    """A read of the clean run is never sent, after another of its method could be cached."""
    if not isinstance(hit.fault, CacheTtl) or case.run.status != 0:
        return
    sent, seen = case.run.sendings(), set[str]()
    cached = {(each.sent.server, each.sent.method) for each in case.view.hits}
    for each in case.clean.requests:
        key, is_cacheable = each.sent.key, (each.sent.server, each.sent.method) in cached
        if is_cacheable and key not in sent:
            summary = f"{each.sent.title} was never sent once other results could be cached"
            yield "cache", summary, ()
            return
        if is_cacheable and key in seen and each.sent.method not in (names.PROBE, "tools/list"):
            return  # From here on, a result that was rightly cached may lead the client elsewhere.
        seen.add(key)
