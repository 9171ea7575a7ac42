"""Finds the recordings of a request by hash, also where a placeholder stands for a value."""

from collections.abc import Iterable, Iterator
from typing import Any

from mcp_replay.cassette.placeholders import MARK, PLACEHOLDER, fits
from mcp_replay.protocol import rawjson
from mcp_replay.replay.keys import Keys, Path, key_of, key_prefix
from mcp_replay.replay.recording import Recording

Mask = tuple[Path, ...]  # Where the placeholders of a request are.
Patterns = tuple[str, ...]  # What stands there, with the placeholders' names left out.

_MARK = MARK.encode()
_ANYTHING = f"{MARK}any>"


class Index:
    def __init__(self, recordings: Iterable[Recording], keys: Keys) -> None:
        self.keys = keys
        self._exact: dict[bytes, list[Recording]] = {}
        self._masked: dict[str, dict[Mask, dict[bytes, dict[Patterns, list[Recording]]]]] = {}
        self._merged: dict[tuple[int, ...], list[Recording]] = {}
        for recording in recordings:
            params = keys.params(recording.request) if recording.request else {}
            recording.key = key_of(recording.method, params)
            self._exact.setdefault(recording.key, []).append(recording)
            if _MARK in recording.key:
                self._add_masked(recording, params)

    def find(self, method: str, params: Any) -> list[Recording]:
        """In recorded order. The same request always gets the same list object."""
        key = key_of(method, params)
        exact = self._exact.get(key)
        # A client may send back a placeholder that it was given, which names one recording.
        if method not in self._masked or (exact and _MARK in key):
            return exact or []
        found = [*([exact] if exact else []), *self._find_masked(method, params)]
        if len(found) < 2:
            return found[0] if found else []
        identity = tuple(map(id, found))
        if identity not in self._merged:
            merged = [recording for recordings in found for recording in recordings]
            self._merged[identity] = sorted(merged, key=lambda recording: recording.event.line)
        return self._merged[identity]

    def keys_like(self, method: str, target: str | None = None) -> list[bytes]:
        prefix = key_prefix(method, target)
        return [key for key in self._exact if key.startswith(prefix)]

    def newest(self, key: bytes) -> Recording:
        return self._exact[key][-1]

    def methods(self) -> list[str]:
        return sorted({each[0].method for each in self._exact.values() if each[0].is_call})

    def _add_masked(self, recording: Recording, params: Any) -> None:
        mask = tuple(path for path, leaf in leaves(params) if PLACEHOLDER.search(str(leaf)))
        if mask and all(mask) and (taken := _take_out(recording.method, params, mask)):
            key, values = taken
            patterns = tuple(PLACEHOLDER.sub(_ANYTHING, value) for value in values)
            by_key = self._masked.setdefault(recording.method, {}).setdefault(mask, {})
            by_key.setdefault(key, {}).setdefault(patterns, []).append(recording)

    def _find_masked(self, method: str, params: Any) -> Iterator[list[Recording]]:
        for mask, by_key in self._masked[method].items():
            if taken := _take_out(method, params, mask):
                key, values = taken
                for patterns, recordings in by_key.get(key, {}).items():
                    if all(map(stands_for, patterns, values)):
                        yield recordings


def stands_for(recorded: object, live: object) -> bool:
    if isinstance(recorded, str) and MARK in recorded:
        return bool(PLACEHOLDER.fullmatch(recorded)) or (
            isinstance(live, str) and fits(recorded, live)
        )
    return rawjson.canonical(recorded) == rawjson.canonical(live)


def leaves(content: Any) -> Iterator[tuple[Path, Any]]:
    """Each value that holds no other, in the order of the canonical form."""
    pending: list[tuple[Path, Any]] = [((), content)]
    while pending:
        path, part = pending.pop()
        if isinstance(part, dict) and part:
            pending += [((*path, name), part[name]) for name in sorted(part, reverse=True)]
        elif isinstance(part, list) and part:
            pending += [((*path, place), part[place]) for place in reversed(range(len(part)))]
        else:
            yield path, part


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
