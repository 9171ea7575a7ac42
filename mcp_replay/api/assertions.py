"""Checks of what an agent did. Each returns the text of its failure, or None."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from mcp_replay.faults.scenario.triggers import holds
from mcp_replay.journal import ListedTools, of_type
from mcp_replay.pipeline.calls import Call
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.argument_names import unknown_argument
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.protocol.pointers import ABSENT, Difference, as_pointer, differences, shown
from mcp_replay.protocol.schemas import defaults_of
from mcp_replay.redaction.placeholders import hides
from mcp_replay.runs.run import Run
from mcp_replay.utils.spelling import mistyped_for, suggestion
from mcp_replay.utils.terminal import printable, shorten

_MOST_LISTED = 40

Arguments = Mapping[str, Any] | None


def called(
    runs: Mapping[str, Run],
    calls: Sequence[Call],
    tool: str,
    arguments: Arguments,
    times: int | None,
    server: str | None,
) -> str | None:
    """A run has a name if it is that of one captured server."""
    schemas = {
        (listing.server or own or None, name): schema
        for own, run in runs.items()
        for listing in of_type(ListedTools, run.events())
        if server in (None, listing.server or own)
        for name, schema in listing.schemas.items()
    }
    wanted = msgspec.to_builtins(dict(arguments or {}), enc_hook=str)
    given = {
        each.order: defaults_of(schemas.get((each.server, each.name), {})) | each.arguments
        for each in calls
        if _fits(each.name, tool)
    }
    count = sum(holds(each, wanted) for each in given.values())
    if any(_differs_only_in_secrets(each, wanted) for each in given.values()):
        problem = f"a call of {tool} cannot be judged, since a secret was removed from it"
        return _with_calls(f"{problem}. Leave that argument out, or name it in keep=", calls, {})
    live = [e for run in runs.values() for e in run.live_servers if server in (None, e)]
    if live and times is not None:
        problem = (
            f"the calls of {tool} cannot be counted, since those to a live= server are not seen: "
            f"{', '.join(live)}. Ask another server by its name, as replay['NAME']"
        )
        return _with_calls(problem, calls, {})
    own = [schema for (_, name), schema in schemas.items() if _fits(name, tool)]
    if not (given or own):
        listed = [name for _, name in schemas] + [each.name for each in calls]
        # Without a cassette, the list holds only the tools that the answers name.
        has_list = bool(schemas) and any(each.config.source != "answers" for each in runs.values())
        if doubt := _unknown_tool(tool, listed, has_list=has_list):
            return _with_calls(doubt, calls, {})
    if doubt := unknown_argument(tool, wanted, own, list(given.values())):
        return _with_calls(doubt, calls, {})
    if count if times is None else count == times:
        return None
    subject = f"{tool} with {_json(wanted)}" if wanted else tool
    expected = {None: "at least once", 1: "1 time"}.get(times, f"{times} times")
    expected = "not to be called" if times == 0 else f"to be called {expected}"
    notes = {
        order: [
            f"{as_pointer(path)}: expected {shown(ours)}, got {shown(theirs)}"
            for path, ours, theirs in _differences(each, wanted)
        ]
        for order, each in given.items()
    }
    return _with_calls(f"expected {subject} {expected}, but found {count} such", calls, notes)


def in_order(calls: Sequence[Call], tools: Sequence[str]) -> str | None:
    if not all(isinstance(each, str) for each in tools):
        raise TypeError("give each tool as an argument of its own, as assert_order('a', 'b')")
    later = iter(calls)
    for place, tool in enumerate(tools):
        if not any(_fits(each.name, tool) for each in later):
            after = f" after {tools[place - 1]}" if place else ""
            problem = f"expected the order {', '.join(tools)}, but {tool} was not called{after}"
            return _with_calls(problem, calls, {})
    return None


def all_played(runs: Mapping[str, Run], calls: Sequence[Call], server: str | None) -> str | None:
    unplayed = [
        f"  {each.title} ({cassette.name}:{each.event.line})"
        for own, run in runs.items()
        for cassette in run.cassettes
        if server in (None, cassette.config.name or own)
        for each in cassette.unplayed(run.events())
        if each.method in CALL_METHODS
    ]
    problem = f"recorded calls that were never made: {len(unplayed)}"
    listed = "\n".join((problem, *map(printable, unplayed[:_MOST_LISTED])))
    return _with_calls(listed, calls, {}) if unplayed else None


def faults_fired(run: Run, calls: Sequence[Call]) -> str | None:
    if not run.config.faults:
        return "expected faults to fire, but none was given. Pass faults="
    unfired = run.fault_counters().unfired().values()
    return _with_calls("\n".join(unfired), calls, {}) if unfired else None


def _fits(name: str, tool: str) -> bool:
    return name == tool or fnmatchcase(name, tool)


def _unknown_tool(tool: str, known: list[str], *, has_list: bool) -> str | None:
    """Why nothing can be said of a tool that was neither listed nor called."""
    if meant := mistyped_for(tool, known):
        return f"no tool '{tool}' is listed. Did you mean '{meant}'?"
    if has_list and re.fullmatch(r"[\w.-]+", tool):  # It is no glob, and no resource.
        return f"no tool '{tool}' is listed. {suggestion(tool, dict.fromkeys(known))}"
    return None


def _differences(arguments: Any, wanted: Any) -> list[Difference]:
    found = differences(wanted, arguments, lambda ours, theirs: holds(theirs, ours))
    # Further keys are fine, except inside a list, which must be equal.
    return [e for e in found if e[1] is not ABSENT or any(isinstance(part, int) for part in e[0])]


def _differs_only_in_secrets(arguments: Any, wanted: Any) -> bool:
    found = _differences(arguments, wanted)
    return bool(found) and all(hides(theirs, ours) for _, ours, theirs in found)


def _with_calls(problem: str, calls: Sequence[Call], notes: Mapping[int, list[str]]) -> str:
    """In a long run, the calls that have notes come before the others."""
    listed = sorted(calls, key=lambda each: each.order not in notes)[:_MOST_LISTED]
    lines = ["the calls that were made:" if calls else "no call was made"]
    for each in sorted(listed, key=lambda each: each.order):
        server = f"{each.server}: " if each.server else ""
        lines.append(f"  {each.order}. {server}{each.name} {_json(each.arguments)} ({each.source})")
        lines += [f"       {note}" for note in notes.get(each.order, [])[:8]]
    if len(calls) > len(listed):
        lines.append(f"  and {len(calls) - len(listed)} more")
    return "\n".join((problem, *map(printable, lines)))


def _json(content: object) -> str:
    return shorten(rawjson.encode(content).decode(), 200)
