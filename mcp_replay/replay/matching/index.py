"""Finds the recordings of a request: the exact ones, and then the loose ones, closest first."""

import functools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

from mcp_replay.cassette.reader import Take
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import Difference, Path, differences, leaves, shown
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.placeholders import PLACEHOLDER, RAW_MARK, name_of
from mcp_replay.replay.matching.defaults import Defaults
from mcp_replay.replay.matching.keys import WHOLE, Keys, key_of, key_prefix, with_arguments
from mcp_replay.replay.matching.placeholder_index import PlaceholderIndex, stands_for
from mcp_replay.replay.matching.replies import Rounds, identity_of, is_later_round
from mcp_replay.replay.recording import Recording

_MOST_COMPARED = 50  # How many recordings the search for the nearest compares.
_MOST_TARGETS = 2000
_MOST_WEIGHED = 8  # How many differences of one recording that search weighs.
_JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"'

_Leaf = tuple[Path, bytes]


class Index:
    """Recordings by request. Each list is in recorded order, and is the same object every time."""

    def __init__(
        self,
        recordings: Iterable[Recording],
        ignore: Sequence[str] = (),
        secret_of: Callable[[str], str | None] = lambda _: None,
        defaults: Defaults | None = None,
        read_only: Sequence[str] = (),
    ) -> None:
        """Each take ignores what it was recorded to ignore, and `ignore` too.

        `secret_of` gives the value of a variable that a placeholder may be named for.
        """
        self._keys, self.plain_keys = Keys(ignore, defaults), Keys((), defaults)
        self._defaulted_tools = defaults.by_tool if defaults else {}
        self._without_defaults: dict[bytes, list[Recording]] = {}
        self._exact: dict[bytes, list[Recording]] = {}
        self._with_secrets: dict[bytes, list[Recording]] = {}
        self._loose_indexes: dict[tuple[str, ...], _LooseIndex] = {}
        self._by_take: dict[Take, _LooseIndex] = {}
        self._merged: dict[tuple[int, ...], list[Recording]] = {}
        self._values: dict[int, _ValueIndex] = {}
        self._read_only = list(read_only)
        self.has_placeholders = False
        for take, own in groupby(recordings, attrgetter("event.session.take")):
            ignored = tuple(sorted({*ignore, *take.settings.ignore}))
            if ignored not in self._loose_indexes:
                self._loose_indexes[ignored] = _LooseIndex(ignored, defaults)
            loose = self._by_take[take] = self._loose_indexes[ignored]
            for recording in own:
                params = WHOLE.params(recording.request)
                recording.identity = recording.key = key_of(recording.method, params)
                if len(recording.steps) > 2:
                    recording.identity = identity_of(recording)
                if recording.method == "tools/call":
                    recording.tool = sys.intern(target_of(params))
                self._exact.setdefault(recording.key, []).append(recording)
                key = recording.key
                if recording.tool in self._defaulted_tools:
                    key = key_of(recording.method, self.plain_keys.params(recording.request))
                    self._without_defaults.setdefault(key, []).append(recording)
                loose.add(recording, key)
                if RAW_MARK in recording.key:
                    self.has_placeholders = True
                    key = _filled(recording.key, secret_of)
                    if key != recording.key:
                        self._with_secrets.setdefault(key, []).append(recording)

    def find(self, method: str, request: Message | None) -> Iterator[tuple[list[Recording], bool]]:
        """Lists of recordings, the best first, and whether they are of this very request."""
        params = WHOLE.params(request)
        key = key_of(method, params)
        for by_key in (self._exact, self._with_secrets):
            if key in by_key:
                yield by_key[key], True
        if target_of(params) in self._defaulted_tools:
            plain_key = key_of(method, self.plain_keys.params(request))
            if plain_key in self._without_defaults:
                yield self._without_defaults[plain_key], True
        if request is not None and is_later_round(key):
            alike = self._rounds.find(request)
            if alike:
                yield alike, False
        found = [
            each for loose in self._loose_indexes.values() for each in loose.find(method, request)
        ]
        found.sort(key=itemgetter(0), reverse=True)
        for _, equals in groupby(found, itemgetter(0)):
            recordings = self._merge([each for _, each in equals])
            if len(recordings) > 1:
                if id(recordings) not in self._values:
                    self._values[id(recordings)] = _ValueIndex(recordings)
                yield self._values[id(recordings)].closest(request), False
            yield recordings, False

    def calls(self) -> Iterator[list[Recording]]:
        """The recordings of each distinct tool call."""
        return (each for each in self._exact.values() if each[0].tool)

    def newest(self, method: str, request: Message) -> Recording | None:
        return next((recordings[-1] for recordings, _ in self.find(method, request)), None)

    def keys_of(self, recording: Recording) -> Keys:
        return self._by_take[recording.session.take].keys

    def nearest(self, request: Message) -> Recording | None:
        """For a request that has no recording: the one that differs least from it."""
        from difflib import SequenceMatcher

        def distance(recording: Recording) -> tuple[int, float]:
            found = self.differences(recording, request)
            pairs = [(shown(ours), shown(theirs)) for _, ours, theirs in found[:_MOST_WEIGHED]]
            return len(found), -sum(SequenceMatcher(None, *pair).ratio() for pair in pairs)

        prefix = key_prefix(request.method, request.target)
        clues = _clues_to(self._keys.params(request))
        keys = _narrowed(self._exact, prefix, clues, _MOST_COMPARED)
        alike = [self._exact[key][-1] for key in keys]
        return min(alike or self._of_nearest_target(request), key=distance, default=None)

    def differences(self, recording: Recording, request: Message) -> list[Difference]:
        """How a request differs from a recording, apart from ignored fields."""
        keys = self.keys_of(recording)
        recorded = with_arguments(keys.params(recording.request))
        live = with_arguments(keys.params(request))
        return list(differences(recorded, live, stands_for))

    def _of_nearest_target(self, request: Message) -> list[Recording]:
        """A recording for the tool, prompt or resource whose name is most like the request's."""
        from difflib import get_close_matches

        head = re.compile(re.escape(key_prefix(request.method)) + _JSON_STRING).match
        newest: dict[bytes, Recording] = {}
        for match in filter(None, map(head, reversed(self._exact))):
            if match[0] not in newest and len(newest) < _MOST_TARGETS:
                newest[match[0]] = self._exact[match.string][-1]
        targets = {each.target[:200]: each for each in newest.values()}
        return [targets[name] for name in get_close_matches(request.target[:200], targets, 1, 0)]

    def tools(self) -> ToolCatalogue:
        """The tools that the cassette lists. Where takes disagree, the newest wins."""
        saved = (each for take in self._by_take for each in take.settings.read_only)
        catalogue = ToolCatalogue([*self._read_only, *dict.fromkeys(saved)])
        keys = _narrowed(self._exact, key_prefix("tools/list"), (), None)
        listings = [each for key in keys for each in self._exact[key]]
        for listing in sorted(listings, key=attrgetter("session.take.number", "number")):
            if listing.answer is not None:
                catalogue.learn(listing.answer)
        return catalogue

    def methods(self) -> list[str]:
        return sorted({each[0].method for each in self._exact.values() if each[0].is_call})

    @functools.cached_property
    def _rounds(self) -> Rounds:
        recordings = (each for own in self._exact.values() for each in own)
        return Rounds(sorted(recordings, key=attrgetter("number")))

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

    def __init__(self, ignored: Sequence[str], defaults: Defaults | None) -> None:
        self.keys = Keys(ignored, defaults)
        self._ignores = bool(ignored)
        self._by_key: dict[bytes, list[Recording]] = {}
        self._with_placeholders = PlaceholderIndex()

    def add(self, recording: Recording, key: bytes) -> None:
        if self._ignores:
            key = key_of(recording.method, self.keys.params(recording.request))
            self._by_key.setdefault(key, []).append(recording)
        if RAW_MARK in key:
            self._with_placeholders.add(key, recording)

    def find(self, method: str, request: Message | None) -> Iterator[tuple[float, list[Recording]]]:
        """Matching lists, each with a rank that is higher the less is left to placeholders."""
        params = self.keys.params(request)
        key = key_of(method, params)
        if key in self._by_key:
            yield float("inf"), self._by_key[key]
        yield from self._with_placeholders.find(method, params, key)


