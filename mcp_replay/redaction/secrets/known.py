"""Finds further copies of the secrets that are known. None is ever forgotten."""

import html
import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import quote, quote_plus

from mcp_replay.redaction.secrets.growing_search import GrowingSearch
from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.secrets.values import is_distinctive
from mcp_replay.redaction.spans import Found

# Where the same characters count as the secret. word: not inside a longer word or number.
# named: only right after a word such as "password", since elsewhere they may mean something else.
Reach = Literal["anywhere", "word", "named"]

_BEGINNING = 8  # Bytes of each secret that the search looks for. The rest is then compared.
_LONGEST_RESPELLED = 128
_FRAGMENT = 10  # So many characters of a secret are too many to show.

# Passwords of tests and defaults, and the protocol's own words.
_IS_ORDINARY = re.compile(
    r"(?i)pass(?:words?|phrase|code)|postgres(?:ql)?|changeme|incorrect|anything|whatever|something"
    r"|required|optional|redacted|username|database|localhost|arguments|resources?|properties"
    r"|description|complete|assistant|progress|messages|contents|internal|standard|security"
).fullmatch
_ENDS_IN_NAME = re.compile(
    rb"(?i)(?:pass(?:word|wd|phrase|code)?|\bpwd?|secret|\bpin)\b[\"'`*\\]{0,3}"
    rb"(?: is| was)? ?(?:[:=]>?)? {0,4}[\"'`(\[<\\]{0,3}\Z"
).search
# Letters and digits that end here without being part of a word: escapes, and flags such as -p.
_IS_SEPARATOR = re.compile(rb"(?:%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|(?<!\S)-[A-Za-z])\Z").search


class _Spelling(NamedTuple):
    name: str
    reach: Reach


class KnownSecrets:
    """The secrets of a run, with the name of each."""

    def __init__(self) -> None:
        self.listed: list[tuple[str, str]] = []  # Each secret and its name, oldest first.
        self._spellings: dict[bytes, _Spelling] = {}
        self._sizes: dict[bytes, tuple[int, ...]] = {}  # Of the spellings with each beginning.
        self._beginnings = GrowingSearch(_BEGINNING)
        self._escapes: set[bytes] = set()  # With these, JSON may spell a beginning differently.
        self._fragments = GrowingSearch(_FRAGMENT)
        self._known_fragments: set[bytes] = set()
        self._fragmented = 0

    def __contains__(self, secret: str) -> bool:
        return _encoded(secret) in self._spellings

    def add(self, secret: str, name: str, *, is_demanded: bool = False) -> None:
        """With `is_demanded`, the secret is found even if it is an ordinary word."""
        reach = _reach_of(secret, is_demanded=is_demanded)
        known = self._spellings.get(_encoded(secret))
        if not secret or (known and (known.reach != "named" or reach == "named")):
            return
        for raw in map(_encoded, _spellings_of(secret)):
            self._spellings[raw] = _Spelling(name, reach)
            beginning = raw[:_BEGINNING]
            sizes = self._sizes.get(beginning, ())
            if len(raw) not in sizes:
                self._sizes[beginning] = *sizes, len(raw)
            if not sizes:
                self._beginnings.add(beginning)
                self._escapes = self._escapes | _escapes_in(beginning)
        self.listed.append((secret, name))

    def may_be_in(self, raw: bytes) -> bool:
        """A quick test of text or JSON. It does not see through the escapes \\u0000 to \\u00ff."""
        if not self._sizes:
            return False
        return any(self._beginnings.find(raw)) or any(each in raw for each in self._escapes)

    def find(self, text: str) -> Iterator[Found]:
        if not self._sizes:
            return iter(())
        raw, found = _encoded(text), []
        for start, beginning in self._beginnings.find(raw):
            for size in self._sizes[beginning]:
                spelling = self._spellings.get(raw[start : start + size])
                end = start + size
                if spelling and end <= len(raw) and _counts(raw, start, end, spelling.reach):
                    found.append((start, end, spelling.name))
        return _in_characters(raw, found)

    def find_cut(self, text: str) -> Iterator[Found]:
        """The beginnings of secrets, where a text was shortened and ends in dots."""
        raw, found = _encoded(text), []
        for start, beginning in self._beginnings.find(raw):
            end = raw.find(b"...", start, start + max(self._sizes[beginning]) + 2)
            if end >= start + _BEGINNING:
                found.append((start, end, "secret"))
        return _in_characters(raw, found)

    def find_fragments(self, text: str) -> Iterator[Found]:
        """Parts of secrets, in a text that may have cut them anywhere."""
        for secret, _ in self.listed[self._fragmented :]:
            self._fragmented += 1
            for fragment in _fragments_of(secret) - self._known_fragments:
                self._known_fragments.add(fragment)
                self._fragments.add(fragment)
        raw = _encoded(text)
        found = [(start, start + _FRAGMENT, "secret") for start, _ in self._fragments.find(raw)]
        return _in_characters(raw, found)


def _fragments_of(secret: str) -> set[bytes]:
    if _reach_of(secret, is_demanded=False) != "anywhere":
        return set()
    raw = _encoded(secret)
    parts = (raw[start : start + _FRAGMENT] for start in range(len(raw) - _FRAGMENT + 1))
    return {each for each in parts if each.isascii()}


def _reach_of(secret: str, *, is_demanded: bool) -> Reach:
    is_plain = secret.isalpha() or secret.isdecimal()
    is_long = len(secret) >= (20 if is_plain else 16 if secret.isalnum() else 12)
    if is_long or looks_random(secret, 10):
        return "anywhere"
    is_rare_word = len(secret) >= 8 and not _IS_ORDINARY(secret)
    return "word" if is_demanded or is_distinctive(secret) or is_rare_word else "named"


def _counts(raw: bytes, start: int, end: int, reach: Reach) -> bool:
    if reach == "anywhere":
        return True
    if _is_inside_word(raw, end):
        return False
    if _is_inside_word(raw, start) and not _IS_SEPARATOR(raw, max(0, start - 6), start):
        return False
    return reach == "word" or bool(_ENDS_IN_NAME(raw, max(0, start - 32), start))


def _is_inside_word(raw: bytes, place: int) -> bool:
    """Whether a word or a number goes on across this place."""
    if not 0 < place < len(raw):
        return False
    around = raw[max(0, place - 2) : place + 2]
    return raw[place - 1 : place + 1].isalnum() or bool(re.search(rb"[0-9]\.[0-9]", around))


def _spellings_of(secret: str) -> set[str]:
    """Also as it stands in a URL, in markup, and in JSON inside a string."""
    if len(secret) > _LONGEST_RESPELLED or (secret.isascii() and secret.isalnum()):
        return {secret}
    raw = _encoded(secret)
    escaped = secret if secret.isascii() else json.dumps(secret)[1:-1]
    markup = html.escape(secret)
    in_markup = markup, markup.replace("&#x27;", "&#39;"), html.escape(secret, quote=False)
    return {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), escaped, *in_markup}


def _escapes_in(beginning: bytes) -> set[bytes]:
    if re.search(rb'[^ -~]|["\\]', beginning):
        return {b"\\"}
    return {b"\\" + each for each in (b"/", b"'") if each in beginning}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _in_characters(raw: bytes, found: list[Found]) -> Iterator[Found]:
    """Turns offsets in bytes into offsets in the text."""
    done = characters = 0
    for start, end, name in sorted(found):
        characters += len(raw[done:start].decode())
        done = start
        yield characters, characters + len(raw[start:end].decode()), name
