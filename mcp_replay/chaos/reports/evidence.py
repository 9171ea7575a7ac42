"""The lines that show what happened in a run, which all formats share."""

import re
from collections.abc import Iterator, Sequence

from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trial_run import TrialRun
from mcp_replay.journal import (
    Disconnected,
    Ended,
    Event,
    Exited,
    Fired,
    Missed,
    Noted,
    Received,
    Sent,
    Started,
)

_LAST_LINES = 8
_LONGEST_LINE = 200
_KEPT_END = 70
# Lines to skip. Node's stack follows the error message, and would crowd it out of the last lines.
_NOISE = re.compile(r"\s*$|\s+at |Node\.js v|.*stderr_flood\.")


def describe(event: Event) -> tuple[str, str] | None:
    """An event's marker and text in a timeline. None for an event that timelines leave out."""
    match event:
        case Sent() if event.text:
            return "->", event.text
        case Received():
            return "<-", event.text
        case Fired():
            return "!!", f"fault: {event.kind} ({event.fault_class})"
        case Missed():
            return "??", event.text
        case Noted():
            return "**", event.text
        case Started():
            return "**", "the server starts"
        case Ended():
            return "**", "the response is cut" if event.how == "cut" else "the response has ended"
        case Disconnected():
            return "**", "the connection is closed"
        case Exited(status=None):
            return "**", "the client is killed"
        case Exited():
            return "**", f"the client exits with status {event.status}"
    return None


def timeline(events: Sequence[Event], began: float) -> Iterator[str]:
    for each in events:
        if description := describe(each):
            mark, text = description
            first, *rest = text.split("\n") if isinstance(each, Missed) else [text]
            server = f"[{each.server}] " if each.server else ""
            yield f"{max(0, each.t - began):7.3f} {mark} {server}{first}"
            yield from (f"{'':10} {line}" for line in rest)


def whole_timeline(run: TrialRun) -> list[str]:
    """Without the end of each response, which nearly always comes with its answer."""
    events = [each for each in run.events if not isinstance(each, Ended)]
    return list(timeline(events, run.began))


def last_of(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if not _NOISE.match(line)]
    return [line[:_LONGEST_LINE] for line in lines[-_LAST_LINES:]]


def last_lines(name: str, text: str) -> Iterator[str]:
    if lines := last_of(text):
        yield f"{name}:"
        yield from (f"  {line}" for line in lines)


def _without_middle(line: str) -> str:
    """The end is kept, since a cursor, and what a fault adds, come last in a message."""
    if len(line) <= _LONGEST_LINE:
        return line
    return f"{line[: _LONGEST_LINE - _KEPT_END]}...{line[-_KEPT_END:]}"


def explanation(result: Result) -> Iterator[str]:
    """The lines that say why a run failed, and how to reproduce it."""
    run, side = result.run, result.trial.side
    if result.scenario_file:
        yield f"faults: {result.trial.choice.scenario.heading.description}"
    if result.shrunk_from:
        yield f"shrunk from {result.shrunk_from} faults, and saved as {result.scenario_file}"
    # The main finding comes first, and without its title, since that is the headline.
    for finding in sorted(result.findings, key=lambda each: each is not result.main_finding):
        if finding is not result.main_finding:
            yield finding.title
        yield from map(_without_middle, timeline(finding.evidence, result.began))
        yield from finding.details
        if finding.expected:
            yield f"a correct {side} {finding.expected}"
    if run is not None and result.is_tested:
        yield from last_lines(f"the {side}'s stderr", run.stderr)
    for fix in dict.fromkeys(each.fix for each in result.findings if each.fix):
        yield f"fix: {fix}"
    if result.how_to_accept:
        yield f"accept: {result.how_to_accept}"
    if run is not None:
        yield f"reproduce: {result.command}"
    if result.saved_in:
        yield f"saved in: {result.saved_in}"
