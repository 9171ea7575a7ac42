"""The checks of what a client got done: its output and its exit status."""

import difflib
from collections import Counter
from collections.abc import Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.lost_results import lost_results
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import masked_lines
from mcp_replay.chaos.requests import Request
from mcp_replay.chaos.words import WORD
from mcp_replay.faults.forging import NOTE
from mcp_replay.faults.kinds.results import Edit, ExtraContent
from mcp_replay.faults.kinds.size import Oversized
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.utils.terminal import shorten

_LONGEST_DETAIL = 400
_MOST_SHOWN = 6
_MOST_COMPARED = 2000  # Lines, since difflib takes quadratic time.
_PADDING = "x" * 100  # A client that prints so much of a huge answer has read it.
# Long, so that it pushes as much out of a shortened line as any other block does.
_TEXT_BLOCK = Edit(
    values={"/result/content/-": {"type": "text", "text": "x" * 500}}, stated_class="harmless"
)


def wrong_output(case: Case) -> Iterator[Finding]:
    view = case.view
    if _should_print_as_usual(case) and not (case.has_usual_output() or _is_as_for_text(case)):
        hit = next((each.events for each in view.requests if each.fired), [view.firings[0][0]])
        usual, printed = (masked_lines(each.run, case.masks) for each in (case.clean, view))
        yield Finding(
            "the client exited 0 under a harmless fault, but printed other output than without it",
            [*hit, view.exited],
            expected="does the same work whichever legal form the server's messages take",
            details=_differences(usual, printed, "without the fault:", "with the fault:   "),
        )


def lost_result(case: Case) -> Iterator[Finding]:
    for hit in lost_results(case)[:1]:
        usual, printed = (masked_lines(each.run, case.masks) for each in (case.clean, case.view))
        yield Finding(
            f"the client exited 0, but has lost the result of {hit.sent.title}",
            [*hit.events, case.view.exited],
            expected="reads a result from content or structuredContent, whichever holds it",
            details=_differences(usual, printed, "without the fault:", "with the fault:   "),
        )


def unstable_output(case: Case) -> Iterator[Finding]:
    is_compared = _should_print_as_usual(case) or lost_results(case)
    if is_compared and case.has_usual_output() is None:
        one = masked_lines(case.clean.run, case.masks)
        another = masked_lines(case.reference.again(None).run, case.masks)
        yield Finding(
            "the output was not judged, since two clean runs differ",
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


def _is_as_for_text(case: Case) -> bool:
    """Whether any further block changes the output so, as in a count or a shortened line."""
    hit = next((each for each in case.view.requests if isinstance(each.fault, ExtraContent)), None)
    if hit is None or (original := case.clean.counterpart(hit)) is None:
        return False
    control = case.reference.under(_TEXT_BLOCK, original.step).run
    usual, printed, with_text = (
        Counter(WORD.findall("\n".join(masked_lines(each, case.masks))))
        for each in (case.clean.run, case.run, control)
    )
    return control.status == 0 and Counter() < usual - printed <= usual - with_text


def _only_adds(usual: list[str], printed: list[str]) -> bool:
    """Whether all the usual words are still there, in their order or line by line."""

    def holds(lines: list[str], usual_lines: list[str]) -> bool:
        words = iter(WORD.findall("\n".join(lines)))
        return all(word in words for word in WORD.findall("\n".join(usual_lines)))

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
            if isinstance(request.fault, Oversized) and _PADDING in view.run.output:
                return True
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
