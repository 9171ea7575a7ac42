"""Finds further copies of the secrets that are known. None is ever forgotten."""

import html
import json
import re
from typing import Literal
from urllib.parse import quote

from mcp_replay.redaction.secrets.growing_search import GrowingSearch
from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.secrets.values import is_distinctive
from mcp_replay.redaction.spans import Found

# Where the same characters count as the secret. word: not inside a longer word or number.
# named: only right after a word such as "password", since elsewhere they may mean something else.
Reach = Literal["anywhere", "word", "named"]

_BEGINNING = 8  # Bytes of each secret that the search looks for. The rest is then compared.
_MOST_SIZES = 4  # Compared for one beginning. For a further size, the search looks for it all.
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
_MAY_BE_ESCAPED = re.compile(rb"[^ -~]|[\"\\/']").search
_IN_NUMBER = re.compile(rb"[0-9]\.[0-9]").search
# Letters and digits that end here without being part of a word: escapes, and flags such as -p.
_IS_SEPARATOR = re.compile(rb"(?:%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|(?<!\S)-[A-Za-z])\Z").search


class KnownSecrets:
    """The secrets of a run, with the name of each."""

    def __init__(self) -> None:
        self.listed: list[tuple[str, str]] = []  # Each secret and its name, oldest first.
        self._spellings: dict[bytes, tuple[str, Reach]] = {}  # With the secret's name.
        self._sizes: dict[bytes, tuple[int, ...]] = {}  # Of the spellings with each beginning.
        self._beginnings = GrowingSearch()
        self._escapes: set[bytes] = set()  # With these, JSON may spell a beginning differently.
        self._fragments: set[bytes] = set()
        self._fragmented = 0

    def __contains__(self, secret: str) -> bool:
        return _encoded(secret) in self._spellings

    def add(self, secret: str, name: str, *, is_demanded: bool = False) -> None:
        """With `is_demanded`, the secret is found even if it is an ordinary word."""
        reach = _reach_of(secret, is_demanded=is_demanded)
        known = self._spellings.get(_encoded(secret))
        if not secret or (known and (known[1] != "named" or reach == "named")):
            return
        for raw in _spellings_of(secret):
            self._spellings[raw] = name, reach
            beginning = raw[:_BEGINNING]
            sizes = self._sizes.get(beginning, ())
            if len(raw) in sizes:
                continue
            if len(sizes) >= _MOST_SIZES and len(raw) > _BEGINNING:
                beginning, sizes = raw, ()
            self._sizes[beginning] = *sizes, len(raw)
            if not sizes:
                self._beginnings.add(beginning)
                if _MAY_BE_ESCAPED(beginning):
                    self._escapes = self._escapes | _escapes_in(beginning)
        self.listed.append((secret, name))

    def may_be_in(self, raw: bytes) -> bool:
        """A quick test of text or JSON. It does not see through the escapes \\u0000 to \\u00ff."""
        if not self._sizes:
            return False
        return any(self._beginnings.find(raw)) or any(map(raw.__contains__, self._escapes))

    def find(self, text: str) -> list[Found]:
        raw, found = _encoded(text), []
        for start, beginning in self._beginnings.find(raw):
            for size in self._sizes[beginning]:
                end = start + size
                spelling = self._spellings.get(raw[start:end])
                if spelling and end <= len(raw) and _counts(raw, start, end, spelling[1]):
                    found.append((start, end, spelling[0]))
        return _in_characters(raw, found)

    def find_cut(self, text: str) -> list[Found]:
        """The beginnings of secrets, where a text was shortened and ends in dots."""
        raw, found = _encoded(text), []
        for start, beginning in self._beginnings.find(raw):
            longest = max(self._beginnings.longest, *self._sizes[beginning])
            end = raw.find(b"...", start, start + longest + 2)
            if end >= start + _BEGINNING:
                found.append((start, end, "secret"))
        return _in_characters(raw, found)

    def find_fragments(self, text: str) -> list[Found]:
        """Parts of secrets, in a text that may have cut them anywhere."""
        for secret, _ in self.listed[self._fragmented :]:
            self._fragmented += 1
            self._fragments |= _fragments_of(secret)
        raw = _encoded(text)
        found = [
            (start, start + _FRAGMENT, "secret")
            for start in range(len(raw))
            if raw[start : start + _FRAGMENT] in self._fragments
        ]
        return _in_characters(raw, found)


def _fragments_of(secret: str) -> set[bytes]:
    if _reach_of(secret, is_demanded=False) != "anywhere":
        return set()
    raw = _encoded(secret)
    parts = (raw[start : start + _FRAGMENT] for start in range(len(raw) - _FRAGMENT + 1))
    return {each for each in parts if each.isascii()}


def _reach_of(secret: str, *, is_demanded: bool) -> Reach:
    is_plain = secret.isalpha() or secret.isdecimal()
    is_long = len(secret) >= (16 if secret.isalnum() else 12)
    if len(secret) >= 20 or (is_long and not is_plain) or looks_random(secret, 10):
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
    is_in_letters = raw[place - 1 : place + 1].isalnum()
    return is_in_letters or bool(_IN_NUMBER(raw, max(0, place - 2), place + 2))


def _spellings_of(secret: str) -> set[bytes]:
    """Also as it stands in a URL, in markup, and in JSON inside a string."""
    raw = _encoded(secret)
    if len(secret) > _LONGEST_RESPELLED or raw.isalnum():
        return {raw}
    in_url = quote(raw, safe="")
    spellings = {secret, in_url, in_url.replace("%2F", "/"), in_url.replace("%20", "+")}
    if not secret.isascii():
        spellings.add(json.dumps(secret)[1:-1])
    markup = html.escape(secret)
    if markup != secret:
        spellings |= {markup, markup.replace("&#x27;", "&#39;"), html.escape(secret, quote=False)}
    return set(map(_encoded, spellings))


def _escapes_in(beginning: bytes) -> set[bytes]:
    if re.search(rb'[^ -~]|["\\]', beginning):
        return {b"\\"}
    return {b"\\" + each for each in (b"/", b"'") if each in beginning}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _in_characters(raw: bytes, found: list[Found]) -> list[Found]:
    """Turns offsets in bytes into offsets in the text."""
    found.sort()
    if raw.isascii():
        return found
    done = characters = 0
    for number, (start, end, name) in enumerate(found):
        characters += len(raw[done:start].decode())
        done = start
        found[number] = characters, characters + len(raw[start:end].decode()), name
    return found
