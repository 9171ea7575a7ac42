"""Finds the recordings of a request by hash, also where a placeholder stands for a value."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from mcp_replay.cassette.placeholders import ANY_PLACEHOLDER, MARK, PLACEHOLDER, hides
from mcp_replay.cassette.reader import Take
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import Path, leaves
from mcp_replay.replay.keys import Keys, key_of, key_prefix
from mcp_replay.replay.recording import Recording

Mask = tuple[Path, ...]  # Where the placeholders of a request are.
Patterns = tuple[str, ...]  # What stands there, with the placeholders' names left out.

_MARK = MARK.encode()
_JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"'


class Index:
    def __init__(self, recordings: Iterable[Recording], ignore: Sequence[str] = ()) -> None:
        """Each take ignores what it was recorded to ignore, and `ignore` too."""
        self.keys = Keys(ignore)
        self._shelves: dict[tuple[str, ...], _Shelf] = {}
        self._by_take: dict[Take, _Shelf] = {}
        self._merged: dict[tuple[int, ...], list[Recording]] = {}
        for take, own in groupby(recordings, attrgetter("event.session.take")):
            ignored = tuple(sorted({*ignore, *take.settings.ignore}))
            if ignored not in self._shelves:
                self._shelves[ignored] = _Shelf(Keys(ignored))
            self._by_take[take] = self._shelves[ignored]
            self._by_take[take].add(own)

    def find(self, method: str, request: Message | None) -> list[Recording]:
        """In recorded order. The same request always gets the same list object."""
        found = [each for shelf in self._shelves.values() for each in shelf.find(method, request)]
        if len(found) < 2:
            return found[0] if found else []
        identity = tuple(map(id, found))
        if identity not in self._merged:
            merged = [recording for recordings in found for recording in recordings]
            self._merged[identity] = sorted(merged, key=lambda recording: recording.event.line)
        return self._merged[identity]

    def keys_of(self, recording: Recording) -> Keys:
        return self._by_take[recording.session.take].keys

    def newest_like(
        self,
        method: str,
        target: str | None = None,
        clues: Sequence[bytes] = (),
        most: int | None = None,
    ) -> list[Recording]:
        """The last recording of each different request for a method, or one of its targets.

        With `most`, only so many of each shelf: those whose keys hold the rarest `clues`.
        """
        prefix = key_prefix(method, target)
        return [
            shelf.exact[key][-1]
            for shelf in self._shelves.values()
            for key in _narrowed(shelf.exact, prefix, clues, most)
        ]

    def newest_by_target(self, method: str, most: int) -> dict[str, Recording]:
        """A recording for each of the `most` newest targets of a method."""
        head = re.compile(re.escape(key_prefix(method)) + _JSON_STRING).match
        found: dict[bytes, Recording] = {}
        for shelf in reversed(self._shelves.values()):
            for match in filter(None, map(head, reversed(shelf.exact))):
                if match[0] not in found and len(found) < most:
                    found[match[0]] = shelf.exact[match.string][-1]
        return {recording.target: recording for recording in found.values()}

    def methods(self) -> list[str]:
        firsts = (each[0] for shelf in self._shelves.values() for each in shelf.exact.values())
        return sorted({each.method for each in firsts if each.is_call})


class _Shelf:
    """The recordings of the takes that ignore the same fields."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.exact: dict[bytes, list[Recording]] = {}
        self._masked: dict[str, dict[Mask, dict[bytes, dict[Patterns, list[Recording]]]]] = {}

    def add(self, recordings: Iterable[Recording]) -> None:
        for recording in recordings:
            params = self.keys.params(recording.request)
            key = recording.key = key_of(recording.method, params)
            self.exact.setdefault(key, []).append(recording)
            if _MARK[0] in key and _MARK in key:  # The first is quicker.
                self._add_masked(recording, params)

    def _add_masked(self, recording: Recording, params: Any) -> None:
        mask = tuple(path for path, leaf in leaves(params) if PLACEHOLDER.search(str(leaf)))
        if mask and all(mask) and (taken := _take_out(recording.method, params, mask)):
            key, values = taken
            patterns = tuple(PLACEHOLDER.sub(ANY_PLACEHOLDER, value) for value in values)
            by_key = self._masked.setdefault(recording.method, {}).setdefault(mask, {})
            by_key.setdefault(key, {}).setdefault(patterns, []).append(recording)

    def find(self, method: str, request: Message | None) -> list[list[Recording]]:
        params = self.keys.params(request)
        key = key_of(method, params)
        found = [self.exact[key]] if key in self.exact else []
        # A client may send back a placeholder that it was given, which names one recording.
        if method not in self._masked or (found and _MARK in key):
            return found
        for mask, by_key in self._masked[method].items():
            if taken := _take_out(method, params, mask):
                key, values = taken
                for patterns, recordings in by_key.get(key, {}).items():
                    if all(map(stands_for, patterns, values)):
                        found.append(recordings)
        return found


def stands_for(recorded: object, live: object) -> bool:
    return hides(recorded, live) or rawjson.canonical(recorded) == rawjson.canonical(live)


def _narrowed(
    keys: Iterable[bytes], prefix: bytes, clues: Sequence[bytes], most: int | None
) -> list[bytes]:
    """There may be 100,000 keys, so they are scanned in C, and only where that can help."""
    is_alike = re.compile(re.escape(prefix)).match
    first = list(islice(filter(is_alike, keys), most))
    for clue in sorted(clues, key=lambda clue: sum(clue in key for key in first)):
        if len(first) == most and not all(clue in key for key in first):
            holding = filter(re.compile(re.escape(clue)).search, keys)
            if fewer := list(filter(is_alike, holding)):
                keys, first = fewer, fewer[:most]
    return first


def _take_out(method: str, params: Any, mask: Mask) -> tuple[bytes, list[Any]] | None:
    """The key of the request without the masked values, and those values."""
    blanked, values = rawjson.value(rawjson.canonical(params)), []
    for *parents, last in mask:
        holder = blanked
        try:
            for part in parents:
                holder = holder[part]
            values.append(holder[last])
            holder[last] = None
        except (LookupError, TypeError):
            return None
    return key_of(method, blanked), values
