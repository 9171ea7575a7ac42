"""The patterns that `--ignore-result` takes beside pointers, written as `re:REGEX`."""

import re

PATTERN_MARK = "re:"


def pattern_in(given: str) -> re.Pattern[str] | None:
    """None for a pointer. Raises `ValueError`, with the reason, if the pattern cannot be used."""
    if not given.startswith(PATTERN_MARK):
        return None
    if given == PATTERN_MARK:
        raise ValueError("the pattern is empty")
    try:
        return re.compile(given.removeprefix(PATTERN_MARK))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