class _ValueIndex:
    """Among loose matches, finds those that also agree with a request in ignored fields."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings = recordings
        self._holding: dict[_Leaf, dict[Recording, None]] = {}
        self._closest: dict[tuple[_Leaf, ...], list[Recording]] = {(): recordings}
        for each in recordings:
            for leaf in _leaves_of(each.request):
                self._holding.setdefault(leaf, {})[each] = None

    def closest(self, request: Message | None) -> list[Recording]:
        """The recordings that share values with the request. The rarest value counts first."""
        counts = {leaf: len(self._holding.get(leaf, ())) for leaf in _leaves_of(request)}
        telling = (leaf for leaf in counts if 0 < counts[leaf] < len(self._recordings))
        shared = tuple(sorted(telling, key=counts.__getitem__))
        if shared not in self._closest:
            found = list(self._holding[shared[0]])
            for leaf in shared[1:]:
                found = [each for each in found if each in self._holding[leaf]] or found
            self._closest[shared] = found
        return self._closest[shared]


def _filled(key: bytes, secret_of: Callable[[str], str | None]) -> bytes:
    def fill(placeholder: re.Match[str]) -> str:
        secret = secret_of(name_of(placeholder[0]))
        return json.dumps(secret, ensure_ascii=False)[1:-1] if secret else placeholder[0]

    return PLACEHOLDER.sub(fill, key.decode()).encode(errors="replace")


def _leaves_of(request: Message | None) -> Iterator[_Leaf]:
    return ((path, rawjson.canonical(leaf)) for path, leaf in leaves(WHOLE.params(request)))


def _clues_to(params: Any) -> list[bytes]:
    """The first values of `params`, as they would appear in the key of a similar request."""
    return [
        rawjson.canonical({path[-1]: leaf})[1:-1]
        if path and isinstance(path[-1], str)
        else rawjson.canonical(leaf)
        for path, leaf in islice(leaves(params), 16)
        if len(str(leaf)) < 1000
    ]


def _narrowed(
    keys: Iterable[bytes], prefix: bytes, clues: Sequence[bytes], most: int | None
) -> list[bytes]:
    """The keys with this prefix, narrowed by clues. Uses `filter`, as there may be 100,000."""
    is_alike = methodcaller("startswith", prefix)
    first = list(islice(filter(is_alike, keys), most))
    for clue in sorted(clues, key=lambda clue: sum(clue in key for key in first)):
        if len(first) == most and not all(clue in key for key in first):
            holding = filter(re.compile(re.escape(clue)).search, keys)
            if fewer := list(filter(is_alike, holding)):
                keys, first = fewer, fewer[:most]
    return first
