"""The checks of what a client got done: its later calls, its output and its exit status."""

import difflib
import re
from collections.abc import Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.conduct import IN_FLIGHT_SECONDS
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import masked_lines
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.answers import NOTE
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.utils.terminal import shorten

_LONGEST_DETAIL = 400
_MOST_SHOWN = 6
_MOST_COMPARED = 2000  # Lines, since difflib takes quadratic time.
# An absent field is printed as one of these, and not at all once a fault has given it a value.
_WORD = re.compile(r"\b(?!(?:None|null|undefined|nil)\b)\w+")


def gave_up(case: Case) -> Iterator[Finding]:
    view = case.view
    hits = [each for each in view.requests if each.fired]
    if not hits or view.run.status is None:
        return
    # A later fault, on the way to a new session, is a reason to stop.
    last = hits[-1]
    is_after_call = last.sent.method in CALL_METHODS
    if is_after_call and not view.may_be_cut_off(last.sent.server):
        missing = _never_sent(last, case, {last.sent.server})
        if missing:
            subject = "later calls to that server" if last.sent.server else "later calls"
            advice = "fails the one request, and goes on with the same connection or a new one"
            yield _gave_up(last, view, subject, advice, missing)
            return
    # A scenario's own `continues` asks for the other servers even if one could not be opened.
    if is_after_call or (case.trial.expect.continues and not case.trial.is_random):
        servers = {each.sent.server for each in case.clean.requests}
        missing = _never_sent(hits[0], case, servers - {each.sent.server for each in hits})
        if missing:
            advice = "goes on with its other servers when one has failed"
            yield _gave_up(hits[0], view, "later calls to the other servers", advice, missing)


def _never_sent(hit: Request, case: Case, servers: set[str]) -> list[str]:
    """The clean run's later calls to some servers, unless the client went on after `hit`.

    One call is enough for that, since the others may need the answer that was lost.
    """

    def calls_in(run: RunView) -> list[Request]:
        calls = (each for each in run.requests if each.sent.method in CALL_METHODS)
        return [each for each in calls if each.sent.server in servers]

    usual, calls = case.clean.counterpart(hit), calls_in(case.view)
    if usual is None:
        return []
    # After the client has started again, or if it calls concurrently, the order may differ.
    made, missing = [each.sent.title for each in calls], []
    for each in calls_in(case.clean):
        if each.sent.title in made:
            made.remove(each.sent.title)
        elif each.step.number > usual.step.number or each.sent.server != hit.sent.server:
            missing.append(each.step.title)
    # It is not going on to retry, to start again, or to have a concurrent call on its way.
    later = {each.sent.key for each in calls_in(case.clean) if each.step.number > usual.step.number}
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
    return Finding(
        f"after the fault on {hit.sent.title}, the client made none of its {calls}",
        [*hit.events, *([] if last is hit else last.events), view.exited],
        expected=advice,
        details=[f"never sent: {shorten(', '.join(missing), 300)}"],
    )


def wrong_output(case: Case) -> Iterator[Finding]:
    view = case.view
    if _should_print_as_usual(case) and not case.has_usual_output():
        hit = next((each.events for each in view.requests if each.fired), [view.firings[0][0]])
        usual, printed = (masked_lines(each.run, case.masks) for each in (case.clean, view))
        yield Finding(
            "the client exited 0 under a harmless fault, but printed other output than without it",
            [*hit, view.exited],
            expected="does the same work whichever legal form the server's messages take",
            details=_differences(usual, printed, "without the fault:", "with the fault:   "),
        )


def unstable_output(case: Case) -> Iterator[Finding]:
    if _should_print_as_usual(case) and case.has_usual_output() is None:
        one = masked_lines(case.clean.run, case.masks)
        another = masked_lines(case.reference.again(None).run, case.masks)
        yield Finding(
            "wrong-output was not judged, since two clean runs differ",
            details=_differences(one, another, "one clean run:", "another:      "),
            fix="mask what differs with --ignore-output",
        )


def _should_print_as_usual(case: Case) -> bool:
    """False also if the output differs only by what the faults have added."""
    view = case.view
    effects = {fault.output_effect for _, fault in view.firings}
    if view.run.status != 0 or not view.firings or view.has_harmful_fault or "changes" in effects:
        return False
    usual, printed = (masked_lines(each.run, case.masks) for each in (case.clean, view))
    return not ("adds" in effects and _only_adds(usual, printed))


def _only_adds(usual: list[str], printed: list[str]) -> bool:
    """Whether all the usual words are still there, in their order or line by line."""

    def holds(lines: list[str], usual_lines: list[str]) -> bool:
        words = iter(_WORD.findall("\n".join(lines)))
        return all(word in words for word in _WORD.findall("\n".join(usual_lines)))

    others = set(printed) - set(usual)
    changed = [line for line in printed if line in others]
    if any(NOTE in line for line in changed):  # It may have pushed words out of a shortened line.
        return True
    return holds(printed, usual) or all(
        holds(changed, [line]) for line in set(usual) - set(printed)
    )


def _differences(usual: list[str], printed: list[str], *names: str) -> list[str]:
    if usual[:_MOST_COMPARED] == printed[:_MOST_COMPARED]:
        return [f"the output differs after line {_MOST_COMPARED}"]
    lines = difflib.unified_diff(usual[:_MOST_COMPARED], printed[:_MOST_COMPARED], n=0, lineterm="")
    titles = dict(zip("-+", names, strict=True))
    changed = [line for line in list(lines)[2:] if line[0] in titles]
    shown = [
        line
        for mark in titles
        for line in [each for each in changed if each[0] == mark][: _MOST_SHOWN // 2]
    ]
    return [shorten(f"{titles[line[0]]} {line[1:]}", _LONGEST_DETAIL) for line in shown]


def swallowed(case: Case) -> Iterator[Finding]:
    view, clean = case.view, case.clean

    def is_good(request: Request) -> bool:
        if request.fate == "damaged":  # Only its output tells whether the client could read it.
            return case.has_usual_output() is not False
        answers = [each for each in request.received if each.is_answer]
        if request.fate == "lost" or answers:
            return request.fate != "lost" and any(each.is_good for each in answers)
        return request.fault is not None and bool(request.received)  # A fault wrote the answer.

    if view.run.status != 0 or not view.firings:
        return
    wanted = {each.sent.key for each in clean.requests if is_good(each)}
    attempts: dict[str, list[Request]] = {}
    for each in view.requests:
        if each.sent.key in wanted and each.sent.method in (*CALL_METHODS, *LIST_ITEMS):
            attempts.setdefault(each.sent.key, []).append(each)
    # Of equal requests, it takes as many good answers as the clean run had.
    for key, own in attempts.items():
        usual = sum(each.sent.key == key and is_good(each) for each in clean.requests)
        failed = [each for each in own if not is_good(each)]
        if failed and len(own) - len(failed) < usual:
            yield Finding(
                f"the client exited 0, though {failed[-1].sent.title} never got a good answer",
                [*failed[-1].events, view.exited],
                expected="retries the request or exits with another code, unless it can do without",
            )
            return
