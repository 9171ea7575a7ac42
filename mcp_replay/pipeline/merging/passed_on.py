"""Finds the lines that differ only in ignored values, and that must be written all the same.

An ignored value may be a generated id. If a later request holds the new one, or a line that is
written does, then the line that gave it out must hold the new one too.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from mcp_replay.cassette.format import Line
from mcp_replay.pipeline.merging.entries import Meaning, TakeLine
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import Path, leaves
from mcp_replay.redaction.placeholders import MARK

_WORDS = re.compile(r"[^\W_]+").findall
_SHORTEST_PART = 6  # A shorter value is too often a part of another by chance.


class IgnoredChanges:
    """The values in which a new line differs from the old one that means the same."""

    def __init__(self, old: Message, new: Message) -> None:
        before, after = _values(rawjson.value(old.raw)), _values(rawjson.value(new.raw))
        self.pairs = [(before.get(at, ""), e) for at, e in after.items() if before.get(at) != e]
        self.values = {new for _, new in self.pairs if new}
        # A client may take an id out of a sentence.
        self.words = {
            word for old, new in self.pairs for word in set(_WORDS(new)).difference(_WORDS(old))
        }

    @property
    def has_placeholder(self) -> bool:
        return any(MARK in each for each in self.values)


def words_sent(contents: Iterable[Any]) -> set[str]:
    """`contents` are the client's messages."""
    return {word for each in contents for text in _values(each).values() for word in _WORDS(text)}


def to_be_written(
    lines: dict[TakeLine, Line],
    kept: set[TakeLine],
    changes: dict[TakeLine, IgnoredChanges],
    meaning: Meaning,
) -> set[TakeLine]:
    """Those of `changes`, which are among the `kept`, that another line relies on."""
    if not changes:
        return set()
    needed, sent_later = set(), set[str]()
    for each, line in reversed(lines.items()):
        if line.sender == "client":
            sent_later |= words_sent([meaning.content(line, line.held())])
        elif each in changes and not changes[each].words.isdisjoint(sent_later):
            needed.add(each)
    written = [each for each in lines if each not in kept or each in needed]
    while written:
        texts = _texts_of([lines[each] for each in written])
        joined = "\n".join(texts)
        written = [
            each
            for each, own in changes.items()
            if each not in needed
            if any(e in (texts if len(e) < _SHORTEST_PART else joined) for e in own.values)
        ]
        needed.update(written)
    return needed


def _texts_of(lines: Sequence[Line]) -> set[str]:
    messages = filter(None, (line.held() for line in lines))
    return {text for each in messages for text in _values(rawjson.value(each.raw)).values()}


def _values(content: Any, above: Path = ()) -> dict[Path, str]:
    """Each string and number by its place, also in JSON text. Labels are left out."""
    found: dict[Path, str] = {}
    for path, leaf in leaves(content):
        place = *above, *path
        is_label = place in (("id",), ("jsonrpc",)) or place[:2] == ("params", "_meta")
        if is_label or names.SERVER_INFO in place:
            continue
        if isinstance(leaf, bytes):
            found[place] = leaf.decode(errors="replace")
        elif isinstance(leaf, str) and _is_document(leaf):
            found |= _values(rawjson.value(leaf.encode()), place)
        elif type(leaf) in (str, int, float):
            found[place] = str(leaf)
    return found


def _is_document(text: str) -> bool:
    if text.lstrip()[:1] not in ("{", "["):
        return False
    return Message(text.encode()).is_json and not isinstance(rawjson.value(text.encode()), str)
