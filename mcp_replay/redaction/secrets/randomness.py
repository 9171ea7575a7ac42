"""Tells generated strings from words, paths and identifiers."""

import re
import string
from itertools import filterfalse

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|\A[^aeiouy]+\Z|q[^u]|[jxz][^aeiouycpst]").search
_LETTERS = re.compile(r"[A-Za-z0-9]+")
_HEX_OR_UUID = re.compile(rb"[0-9a-fA-F-]+").fullmatch
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_SHORTEST_RUN = b"a" * 20
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_RUNS = bytes(ord("a") if byte in _TOKEN_CHARACTERS else 0 for byte in range(256))


def looks_random(text: str, shortest: int) -> bool:
    """Whether it has at least `shortest` letters and digits, and few of them form words."""
    text = text[:256]
    if len(text) < shortest or len(set(text)) < min(8, shortest - 2):
        return False
    letters = len(text.encode("ascii", "ignore").translate(None, _NOT_LETTERS))
    if letters < shortest:
        return False
    in_words = sum(map(len, filterfalse(_UNPRONOUNCEABLE, _WORD.findall(text))))
    return in_words < 0.6 * letters and any(map(str.isalpha, text))


def long_words(raw: bytes) -> list[tuple[int, int]]:
    """The span of each run of characters that is long enough to be a vendor's token."""
    runs, spans = raw.translate(_RUNS) + b"\0", []
    start = runs.find(_SHORTEST_RUN)
    while start >= 0:
        end = runs.find(0, start)
        spans.append((start, end))
        start = runs.find(_SHORTEST_RUN, end)
    return spans


def may_be_token(word: bytes) -> bool:
    """Hashes and UUIDs are everywhere, and only a name can make one a secret."""
    word = word[:256]
    if len(set(word)) < 8 or _HEX_OR_UUID(word):
        return False
    return any(looks_random(part, 9) for part in _LETTERS.findall(word.decode()))
