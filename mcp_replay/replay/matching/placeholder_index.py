"""Finds the recorded requests in which a placeholder stands for a value of the live one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.pointers import differences, is_equal
from mcp_replay.redaction.placeholders import ANY_PLACEHOLDER, PLACEHOLDER, hides
from mcp_replay.replay.recording import Recording

_WORD = r"[^\W_]+"
_HOLE = "\0"  # Canonical JSON never holds it.
# A word that touches a placeholder may be longer in the live request.
_WHOLE_WORD = r"(?<![^\W_]|\0)[^\W_]++(?!\0)"
# What a program makes of a secret that is not set.
_NO_VALUES = ("", "None", "null", "undefined")


class _Pattern(msgspec.Struct):
    """The requests that differ only in the names of their placeholders."""

    text: str
    method: str
    params: Any
    recordings: list[Recording]


class PlaceholderIndex:
    """An index of request patterns by their rarest word, which any matching request must hold."""

    def __init__(self) -> None:
        self._patterns: dict[str, _Pattern] = {}
        self._by_word: dict[str, list[_Pattern]] = {}

    def add(self, key: bytes, recording: Recording) -> None:
        text = PLACEHOLDER.sub(_HOLE, key.decode())
        if text not in self._patterns:
            method, _, params = rawjson.value(text.replace(_HOLE, ANY_PLACEHOLDER).encode())
            self._patterns[text] = _Pattern(text, method, params, [])
        self._patterns[text].recordings.append(recording)

    def find(self, method: str, params: Any, key: bytes) -> Iterator[tuple[int, list[Recording]]]:
        """Each matching list of recordings, with the length of its pattern's literal text."""
        if not self._patterns:
            return
        if not self._by_word:
            self._file_patterns()
        for word in dict.fromkeys(["", *re.findall(_WORD, key.decode())]):
            for each in self._by_word.get(word, ()):
                if each.method == method and not any(differences(each.params, params, stands_for)):
                    yield len(each.text) - each.text.count(_HOLE), each.recordings

    def _file_patterns(self) -> None:
        words = {text: dict.fromkeys(re.findall(_WHOLE_WORD, text)) for text in self._patterns}
        counts = Counter(word for own in words.values() for word in own)
        for text, own in words.items():
            rarest = min(own, key=counts.__getitem__, default="")
            self._by_word.setdefault(rarest, []).append(self._patterns[text])


def stands_for(recorded: object, live: object) -> bool:
    return bool(fills(recorded, live)) or is_equal(recorded, live)


def fills(recorded: object, live: object) -> list[tuple[str, object]] | None:
    """What `live` has for each placeholder in `recorded`. None unless that is a value for each."""
    if not isinstance(recorded, str) or not hides(recorded, live):
        return None
    placeholders, (first, *rest) = PLACEHOLDER.findall(recorded), PLACEHOLDER.split(recorded)
    if not isinstance(live, str):
        is_number = isinstance(live, int | float) and not isinstance(live, bool)
        return [(recorded, live)] if is_number else None
    values: list[str] = []
    position = len(first)
    for piece in rest[:-1]:
        values.append(live[position : live.find(piece, position + 1)])
        position += len(values[-1]) + len(piece)
    values.append(live[position : len(live) - len(rest[-1])])
    if any(each.strip() in _NO_VALUES for each in values):
        return None
    return list(zip(placeholders, values, strict=True))
