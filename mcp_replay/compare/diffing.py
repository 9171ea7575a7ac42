"""`diff`: what two cassettes would answer differently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from mcp_replay.cassette.reader import Cassette
from mcp_replay.compare.details import describe
from mcp_replay.compare.differences import SECRET_DIFFERS, anonymous, value_differences
from mcp_replay.compare.schemas import tool_changes
from mcp_replay.compare.secrecy import learn_secrets, without_secrets
from mcp_replay.errors import UsageError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import ERA_BOUND, Era
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.answer_view import AnswerView, sort_form, warn_of_unused
from mcp_replay.replay.matching.keys import Keys, key_of
from mcp_replay.replay.matching.superseded import not_superseded
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings

Kind = Literal["breaking", "compatible", "added", "removed", "renamed", "changed"]
ByEra = dict[Era, list[Recording]]

_ROUND_FIELDS = {"inputResponses", "requestState"}


@dataclass(frozen=True, slots=True)
class Change:
    """One difference between two cassettes, in a tool's definition or in a request's answer."""

    kind: Kind
    subject: str
    details: list[str]  # In full. `details.abridged` makes them fit for people.
    arguments: Any = None  # Of the request, which `subject` may shorten.


def diff(
    old: Cassette,
    new: Cassette,
    ignore: Sequence[str],
    ignore_result: Sequence[str],
    redactor: Redactor,
    *,
    needs_tools: bool,
) -> list[Change]:
    for each in (old, new):
        learn_secrets(each, redactor)
    view = view_for(old, new, ignore_result)
    changes = changes_between(old, new, ignore, view, redactor, needs_tools=needs_tools)
    warn_of_unused(ignore_result, [view])
    return changes


def view_for(old: Cassette, new: Cassette, ignore_result: Sequence[str]) -> AnswerView:
    saved = [part for take in old.takes + new.takes for part in take.settings.ignore_result]
    return AnswerView([*ignore_result, *saved])


def changes_between(
    old: Cassette,
    new: Cassette,
    ignore: Sequence[str],
    view: AnswerView,
    redactor: Redactor,
    *,
    needs_tools: bool,
) -> list[Change]:
    """The redactor must have learned the secrets of both."""
    saved = [pointer for take in old.takes + new.takes for pointer in take.settings.ignore]
    keys = Keys([*ignore, *saved])
    clean_old, clean_new = without_secrets(old, redactor), without_secrets(new, redactor)
    changes = _changes(clean_old, clean_new, keys, view, needs_tools=needs_tools)
    # Placeholders are all alike, so they may hide a change.
    has_secrets = clean_old is not old or clean_new is not new
    if has_secrets and len(_changes(old, new, keys, view, needs_tools=needs_tools)) > len(changes):
        changes.append(Change("changed", "a request or an answer", [SECRET_DIFFERS]))
    return changes


def _changes(
    old: Cassette, new: Cassette, keys: Keys, view: AnswerView, *, needs_tools: bool
) -> list[Change]:
    before, after = _current(old, keys), _current(new, keys)
    made_up = {each.method for each in (*before, *after) if each.is_made_up}
    shared_eras = _eras(before) & _eras(after)
    before, after = ([each for each in side if not each.is_made_up] for side in (before, after))
    ours, theirs = (_by_request(each, keys, folds=not shared_eras) for each in (before, after))
    tools = _tools(before, view), _tools(after, view)
    if needs_tools and None in tools:
        lacking = old if tools[0] is None else new
        raise UsageError(
            f"{lacking.path}: it holds no tools/list, so --breaking has nothing to compare"
        )
    changes, has_tools = list(_of_tools(*tools)), None not in tools
    for key, by_era in (ours | theirs).items():
        first = next(iter(by_era.values()))[0]
        if first.method == "tools/list" and has_tools:
            continue
        arguments = (first.request and first.request.param("arguments")) or None
        if key in ours and key in theirs:
            if details := _differences(ours[key], theirs[key], view):
                changes.append(Change("changed", first.title, details, arguments))
        elif first.method not in ("ping", names.PROBE, *made_up) and (
            shared_eras & by_era.keys() or first.method not in ERA_BOUND
        ):
            changes.append(
                Change("removed" if key in ours else "added", first.title, [], arguments)
            )
    return changes


def _key(recording: Recording, keys: Keys, *, folds: bool = False) -> bytes:
    params = keys.params(recording.request)
    if folds and isinstance(params, dict):
        params = {name: part for name, part in params.items() if name not in _ROUND_FIELDS}
    return key_of(recording.method, anonymous(params))


def _current(cassette: Cassette, keys: Keys) -> list[Recording]:
    return not_superseded(build_recordings(cassette).recordings, lambda each: _key(each, keys))


def _by_request(recordings: list[Recording], keys: Keys, *, folds: bool) -> dict[bytes, ByEra]:
    """`folds` makes one request of a call's `input_required` rounds, as in the handshake era."""
    requests: dict[bytes, ByEra] = {}
    for each in recordings:
        if folds and each.answer and each.answer.asks_for_input:
            continue
        by_era = requests.setdefault(_key(each, keys, folds=folds), {})
        by_era.setdefault(each.context.era, []).append(each)
    return requests


