"""The finding `protocol`: the client broke a MUST of its era."""

from collections.abc import Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.conduct import POSTPONEMENT
from mcp_replay.chaos.checks.protocol_reactions import breach, wrong_reactions
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.forging import NOTE
from mcp_replay.faults.kinds.jsonrpc import RpcError, ServerPing
from mcp_replay.journal import Received, RuleBroken, Sent
from mcp_replay.protocol import names

_PATIENCE = 1  # The server must have waited for so many seconds for the answer to its request.
_STATELESS_ERRORS = names.HEADER_MISMATCH, names.MISSING_CAPABILITY, names.UNSUPPORTED_VERSION


def breaches(case: Case) -> list[Finding]:
    """A rule that the clean run breaks is reported there, and nowhere else."""
    found = _first_of_each_rule(case.view, case.reference)
    for each in wrong_reactions(case):
        found.setdefault(each.rule, each)
    usual = {} if case.is_clean else _first_of_each_rule(case.clean, case.reference)
    return [finding for rule, finding in found.items() if rule not in usual]


def _first_of_each_rule(view: RunView, reference: Reference) -> dict[str, Finding]:
    first: dict[str, Finding] = {}
    for each in (
        *_in_messages(view),
        *_unanswered_questions(view),
        *_missing_initialized(view),
        *_stray_cancellations(view),
        *_lost_sessions(view, reference),
        *_missing_fallbacks(view, reference),
    ):
        first.setdefault(each.rule, each)
    return first


def _in_messages(view: RunView) -> Iterator[Finding]:
    sent = {each.exchange: each for each in view.run.of(Sent)}
    for each in view.run.of(RuleBroken):
        if each.rule == "progress" and view.has_harmful_fault():
            continue  # The client may have given up the request that had the same token.
        message = sent[each.exchange]
        if each.rule == "capabilities" and NOTE in message.label:
            continue  # A fault has linked to that resource.
        causes = [fired for fired, _ in view.firings if fired.t < message.t][-1:]
        subject = message.title if message.label else "a message of the client"
        yield breach(each.rule, f"{subject} {each.text}", [*causes, message])


def _unanswered_questions(view: RunView) -> Iterator[Finding]:
    """The server must have waited, and then have sent an answer that the client had to read."""
    sent, received = view.run.of(Sent), view.run.of(Received)
    requests = {each.sent.exchange: each for each in view.requests}
    transports = {each.server: each.transport for each in sent}
    for question in [each for each in received if each.id]:
        server, during = question.server, requests.get(question.exchange)
        later = [each for each in received if each.server == server and each.t > question.t]
        replies = [each for each in sent if each.server == server and each.t > question.t]
        is_ours = during is not None and isinstance(during.fault, ServerPing)
        if (
            any(("", question.id) in each.parts for each in replies)
            or any(each.cancels == question.id for each in later)
            or view.may_be_cut_off(server)
            # A person or a model may take any time over a real question.
            or (question.method in (names.ELICIT, names.SAMPLE) and not is_ours)
        ):
            continue
        if transports.get(server) == "http":  # The client need not read any other stream.
            later = [each for each in later if during and each.exchange == question.exchange]
        proofs = [each for each in later if each.is_answer and each.t - question.t >= _PATIENCE]
        if proofs:
            evidence = [each for each in (during and during.sent, question, proofs[0]) if each]
            yield breach("answer", f"the server's {question.method} was never answered", evidence)


def _missing_initialized(view: RunView) -> Iterator[Finding]:
    """It may come after a request, so only a session that ends without it breaks the rule."""
    if view.has_harmful_fault() or view.run.status is None:
        return
    told = {each.connection for each in view.run.of(Sent) if (names.INITIALIZED, "") in each.parts}
    openings: dict[str, Request] = {}
    for each in view.requests:
        connection, is_served = each.sent.connection, any(one.is_good for one in each.received)
        if is_served and each.sent.method == "initialize":
            openings[connection] = each
        elif is_served and connection in openings and connection not in told:
            summary = f"the client used its session, but never sent {names.INITIALIZED}"
            yield breach("initialized", summary, [*openings[connection].events, each.sent])


def _stray_cancellations(view: RunView) -> Iterator[Finding]:
    """Over HTTP a cancellation may overtake its request, so any request of the run counts."""
    sent = view.run.of(Sent)
    used = {(each.server, one) for each in sent for method, one in each.parts if method}
    for each in sent:
        # A request may have been lost on its way to a server that was down.
        is_stray = each.cancels and (each.server, each.cancels) not in used
        if is_stray and not view.may_be_cut_off(each.server):
            summary = f"the client cancels the id {each.cancels[:100]}, which no request had"
            yield breach("cancel", summary, [each])


def _lost_sessions(view: RunView, reference: Reference) -> Iterator[Finding]:
    # A concurrent request may have been on its way. With the fault postponed, it comes first.
    reuse = _reuse(view)
    if reuse and _reuse(reference.again(view.scenario, POSTPONEMENT)):
        summary = "after HTTP 404, the client kept its session and never opened a new one"
        detail = "the two requests have the same Mcp-Session-Id"
        yield breach("lost-session", summary, reuse[0].events + reuse[1].events, detail)


def _reuse(view: RunView) -> tuple[Request, Request] | None:
    """A request that got HTTP 404, and a later one of its session, if no new session follows."""
    for refused in view.requests:
        refusal = next((each for each in refused.received if each.status == 404), None)
        if refused.sent.session and refusal:
            own = (each for each in view.requests if each.sent.server == refused.sent.server)
            later = [each for each in own if each.sent.t > refusal.t]
            again = [each for each in later if each.sent.session == refused.sent.session]
            is_reopened = any(each.sent.method in names.OPENINGS for each in later)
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
            other = reference.under(RpcError(code=names.METHOD_NOT_FOUND), usual)
            sent = {(each.sent.server, each.sent.method) for each in other.requests}
            if (last.sent.server, "initialize") in sent:
                summary = (
                    f"the client falls back to initialize after the error {names.METHOD_NOT_FOUND} "
                    f"to {names.PROBE}, but not after {fault.code}"
                )
                yield breach("fallback", summary, [*last.events, view.exited])
