"""Lets `check` follow ids that a server generates anew in each run."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_replay.compare.differences import OPAQUE_FIELDS, value_differences
from mcp_replay.protocol.pointers import ABSENT, Difference, is_equal, leaves, mapped
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.redaction.placeholders import PLACEHOLDER, hides
from mcp_replay.replay.recording import Recording

_ID_NAME = re.compile(r"(?:(?:\A|[_-])(?i:ids?|uuid|handle|number)|[a-z](?:Ids?|IDs?|Handle))\Z")
_MEASURE_NAME = re.compile(
    r"(?i)(?:count|quantity|qty|total|amount|price|cost|balance|size|length|score|version|level"
    r"|priority|seconds|minutes|hours|days|weeks)\Z"
)
_WORD = re.compile(r"([A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*)")


class IdMapping:
    """Maps recorded ids to live ones. An id is a value from an answer that a request reuses."""

    def __init__(self, take: Sequence[Recording]) -> None:
        self._first_use: dict[tuple[object, str], int] = {}
        self._last_use: dict[str, int] = {}
        for each in take:
            params = as_object(each.request.params() if each.request else {})
            for word in _id_like(params | {"_meta": None}):
                self._first_use.setdefault((each.session, word), each.event.line)
                self._last_use[word] = each.event.line
        self._live: dict[str, Any] = {}
        self._paired: set[tuple[object, str]] = set()
        self._missing: dict[str, Recording] = {}

    def learn(self, recording: Recording, recorded: Any, live: Any) -> None:
        self.mark_missing(recording, recorded)
        pairs = list(value_differences(recorded, live, lambda *_: False))
        for path, ours, theirs in pairs:
            if _is_plain(ours) and _is_plain(theirs) and _is_id(_name_in(path), ours):
                self._pair(recording, str(ours), theirs)
        for _, ours, theirs in pairs:
            for old, new in _word_pairs(ours, theirs):
                if old != new or _looks_generated(old):
                    self._pair(recording, old, new)
                else:  # Such as the 1 in a version, which may yet come as an id.
                    self._missing.pop(old, None)

    def mark_missing(self, recording: Recording, recorded: Any) -> None:
        """Mark the ids in a recorded answer as having no live counterpart."""
        for word in _id_like(recorded):
            if self._is_new(recording, word):
                self._missing[word] = recording

    def missing_source(self, params: Any) -> Recording | None:
        """The call that should have given an id that this request needs."""
        sources = (self._missing[word] for word in _id_like(params) if word in self._missing)
        return next(sources, None)

    def forward(self, params: Any) -> Any:
        return _replaced(params, self._live)

    def backward(self, result: Any) -> Any:
        recorded = {str(new): _with_type_of(old, new) for old, new in self._live.items()}
        return _replaced(result, recorded)

    def would_collide(self, result: Any) -> bool:
        """Whether the live server uses a recorded id for something else."""
        live = set(map(str, self._live.values()))
        return any(word in self._live and word not in live for word in _id_like(result))

    def differences(self, recorded: Any, live: Any) -> Iterator[Difference]:
        def is_same(ours: Any, theirs: Any) -> bool:
            return hides(ours, theirs) or hides(theirs, ours) or is_equal(ours, theirs)

        for path, ours, theirs in value_differences(recorded, live, is_same):
            # A small number may equal an id by chance.
            is_measure = _MEASURE_NAME.search(_name_in(path) or "")
            if is_measure or not self._differs_only_in_ids(ours, theirs):
                yield path, ours, theirs

    def _differs_only_in_ids(self, recorded: Any, live: Any) -> bool:
        if type(recorded) is type(live) and str(self._live.get(str(recorded), ABSENT)) == str(live):
            return True
        pairs = list(_word_pairs(recorded, live))
        matches = (new in (old, str(self._live.get(old, old))) for old, new in pairs)
        return bool(pairs) and all(matches)

    def _is_new(self, recording: Recording, word: str) -> bool:
        line, key = (recording.answered_at or recording.event).line, (recording.session, word)
        is_used_later = self._last_use.get(word, 0) > line
        return is_used_later and self._first_use.get(key, line) >= line and key not in self._paired

    def _pair(self, recording: Recording, word: str, live: Any) -> None:
        if self._is_new(recording, word):
            self._paired.add((recording.session, word))
            self._live[word] = live
            self._missing.pop(word, None)


def _is_plain(leaf: object) -> bool:
    return type(leaf) in (str, int)


def _name_in(path: Sequence[str | int]) -> str | None:
    return next((part for part in reversed(path) if isinstance(part, str)), None)


def _is_id(name: str | None, leaf: object) -> bool:
    is_named = name in OPAQUE_FIELDS or _ID_NAME.search(name or "")
    return bool(is_named or PLACEHOLDER.fullmatch(str(leaf)) or _looks_generated(leaf))


def _looks_generated(word: object) -> bool:
    if not isinstance(word, str) or re.fullmatch(r"\W?[0-9,]+\.[0-9]{1,4}", word):  # An amount.
        return False
    return len(word) >= 6 and bool(re.fullmatch(r"\S*[0-9]\S*", word))


def _is_id_within(name: str | None, word: str) -> bool:
    return _looks_generated(word) or (name == "uri" and word.isdecimal())


def _id_like(content: Any) -> Iterator[str]:
    for path, leaf in leaves(content):
        name = _name_in(path)
        if _is_plain(leaf) and _is_id(name, leaf):
            yield str(leaf)
        if isinstance(leaf, str) and name not in OPAQUE_FIELDS:
            yield from (word for word in _WORD.findall(leaf) if _is_id_within(name, word))


def _word_pairs(ours: object, theirs: object) -> Iterator[tuple[str, str]]:
    """The corresponding words of two texts, if all that is between the words is equal."""
    if isinstance(ours, str) and isinstance(theirs, str):
        old, new = _WORD.split(ours), _WORD.split(theirs)
        if old[::2] == new[::2]:
            yield from zip(old[1::2], new[1::2], strict=True)


def _with_type_of(word: str, model: object) -> Any:
    return int(word) if type(model) is int and re.fullmatch(r"-?[0-9]{1,30}", word) else word


def _replaced(content: Any, others: dict[str, Any]) -> Any:
    def replace(name: str | None, leaf: Any) -> Any:
        if _is_plain(leaf) and str(leaf) in others and _is_id(name, leaf):
            other = others[str(leaf)]
            return other if PLACEHOLDER.fullmatch(str(leaf)) else _with_type_of(str(other), leaf)
        if not isinstance(leaf, str) or name in OPAQUE_FIELDS:
            return leaf

        def replace_word(word: re.Match[str]) -> str:
            return str(others.get(word[0], word[0])) if _is_id_within(name, word[0]) else word[0]

        return _WORD.sub(replace_word, leaf)

    return mapped(content, replace)
