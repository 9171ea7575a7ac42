"""Runs the rules over a text. Most text has no clue to a secret, and needs no closer look."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from mcp_replay.redaction.secrets import cards, forms, named, names, private_keys, vendors
from mcp_replay.redaction.secrets.randomness import long_words, may_be_token
from mcp_replay.redaction.spans import Found

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

_AT = "@"  # Only a leftmost search uses SIMD, and a clue of one byte would halve its speed.
_CLUES = sorted({*names.CLUES, *forms.CLUES, *private_keys.CLUES, *cards.CLUES} - {_AT})
_IS_OF_NAME = [clue in names.CLUES for clue in _CLUES]
_SLICE, _LONGEST_CLUE = 2**18, max(map(len, _CLUES))  # Slices bound the list of matches.


def has_clue(lowered: bytes) -> bool:
    """Whether a name or the text around a value may show it to be a secret."""
    if lowered.find(_AT.encode()) >= 0:
        return True
    find = _clue_finder(is_leftmost=True).find_matches_as_indexes
    for start in range(0, len(lowered), _SLICE):
        if find(lowered[start : start + _SLICE + _LONGEST_CLUE]):
            return True
    return False


def is_suspect(raw: bytes, lowered: bytes) -> bool:
    if has_clue(lowered) or cards.may_hold_number(raw):
        return True
    return any(may_be_token(raw[start:end]) for start, end in long_words(raw))


def find_secrets(text: str, is_known: Callable[[bytes], bool]) -> list[Found]:
    """`is_known` returns True for words that the token scanner can skip."""
    raw = text.encode("ascii", "replace")  # One byte per character, so offsets match.
    clues = {_AT} if _AT in text else set()

    def places_of_names() -> Iterator[int]:
        find, lowered = _clue_finder(is_leftmost=False).find_matches_as_indexes, raw.lower()
        for start in range(0, len(lowered), _SLICE):
            for clue, place, _ in find(lowered[start : start + _SLICE + _LONGEST_CLUE], True):
                clues.add(_CLUES[clue])
                if _IS_OF_NAME[clue]:
                    yield start + place

    found = list(named.find_named(text, places_of_names()))
    found += forms.find_by_form(text, clues)
    if "\n" in text and not clues.isdisjoint(names.CLUES):
        found += forms.find_in_columns(text)
    if not clues.isdisjoint(private_keys.CLUES):
        found += private_keys.find_private_keys(text)
    if not clues.isdisjoint(cards.CLUES):
        found += cards.find_codes(text)
    if cards.may_hold_number(raw):
        found += cards.find_numbers(text)
    return found + vendors.find_tokens(raw, found, is_known)


@functools.cache
def _clue_finder(*, is_leftmost: bool) -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

    kind = MatchKind.LeftmostFirst if is_leftmost else MatchKind.Standard
    return BytesAhoCorasick([clue.encode() for clue in _CLUES], kind, Implementation.DFA)
