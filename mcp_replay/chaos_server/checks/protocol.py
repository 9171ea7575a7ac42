"""The check for what a server must do, in its era. `conform` has more of those rules."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.chaos_server.checks.crosstalk import addressee_of, crosstalk
from mcp_replay.chaos_server.checks.survival import outcome_of
from mcp_replay.conform.shapes import message_problem

_MOST_OF_A_SORT = 3  # To validate.
_KNOWS_NO_SESSION = (401, 403, 404)


def _stdout(case: ServerCase) -> Iterator[Finding]:
    for heard in case.traffic.heard:
        if heard.message.kind == "noise" and case.script.manners.transport == "stdio":
            summary = "its stdout holds a line that is not JSON-RPC"
            yield Finding(summary, [heard.event], "writes its logs to stderr")


def _message(case: ServerCase) -> Iterator[Finding]:
    counts: Counter[object] = Counter()
    for heard in case.traffic.heard:
        message = heard.message
        if message.kind == "noise" or (heard.call is not None and heard.call.status >= 300):
            continue
        counts[message.method] += 1
        is_checked = message.kind == "response" or counts[message.method] <= _MOST_OF_A_SORT
        problem = message_problem(message, case.script.version) if is_checked else None
        if problem:
            # The rest of it quotes the message, which may hold a secret.
            summary = f"a message is not valid: {problem.removesuffix(f': {message.excerpt}')}"
            yield Finding(summary, [heard.event], f"follows the schema of {case.script.version}")


def _no_answer(case: ServerCase) -> Iterator[Finding]:
    """An answer that was lost to another request, or to a crash, is reported as that."""
    for call in case.unmet():
        if call.duty == "react" and not (case.fate.has_died or any(crosstalk(case))):
            expected = "answers each request that has an id, if only with an error"
            yield Finding(f"{call.label} {outcome_of(call)}", case.story(call), expected)


def _stray_answer(case: ServerCase) -> Iterator[Finding]:
    """An error may be about a request that the server could not read."""
    for heard in case.traffic.heard:
        message = heard.message
        is_stray = message.kind == "response" and not (heard.is_answer or message.is_error)
        if is_stray and addressee_of(heard, case) is None:
            expected = "answers each request once, with its id, and on its stream"
            yield Finding("an answer belongs to no open request there", [heard.event], expected)


def _ping(case: ServerCase) -> Iterator[Finding]:
    """On Streamable HTTP, a server may want a session first."""
    for call in case.traffic.calls:
        is_refused = call.answer is not None and call.answer.is_error
        if call.exchange.method == "ping" and is_refused and call.exchange.http is None:
            expected = "answers a ping with an empty result, also before `initialize`"
            yield Finding("it refused a ping", case.story(call), expected)


def _session_404(case: ServerCase) -> Iterator[Finding]:
    for call in case.seen.without_session:
        if call.status and call.status not in _KNOWS_NO_SESSION:
            yield Finding(
                f"a request in a session that it does not have got HTTP {call.status}",
                case.story(call),
                "answers 404, which alone makes a client open a new session",
            )


def _cancellation(case: ServerCase) -> Iterator[Finding]:
    """In the handshake era, a server only should stop."""
    for call in case.seen.uncancelled if case.script.manners.era == "stateless" else ():
        yield Finding(
            f"it answered the cancelled request {call.request.id.decode()}, and no other",
            case.story(),
            "sends nothing more for a cancelled request, whatever its id",
        )


RULES: dict[str, Callable[[ServerCase], Iterator[Finding]]] = {
    "stdout": _stdout,
    "message": _message,
    "no-answer": _no_answer,
    "stray-answer": _stray_answer,
    "ping": _ping,
    "session-404": _session_404,
    "cancellation": _cancellation,
}


def breaches(case: ServerCase) -> Iterator[Finding]:
    for rule, find in RULES.items():
        if f"protocol:{rule}" in case.script.usual_findings:
            continue
        if finding := next(find(case), None):
            yield replace(finding, rule=rule)
