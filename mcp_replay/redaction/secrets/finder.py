"""Runs the rules over a text. Most text has no clue to a secret, and needs no closer look."""

from collections.abc import Callable

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from mcp_replay.redaction.secrets import cards, forms, named, names, private_keys, vendors
from mcp_replay.redaction.secrets.randomness import long_words, may_be_token
from mcp_replay.redaction.spans import Found

_AT = b"@"  # Only a leftmost search uses SIMD, and a clue of one byte would halve its speed.
_CLUES = sorted({*names.CLUES, *forms.CLUES, *private_keys.CLUES, *cards.CLUES} - {"@"})
_IS_OF_NAME = [clue in names.CLUES for clue in _CLUES]
_SLICE, _LONGEST_CLUE = 2**18, max(map(len, _CLUES))  # Slices bound the list of matches.
_LEFTMOST_CLUES, _ALL_CLUES = (
    BytesAhoCorasick(map(str.encode, _CLUES), kind, Implementation.DFA).find_matches_as_indexes
    for kind in (MatchKind.LeftmostFirst, MatchKind.Standard)
)


def has_clue(lowered: bytes) -> bool:
    """Whether a name or the text around a value may show it to be a secret."""
    for start in range(0, len(lowered), _SLICE):
        if _LEFTMOST_CLUES(lowered[start : start + _SLICE + _LONGEST_CLUE]):
            return True
    return lowered.find(_AT) >= 0


def is_suspect(raw: bytes, lowered: bytes) -> bool:
    if has_clue(lowered) or cards.may_hold_number(raw):
        return True
    words = long_words(raw)
    return bool(words) and any(may_be_token(raw[start:end]) for start, end in words)


def find_secrets(text: str, is_known: Callable[[bytes], bool]) -> list[Found]:
    """`is_known` returns True for words that the token scanner can skip."""
    raw = text.encode("ascii", "replace")  # One byte per character, so offsets match.
    lowered, places_of_names = raw.lower(), []
    clues = {"@"} if "@" in text and "://" in text else set()  # It is a clue only in a URL.
    for start in range(0, len(raw), _SLICE):
        part = lowered[start : start + _SLICE + _LONGEST_CLUE]
        for clue, place, _ in _ALL_CLUES(part, overlapping=True):
            clues.add(_CLUES[clue])
            if _IS_OF_NAME[clue]:
                places_of_names.append(start + place)
    found = list(named.find_named(text, places_of_names))
    if not clues.isdisjoint(forms.CLUES):
        found += forms.find_by_form(text, clues)
    if places_of_names and "\n" in text:
        found += forms.find_in_columns(text)
    if not clues.isdisjoint(private_keys.CLUES):
        found += private_keys.find_private_keys(text)
    if not clues.isdisjoint(cards.CLUES):
        found += cards.find_codes(text)
    if cards.may_hold_number(raw):
        found += cards.find_numbers(text)
    return found + vendors.find_tokens(raw, found, is_known)
