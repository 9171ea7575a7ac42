"""Recognises a cassette under a new name, also if it was recorded again."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.tree import is_of_folder, server_name_in
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.names import CALL_METHODS


def renames(gone: Mapping[str, Cassette], new: Mapping[str, Cassette]) -> dict[str, str]:
    """The old name for each new one. The two have one server, and share most of their calls."""
    ours, theirs = (
        {name: (_server(name, each), _calls(each)) for name, each in side.items()}
        for side in (gone, new)
    )
    candidates = []
    for old_name, (old_server, old_calls) in ours.items():
        for new_name, (new_server, new_calls) in theirs.items():
            shared = len(old_calls & new_calls) / (len(old_calls | new_calls) or 1)
            if old_server == new_server and shared > 0.5:
                is_moved = _take_ids(gone[old_name]) == _take_ids(new[new_name])
                keeps_name = PurePath(old_name).name == PurePath(new_name).name
                candidates.append((-shared, not is_moved, not keeps_name, old_name, new_name))
    found: dict[str, str] = {}
    taken = set()
    for *_, old_name, new_name in sorted(candidates):
        if new_name not in found and old_name not in taken:
            found[new_name] = old_name
            taken.add(old_name)
    return found


def _server(name: str, cassette: Cassette) -> tuple[str | None, str]:
    """In a folder, a cassette with another name is that of another server."""
    return server_name_in(cassette), PurePath(name).name if is_of_folder(cassette) else ""


def _take_ids(cassette: Cassette) -> list[str]:
    return [take.id for take in cassette.takes]


def _calls(cassette: Cassette) -> set[tuple[str, bytes]]:
    """Or all its requests, if it has no calls."""
    return set(_requests(cassette, only_calls=True)) or set(_requests(cassette, only_calls=False))


def _requests(cassette: Cassette, *, only_calls: bool) -> Iterator[tuple[str, bytes]]:
    for event in cassette.events:
        for each in event.message.parts if event.message and event.sender == "client" else ():
            if each.method in CALL_METHODS or (each.method and not only_calls):
                yield each.label, rawjson.canonical(each.param("arguments") or {})
