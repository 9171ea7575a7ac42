"""Compares two sets of cassettes: two folders, two trees, or a tree and its earlier revision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.tree import is_of_folder
from mcp_replay.compare.diffing import Change, changes_between, view_for
from mcp_replay.compare.renames import renames
from mcp_replay.compare.secrecy import learn_secrets
from mcp_replay.errors import UsageError
from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.answer_view import warn_of_unused


@dataclass(frozen=True, slots=True)
class Suites:
    """The cassettes of both sides, by the names that pair them."""

    old: Mapping[str, Cassette]
    new: Mapping[str, Cassette]
    are_servers: bool = False  # Two plain folders, and the names are those of their servers.


def diff_suites(
    suites: Suites,
    ignore: Sequence[str],
    ignore_result: Sequence[str],
    new_redactor: Callable[[], Redactor],
    *,
    needs_tools: bool,
) -> dict[str, list[Change]]:
    """The changes of each cassette, also of those with none. A renamed one has its new name."""
    old, new = dict(suites.old), suites.new
    changes: dict[str, list[Change]] = {}
    if not suites.are_servers:
        gone = {name: each for name, each in old.items() if name not in new}
        added = {name: each for name, each in new.items() if name not in old}
        for name, earlier in renames(gone, added).items():
            old[name] = old.pop(earlier)
            changes[name] = [Change("renamed", "the whole cassette", [f"it was {earlier}"])]
    names = sorted({*old, *new})
    pairs = {name: (old[name], new[name]) for name in names if name in old and name in new}
    if needs_tools and pairs and not any(all(map(_lists_tools, each)) for each in pairs.values()):
        raise UsageError(
            "no cassette holds a tools/list on both sides, so --breaking has nothing to compare"
        )
    # One cassette may name a secret that another shows. Each has its own --keep, though.
    redactors = {name: new_redactor() for name in names}
    share_secrets([each.placeholders for each in redactors.values()])
    for side in (old, new):
        for name, cassette in side.items():
            learn_secrets(cassette, redactors[name])
    views = {name: view_for(*pair, ignore_result) for name, pair in pairs.items()}
    for name in names:
        if name in pairs:
            view, redactor = views[name], redactors[name]
            own = changes_between(*pairs[name], ignore, view, redactor, needs_tools=False)
        else:
            own = [_of_whole(name, suites)]
        changes[name] = changes.get(name, []) + own
    warn_of_unused(ignore_result, list(views.values()))
    return {name: changes[name] for name in names}


def _lists_tools(cassette: Cassette) -> bool:
    for event in cassette.events:
        asked = event.request and event.request.message
        lists = asked and any(each.method == "tools/list" for each in asked.parts)
        if lists and event.message and any("tools" in e.result() for e in event.message.parts):
            return True
    return False


def _of_whole(name: str, suites: Suites) -> Change:
    """A server that leaves its folder may break a client. A test that is deleted cannot."""
    is_gone = name in suites.old
    own, others = (suites.old, suites.new) if is_gone else (suites.new, suites.old)
    has_folder = any(PurePath(each).parent == PurePath(name).parent for each in others)
    if not (suites.are_servers or (has_folder and is_of_folder(own[name]))):
        return Change("removed" if is_gone else "added", "the whole cassette", [])
    if is_gone:
        return Change("breaking", "the whole server", ["it was removed"])
    return Change("compatible", "the whole server", ["it was added"])
