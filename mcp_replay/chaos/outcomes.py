"""The findings about what a client got done: `gave-up`, `wrong-output` and `swallowed`."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import Reference, masked_lines
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.faults.answers import NOTE
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.utils.terminal import shorten

UNSTABLE = "wrong-output was not judged, since two clean runs differ. Use --ignore-output"
_MOST_SHOWN = 6
_MOST_COMPARED = 2000  # Lines, since difflib takes quadratic time.
# An absent field is printed as one of these, and not at all once a fault has given it a value.
_WORD = re.compile(r"\b(?!(?:None|null|undefined|nil)\b)\w+")


def giving_up(view: RunView, clean: RunView, *, after_any_request: bool) -> Iterator[Finding]:
    """`after_any_request` expects calls to other servers even if one could not be opened."""
    hits = [each for each in view.requests if each.fired]
    calls = [each for each in hits if each.sent.method in CALL_METHODS]
    if not hits or view.run.status is None:
        return
    # A later fault, on the way to a new session, is a reason to stop.
    is_after_call = hits[-1:] == calls[-1:]
    if is_after_call and not view.may_be_cut_off((hit := hits[-1]).sent.server):
        missing = _never_sent(hit, view, clean, lambda server: server == hit.sent.server)
        if missing:
            subject = "later calls to that server" if hit.sent.server else "later calls"
            advice = "fails the one request, and goes on with the same connection or a new one"
            yield _gave_up(hit, view, subject, advice, missing)
            return
    spoiled = {each.sent.server for each in hits}
    if (is_after_call or after_any_request) and (
        missing := _never_sent(hits[0], view, clean, lambda server: server not in spoiled)
    ):
        advice = "goes on with its other servers when one has failed"
        yield _gave_up(hits[0], view, "later calls to the other servers", advice, missing)


def _never_sent(
    hit: Request, view: RunView, clean: RunView, includes: Callable[[str], bool]
) -> list[str]:
    """The clean run's later calls to some servers, if the client made none after `hit`."""

    def calls_in(run: RunView) -> list[Request]:
        return [
            e for e in run.requests if e.sent.method in CALL_METHODS and includes(e.sent.server)
        ]

    if (usual := clean.counterpart(hit)) is None or any(
        each.sent.t > hit.sent.t and each.sent.key != hit.sent.key for each in calls_in(view)
    ):
        return []
    # After the client has started again, or if it calls concurrently, the order may differ.
    made, missing = [each.sent.title for each in calls_in(view)], []
    for each in calls_in(clean):
        if each.sent.title in made:
            made.remove(each.sent.title)
        elif each.step.number > usual.step.number:
            missing.append(each.step.title)
    return missing


def _gave_up(hit: Request, view: RunView, calls: str, advice: str, missing: list[str]) -> Finding:
    last = view.requests[-1]
    return Finding(
        f"after the fault on {hit.sent.title}, the client made none of its {calls}",
        [*hit.events, *([] if last is hit else last.events), view.exited],
        True,
        "gave-up",
        advice,
        [f"never sent: {shorten(', '.join(missing), 300)}"],
    )


def wrong_output(
    view: RunView, reference: Reference, masks: Sequence[re.Pattern[str]]
) -> Iterator[Finding]:
    effects = {fault.output_effect for _, fault in view.firings}
    is_harmless = {fired.fault_class for fired, _ in view.firings} == {"harmless"}
    if view.run.status != 0 or not is_harmless or "changes" in effects:
        return
    usual, printed = (masked_lines(each.run, masks) for each in (reference.clean, view))
    if "adds" in effects and _only_adds(usual, printed):
        return
    if (is_usual := reference.has_usual_output(view.run, masks)) is None:
        again = masked_lines(reference.again(None).run, masks)
        details = _differences(usual, again, "one clean run:", "another:      ")
        yield Finding(UNSTABLE, is_warning=True, details=details)
    elif not is_usual:
        hit = next((each.events for each in view.requests if each.fired), [view.firings[0][0]])
        yield Finding(
            "the client exited 0 under a harmless fault, but printed other output than without it",
            [*hit, view.exited],
            True,
            "wrong-output",
            "does the same work whichever legal form the server's messages take",
            _differences(usual, printed, "without the fault:", "with the fault:   "),
        )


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
    return [f"{titles[line[0]]} {line[1:]}" for line in shown]


def swallowed_failures(
    view: RunView, clean: RunView, has_other_output: Callable[[], bool]
) -> Iterator[Finding]:
    def is_good(request: Request) -> bool:
        if request.fate == "damaged":  # Only its output tells whether the client could read it.
            return not has_other_output()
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
                True,
                "swallowed",
                "retries the request or exits with another code, unless it can do without it",
            )
            return
