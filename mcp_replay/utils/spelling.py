"""Lenient matching of names that users type, and "did you mean" suggestions."""

import re
from collections.abc import Iterable


def find_word(given: str, words: Iterable[str]) -> str | None:
    """`Rate-Limit` and `rateLimit` are `rate_limit`."""
    return next((word for word in words if _plain(word) == _plain(given)), None)


def suggestion(given: str, words: Iterable[str]) -> str:
    import difflib

    words = list(words)
    if not words:
        return "There are none"
    near = difflib.get_close_matches(given[:100].lower(), words, 1, 0.6 if len(words) <= 12 else 0)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(words)}"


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
