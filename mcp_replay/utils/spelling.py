"""Lenient matching of names that users type, and "did you mean" suggestions."""

import re
from collections.abc import Iterable


def find_word(given: str, words: Iterable[str]) -> str | None:
    """`Rate-Limit` and `rateLimit` are `rate_limit`."""
    return next((word for word in words if _plain(word) == _plain(given)), None)


def suggestion(given: str, words: Iterable[str], otherwise: str = "None has a similar name") -> str:
    """`otherwise` is for words that are too many to list."""
    import difflib

    by_plain = {_plain(word): word for word in words}
    if not by_plain:
        return "There are none"
    if near := difflib.get_close_matches(_plain(given[:100]), by_plain, 1, 0.7):
        return f"Did you mean '{by_plain[near[0]]}'?"
    return f"Choose from: {', '.join(by_plain.values())}" if len(by_plain) <= 30 else otherwise


def near_miss(given: str, words: Iterable[str]) -> str | None:
    """A word that differs by a character or so."""
    import difflib

    return next(iter(difflib.get_close_matches(given[:100].lower(), list(words), 1, 0.89)), None)


def mistyped_for(given: str, words: Iterable[str]) -> str | None:
    """The word that `given` is but for its style, one letter, or two letters swapped."""
    words = list(words)
    swapped = (each for each in words if sorted(each) == sorted(given))
    return find_word(given, words) or near_miss(given, words) or next(swapped, None)


def _plain(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()
