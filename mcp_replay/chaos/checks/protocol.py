"""The finding `protocol`: the client broke a MUST of its era."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.kinds.jsonrpc import RpcError
from mcp_replay.journal import Event, RuleBroken, Sent
from mcp_replay.protocol import names
from mcp_replay.protocol.client_rules import RULES

_PING_SECONDS = 1  # The server must have waited this long for the answer to its ping.
_POSTPONEMENT = 0.7
_STATELESS_ERRORS = names.HEADER_MISMATCH, names.MISSING_CAPABILITY, names.UNSUPPORTED_VERSION


def breaches(case: Case) -> list[Finding]:
    """A rule that the clean run breaks is reported there, and nowhere else."""
    found = _first_of_each_rule(case.view, case.reference)
    usual = {} if case.is_clean else _first_of_each_rule(case.clean, case.reference)
    return [finding for rule, finding in found.items() if rule not in usual]


def _first_of_each_rule(view: RunView, reference: Reference) -> dict[str, Finding]:
    first: dict[str, Finding] = {}
    for each in (
        *_in_messages(view),
        *_unanswered_pings(view),
        *_lost_sessions(view, reference),
        *_missing_fallbacks(view, reference),
    ):
        first.setdefault(each.rule, each)
    return first


def _finding(rule: str, summary: str, evidence: Sequence[Event]) -> Finding:
    return Finding(summary, evidence, expected=RULES[rule], rule=rule)


def _in_messages(view: RunView) -> Iterator[Finding]:
    sent = {each.exchange: each for each in view.run.of(Sent)}
    for each in view.run.of(RuleBroken):
        message = sent[each.exchange]
        causes = [fired for fired, _ in view.firings if fired.t < message.t][-1:]
        subject = message.title if message.label else "a message of the client"
        yield _finding(each.rule, f"{subject} {each.text}", [*causes, message])


def _unanswered_pings(view: RunView) -> Iterator[Finding]:
    answered = {each.id for each in view.run.of(Sent) if not each.method}
    for request in view.requests:
        for ping in (each for each in request.received if each.method == "ping"):
            if ping.id not in answered and request.received[-1].t - ping.t >= _PING_SECONDS:
                evidence = [request.sent, ping, request.received[-1]]
                yield _finding("answer", "the server's ping was never answered", evidence)


def _lost_sessions(view: RunView, reference: Reference) -> Iterator[Finding]:
    # A concurrent request may have been on its way. With the fault postponed, it comes first.
    if (reuse := _reuse(view)) and _reuse(reference.again(view.scenario, _POSTPONEMENT)):
        summary = "after HTTP 404, the client kept its session and never opened a new one"
        finding = _finding("lost-session", summary, [*reuse[0].events, *reuse[1].events])
        yield replace(finding, details=["the two requests have the same Mcp-Session-Id"])


def _reuse(view: RunView) -> tuple[Request, Request] | None:
    """A request that got HTTP 404, and a later one of its session, if no new session follows."""
    for refused in view.requests:
        refusal = next((each for each in refused.received if each.status == 404), None)
        if refused.sent.session and refusal:
            own = (each for each in view.requests if each.sent.server == refused.sent.server)
            later = [each for each in own if each.sent.t > refusal.t]
            again = [each for each in later if each.sent.session == refused.sent.session]
            is_reopened = any(each.sent.method in ("initialize", names.PROBE) for each in later)
            return (refused, again[0]) if again and not is_reopened else None
    return None


def _missing_fallbacks(view: RunView, reference: Reference) -> Iterator[Finding]:
    """A client may lack the handshake era, but if it has it, any error must lead there."""
    for last in {each.sent.server: each for each in view.requests}.values():
        fault, usual = last.fault, reference.clean.counterpart(last)
        if (
            (last.sent.method, last.sent.transport) == (names.PROBE, "stdio")
            and usual
            and isinstance(fault, RpcError)
            and not fault.null_id
            and fault.code not in (*_STATELESS_ERRORS, names.METHOD_NOT_FOUND)
        ):
            other = reference.under(RpcError(code=names.METHOD_NOT_FOUND), usual.step)
            sent = {(each.sent.server, each.sent.method) for each in other.requests}
            if (last.sent.server, "initialize") in sent:
                summary = (
                    f"the client falls back to initialize after the error {names.METHOD_NOT_FOUND} "
                    f"to {names.PROBE}, but not after {fault.code}"
                )
                yield _finding("fallback", summary, [*last.events, view.exited])
