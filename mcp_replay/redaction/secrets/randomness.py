"""Tells generated strings from words, paths and identifiers."""

import re
import string
from collections.abc import Iterator

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|\A[^aeiouy]+\Z|q[^u]|[jxz][^aeiouycpst]").search
_LETTERS = re.compile(r"[A-Za-z0-9]+")
_HEX_OR_UUID = re.compile(rb"[0-9a-fA-F-]+").fullmatch
_SHORTEST_TOKEN = 20
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_RUNS = bytes(ord("a") if byte in _TOKEN_CHARACTERS else 0 for byte in range(256))


def looks_random(text: str, shortest: int) -> bool:
    """Whether it has at least `shortest` letters and digits, and few of them form words."""
    text = text[:256]
    if len(text) < shortest or len(set(text)) < min(8, shortest - 2):
        return False
    letters = sum(map(len, _LETTERS.findall(text)))
    if letters < shortest:
        return False
    in_words = sum(len(word) for word in _WORD.findall(text) if not _UNPRONOUNCEABLE(word))
    return in_words < 0.6 * letters and any(map(str.isalpha, text))


def long_words(raw: bytes) -> Iterator[tuple[int, int]]:
    """The span of each run of characters that is long enough to be a vendor's token."""
    runs, end = raw.translate(_RUNS), 0
    while (start := runs.find(b"a" * _SHORTEST_TOKEN, end)) >= 0:
        end = runs.find(0, start)
        yield start, (end := len(runs) if end < 0 else end)


def may_be_token(word: bytes) -> bool:
    """Hashes and UUIDs are everywhere, and only a name can make one a secret."""
    if len(set(word := word[:256])) < 8 or _HEX_OR_UUID(word):
        return False
    return any(looks_random(part, 9) for part in _LETTERS.findall(word.decode()))
