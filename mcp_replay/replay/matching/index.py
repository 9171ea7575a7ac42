"""Finds the recordings of a request: the exact ones, and then the loose ones, closest first."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter, itemgetter

from mcp_replay.cassette.placeholders import MARK, PLACEHOLDER, name_of
from mcp_replay.cassette.reader import Take
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import Path, leaves
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.matching.keys import WHOLE, Keys, key_of, key_prefix
from mcp_replay.replay.matching.placeholder_index import PlaceholderIndex
from mcp_replay.replay.recording import Recording

_MARK = MARK.encode()
_JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"'

_Leaf = tuple[Path, bytes]


class Index:
    """Each list that it gives is in recorded order, and is the same object every time."""

    def __init__(
        self,
        recordings: Iterable[Recording],
        ignore: Sequence[str] = (),
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        """Each take ignores what it was recorded to ignore, and `ignore` too.

        `secrets` are the values of environment variables, which placeholders may be named for.
        """
        self.keys = Keys(ignore)
        self._exact: dict[bytes, list[Recording]] = {}
        self._with_secrets: dict[bytes, list[Recording]] = {}
        self._loose_indexes: dict[tuple[str, ...], _LooseIndex] = {}
        self._by_take: dict[Take, _LooseIndex] = {}
        self._merged: dict[tuple[int, ...], list[Recording]] = {}
        self._values: dict[int, _ValueIndex] = {}
        for take, own in groupby(recordings, attrgetter("event.session.take")):
            ignored = tuple(sorted({*ignore, *take.settings.ignore}))
            if ignored not in self._loose_indexes:
                self._loose_indexes[ignored] = _LooseIndex(ignored)
            loose = self._by_take[take] = self._loose_indexes[ignored]
            for recording in own:
                params = WHOLE.params(recording.request)
                recording.key = key_of(recording.method, params)
                if recording.method == "tools/call":
                    recording.tool = sys.intern(target_of(params))
                self._exact.setdefault(recording.key, []).append(recording)
                loose.add(recording)
                if secrets and _MARK in recording.key:
                    key = _filled(recording.key, secrets)
                    self._with_secrets.setdefault(key, []).append(recording)

    def find(self, method: str, request: Message | None) -> Iterator[tuple[list[Recording], bool]]:
        """Lists of recordings, the best first, and whether they are of this very request."""
        key = key_of(method, WHOLE.params(request))
        for by_key in (self._exact, self._with_secrets):
            if key in by_key:
                yield by_key[key], True
        found = [
            each for loose in self._loose_indexes.values() for each in loose.find(method, request)
        ]
        found.sort(key=itemgetter(0), reverse=True)
        for _, alike in groupby(found, itemgetter(0)):
            recordings = self._merge([each for _, each in alike])
            if len(recordings) > 1:
                if id(recordings) not in self._values:
                    self._values[id(recordings)] = _ValueIndex(recordings)
                yield self._values[id(recordings)].closest(request), False
            yield recordings, False

    def newest(self, method: str, request: Message) -> Recording | None:
        return next((recordings[-1] for recordings, _ in self.find(method, request)), None)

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

        With `most`, only so many: those whose keys hold the rarest `clues`.
        """
        keys = _narrowed(self._exact, key_prefix(method, target), clues, most)
        return [self._exact[key][-1] for key in keys]

    def newest_by_target(self, method: str, most: int) -> dict[str, Recording]:
        """A recording for each of the `most` newest targets of a method."""
        head = re.compile(re.escape(key_prefix(method)) + _JSON_STRING).match
        found: dict[bytes, Recording] = {}
        for match in filter(None, map(head, reversed(self._exact))):
            if match[0] not in found and len(found) < most:
                found[match[0]] = self._exact[match.string][-1]
        return {recording.target: recording for recording in found.values()}

    def tools(self) -> ToolCatalogue:
        """Where takes disagree, the newest holds."""
        catalogue = ToolCatalogue()
        keys = _narrowed(self._exact, key_prefix("tools/list"), (), None)
        listings = [each for key in keys for each in self._exact[key]]
        for listing in sorted(listings, key=attrgetter("session.take.number", "number")):
            if listing.answer is not None:
                catalogue.learn(listing.answer)
        return catalogue

    def methods(self) -> list[str]:
        return sorted({each[0].method for each in self._exact.values() if each[0].is_call})

    def _merge(self, lists: list[list[Recording]]) -> list[Recording]:
        if len(lists) == 1:
            return lists[0]
        identity = tuple(sorted(map(id, lists)))
        if identity not in self._merged:
            merged = [recording for recordings in lists for recording in recordings]
            self._merged[identity] = sorted(merged, key=attrgetter("event.line"))
        return self._merged[identity]


class _LooseIndex:
    """The loose matches among the takes that ignore the same fields."""

    def __init__(self, ignored: Sequence[str]) -> None:
        self.keys = Keys(ignored)
        self._ignores = bool(ignored)
        self._by_key: dict[bytes, list[Recording]] = {}
        self._with_placeholders = PlaceholderIndex()

    def add(self, recording: Recording) -> None:
        key = recording.key
        if self._ignores:
            key = key_of(recording.method, self.keys.params(recording.request))
            self._by_key.setdefault(key, []).append(recording)
        if _MARK in key:
            self._with_placeholders.add(key, recording)

    def find(self, method: str, request: Message | None) -> Iterator[tuple[float, list[Recording]]]:
        """With a rank: the less that is left to placeholders, the higher."""
        params = self.keys.params(request)
        if (key := key_of(method, params)) in self._by_key:
            yield float("inf"), self._by_key[key]
        yield from self._with_placeholders.find(method, params, key)


class _ValueIndex:
    """Among loose matches, finds those that agree with a request in fields that need not."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings = recordings
        self._holding: dict[_Leaf, dict[Recording, None]] = {}
        self._closest: dict[tuple[_Leaf, ...], list[Recording]] = {(): recordings}
        for each in recordings:
            for leaf in _leaves_of(each.request):
                self._holding.setdefault(leaf, {})[each] = None

    def closest(self, request: Message | None) -> list[Recording]:
        """The rarest value that they share counts first."""
        counts = {leaf: len(self._holding.get(leaf, ())) for leaf in _leaves_of(request)}
        telling = (leaf for leaf in counts if 0 < counts[leaf] < len(self._recordings))
        shared = tuple(sorted(telling, key=counts.__getitem__))
        if shared not in self._closest:
            found = list(self._holding[shared[0]])
            for leaf in shared[1:]:
                found = [each for each in found if each in self._holding[leaf]] or found
            self._closest[shared] = found
        return self._closest[shared]


def _filled(key: bytes, secrets: Mapping[str, str]) -> bytes:
    def fill(placeholder: re.Match[str]) -> str:
        secret = secrets.get(name_of(placeholder[0]))
        return json.dumps(secret, ensure_ascii=False)[1:-1] if secret else placeholder[0]

    return PLACEHOLDER.sub(fill, key.decode()).encode(errors="replace")


def _leaves_of(request: Message | None) -> Iterator[_Leaf]:
    return ((path, rawjson.canonical(leaf)) for path, leaf in leaves(WHOLE.params(request)))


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
