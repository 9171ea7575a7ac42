"""Checks of what an agent did. Each returns the text of its failure, or None."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from mcp_replay.faults.scenario.triggers import holds
from mcp_replay.hosting.hosted_run import HostedRun
from mcp_replay.pipeline.calls import Call
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.pointers import ABSENT, as_pointer, differences, shown
from mcp_replay.utils.terminal import printable, shorten

_MOST_LISTED = 40

Arguments = Mapping[str, Any] | None


def called(calls: Sequence[Call], tool: str, arguments: Arguments, times: int | None) -> str | None:
    wanted = msgspec.to_builtins(dict(arguments or {}), enc_hook=str)
    count = sum(_is_of(each, tool) and holds(each.arguments, wanted) for each in calls)
    if count if times is None else count == times:
        return None
    subject = tool + f" with {_json(wanted)}" * bool(wanted)
    expected = "at least once" if times is None else f"{times} time{'s' * (times != 1)}"
    expected = "not to be called" if times == 0 else f"to be called {expected}"
    notes = {each.order: _differences(each, wanted) for each in calls if _is_of(each, tool)}
    return _with_calls(f"expected {subject} {expected}, but found {count} such", calls, notes)


def in_order(calls: Sequence[Call], tools: Sequence[str]) -> str | None:
    later = iter(calls)
    for place, tool in enumerate(tools):
        if not any(_is_of(each, tool) for each in later):
            after = f" after {tools[place - 1]}" * bool(place)
            problem = f"expected the order {', '.join(tools)}, but {tool} was not called{after}"
            return _with_calls(problem, calls, {})
    return None


def all_played(hosted: HostedRun, calls: Sequence[Call], server: str | None) -> str | None:
    unplayed = [
        f"  {each.title} ({cassette.name}:{each.event.line})"
        for cassette in hosted.cassettes
        if server in (None, cassette.config.name)
        for each in cassette.unplayed(hosted.events())
        if each.method in CALL_METHODS
    ]
    problem = f"recorded calls that were never made: {len(unplayed)}"
    listed = "\n".join((problem, *map(printable, unplayed[:_MOST_LISTED])))
    return _with_calls(listed, calls, {}) if unplayed else None


def faults_fired(hosted: HostedRun, calls: Sequence[Call]) -> str | None:
    from mcp_replay.faults.counters import Counters
    from mcp_replay.faults.scenario.loading import load_scenario

    if not hosted.config.faults:
        return "expected faults to fire, but none was given. Pass faults="
    counters = Counters.after(hosted.events(), *map(load_scenario, hosted.config.faults))
    unfired = counters.unfired().values()
    return _with_calls("\n".join(unfired), calls, {}) if unfired else None


def _is_of(call: Call, tool: str) -> bool:
    return call.name == tool or fnmatchcase(call.name, tool)


def _differences(call: Call, wanted: Any) -> list[str]:
    return [
        f"{as_pointer(path)}: expected {shown(ours)}, got {shown(theirs)}"
        for path, ours, theirs in differences(wanted, call.arguments, lambda a, b: holds(b, a))
        if ours is not ABSENT or any(isinstance(each, int) for each in path)
    ]


def _with_calls(problem: str, calls: Sequence[Call], notes: Mapping[int, list[str]]) -> str:
    """In a long run, the calls that have notes come before the others."""
    listed = sorted(calls, key=lambda each: each.order not in notes)[:_MOST_LISTED]
    lines = ["the calls that were made:" if calls else "no call was made"]
    for each in sorted(listed, key=lambda each: each.order):
        server = f"{each.server}: " if each.server else ""
        lines.append(f"  {each.order}. {server}{each.name} {_json(each.arguments)} ({each.source})")
        lines += [f"       {note}" for note in notes.get(each.order, [])[:8]]
    lines += [f"  and {len(calls) - len(listed)} more"] * (len(calls) > len(listed))
    return "\n".join((problem, *map(printable, lines)))


def _json(content: object) -> str:
    return shorten(rawjson.encode(content).decode(), 200)
