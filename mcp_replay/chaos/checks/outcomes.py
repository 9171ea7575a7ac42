"""The checks of what a client got done: its output and its exit status."""

import difflib
from collections import Counter
from collections.abc import Iterator

from mcp_replay.chaos.checks.case import Case
from mcp_replay.chaos.checks.lost_results import lost_results
from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos.reference import masked_lines
from mcp_replay.chaos.requests import Request
from mcp_replay.chaos.trials import NO_FAULTS
from mcp_replay.chaos.words import WORD
from mcp_replay.faults.forging import NOTE
from mcp_replay.faults.kinds.results import Edit
from mcp_replay.protocol.names import CALL_METHODS, LIST_ITEMS
from mcp_replay.utils.terminal import shorten

_LONGEST_DETAIL = 400
_MOST_SHOWN = 3  # Lines of each of two outputs.
_MOST_COMPARED = 2000  # Lines, since difflib takes quadratic time.
_UNDER_FAULT = "without the fault:", "with the fault:   "
# Long, so that it pushes as much out of a shortened line as any other block does.
_TEXT_BLOCK = Edit(
    values={"/result/content/-": {"type": "text", "text": "x" * 500}}, stated_class="harmless"
)


def wrong_output(case: Case) -> Iterator[Finding]:
    if _should_print_as_usual(case) and not (case.has_usual_output() or _is_as_for_text(case)):
        events = case.view.hits[0].events if case.view.hits else [case.view.firings[0][0]]
        yield Finding(
            "the client exited 0 under a harmless fault, but printed other output than without it",
            [*events, case.view.exited],
            expected="does the same work whichever legal form the server's messages take",
            details=_differences(case, case.run, *_UNDER_FAULT),
        )


def lost_result(case: Case) -> Iterator[Finding]:
    if lost := lost_results(case):
        yield Finding(
            f"the client exited 0, but has lost the result of {lost[0].sent.title}",
            [*lost[0].events, case.view.exited],
            expected="reads a result from content or structuredContent, whichever holds it",
            details=_differences(case, case.run, *_UNDER_FAULT),
        )


def unstable_output(case: Case) -> Iterator[Finding]:
    is_compared = _should_print_as_usual(case) or lost_results(case)
    if is_compared and case.has_usual_output() is None:
        another = case.reference.again(NO_FAULTS).run
        yield Finding(
            "the output was not judged, since two clean runs differ",
            details=_differences(case, another, "one clean run:", "another:      "),
            fix="mask what differs with --ignore-output",
        )


def _should_print_as_usual(case: Case) -> bool:
    """False also if the output differs only by what the faults have added."""
    view = case.view
    effects = {fault.output_effect for _, fault in view.firings}
    if view.run.status != 0 or not view.firings or view.has_harmful_fault() or "changes" in effects:
        return False
    usual, printed = (masked_lines(each.run, case.masks) for each in (case.clean, view))
    return not (effects & {"adds", "adds_block"} and _only_adds(usual, printed))


def _is_as_for_text(case: Case) -> bool:
    """Whether any further block changes the output so, as in a count or a shortened line."""
    hits = [
        each for each in case.view.hits if each.fault and each.fault.output_effect == "adds_block"
    ]
    original = case.clean.counterpart(hits[0]) if hits else None
    if original is None:
        return False
    control = case.reference.under(_TEXT_BLOCK, original).run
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


def _differences(case: Case, run: ClientRun, usual_title: str, title: str) -> list[str]:
    """The first lines that only the clean run prints, and then those that only `run` prints."""
    usual = masked_lines(case.clean.run, case.masks)[:_MOST_COMPARED]
    printed = masked_lines(run, case.masks)[:_MOST_COMPARED]
    if usual == printed:
        return [f"the output differs after line {_MOST_COMPARED}"]
    diff = list(difflib.unified_diff(usual, printed, n=0, lineterm=""))[2:]
    removed = [f"{usual_title} {line[1:]}" for line in diff if line[0] == "-"]
    added = [f"{title} {line[1:]}" for line in diff if line[0] == "+"]
    return [shorten(line, _LONGEST_DETAIL) for line in removed[:_MOST_SHOWN] + added[:_MOST_SHOWN]]


def swallowed(case: Case) -> Iterator[Finding]:
    view, clean = case.view, case.clean
    if view.run.status != 0 or not view.firings:
        return
    # Of equal requests, it takes as many good answers as the clean run had.
    usual = Counter(each.sent.key for each in clean.requests if not _has_failed(each, case))
    attempts: dict[str, list[Request]] = {}
    for each in view.requests:
        if each.sent.key in usual and each.sent.method in (*CALL_METHODS, *LIST_ITEMS):
            attempts.setdefault(each.sent.key, []).append(each)
    for key, own in attempts.items():
        failed = [each for each in own if _has_failed(each, case)]
        if failed and len(own) - len(failed) < usual[key]:
            yield Finding(
                f"the client exited 0, though {failed[-1].sent.title} never got a good answer",
                [*failed[-1].events, view.exited],
                expected="retries the request or exits with another code, unless it can do without",
            )
            return


def _has_failed(request: Request, case: Case) -> bool:
    if request.fate == "lost":
        return True
    if request.fault and request.fate == "damaged":
        # Only its output tells whether the client could read it.
        proof = request.fault.proof_of_reading
        return not (proof and proof in case.run.output) and case.has_usual_output() is False
    if any(each.is_answer for each in request.received):
        return not any(each.is_good for each in request.received)
    return not (request.fault and request.received)  # Unless a fault wrote the answer.