def _eras(recordings: list[Recording]) -> set[Era]:
    return {each.context.era for each in recordings if each.has_result}


def _tools(recordings: list[Recording], view: AnswerView) -> dict[str, Any] | None:
    listings = [each for each in recordings if each.method == "tools/list" and each.has_result]
    tools: dict[str, Any] = {}
    newest = max((each.session.take.number for each in listings), default=0)
    for listing in listings:
        if listing.answer is not None and listing.session.take.number == newest:
            listed = view.of(listing.answer, listing.method).get("tools")
            if not isinstance(listed, dict):  # Two tools share a name.
                catalogue = ToolCatalogue()
                catalogue.learn(listing.answer)
                listed = catalogue.by_name
            tools |= listed
    return tools if listings else None


def _of_tools(old: dict[str, Any] | None, new: dict[str, Any] | None) -> Iterator[Change]:
    changes = tool_changes(old, new) if old is not None and new is not None else ()
    for (tool, is_breaking), own in groupby(changes, lambda each: (each.tool, each.is_breaking)):
        kind: Kind = "breaking" if is_breaking else "compatible"
        yield Change(kind, f"tool {tool}", [line for e in own for line in (e.text, *e.line_diff)])


def _differences(ours: ByEra, theirs: ByEra, view: AnswerView) -> list[str]:
    pairs = [(ours[era], theirs[era]) for era in ours if era in theirs]
    details: dict[tuple[str, ...], None] = {}
    for old, new in pairs or zip(ours.values(), theirs.values(), strict=True):
        before, after = (_outcomes(each, view, has_questions=bool(pairs)) for each in (old, new))
        count = max(len(before), len(after))
        for turn in range(count):  # The last one repeats, as on replay.
            found = value_differences(*(each[min(turn, len(each) - 1)] for each in (before, after)))
            prefix = f"answer {turn + 1}: " if count > 1 else ""
            for text, *line_diff in (describe(each, "was", "is") for each in found):
                details[prefix + text, *line_diff] = None
    return [line for lines in details for line in lines]


def _outcomes(recordings: list[Recording], view: AnswerView, *, has_questions: bool) -> list[Any]:
    """The recordings' outcomes, with consecutive repeats collapsed."""
    outcomes = [_outcome(each, view, has_questions) for each in recordings]
    return [next(same) for _, same in groupby(outcomes, rawjson.canonical)]


def _outcome(recording: Recording, view: AnswerView, has_questions: bool) -> Any:
    if recording.answer is not None:
        outcome = view.of(recording.answer, recording.method)
    elif recording.status >= 300:
        outcome = {"status": recording.status}
    else:
        outcome = {"end": recording.ending.describe() if recording.ending else "no answer"}
    questions = [each for each in recording.said() if each.kind == "request"]
    if has_questions and questions:
        outcome["questions"] = [
            {"method": q.method, "params": sort_form(q.params())} for q in questions
        ]
    return anonymous(outcome)
