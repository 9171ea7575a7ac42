"""The regular expressions of JSON Schema, which are those of JavaScript (ECMA-262)."""

import contextlib
import functools
import re
from collections.abc import Callable

import regress

from mcp_replay.errors import UncheckableSchemaError
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.worker import OverLimitError, run_limited

_REPEATED_GROUP = re.compile(r"\)[*+{]")
_LETTER_ESCAPE = re.compile(r"\\[AZzpP]")
_POSIX_CLASS = re.compile(r"\[:\^?[a-z]+:\]")


def fits(pattern: str, text: str) -> bool:
    if not (text and _REPEATED_GROUP.search(pattern)):
        return _fits(pattern, text)
    try:  # Such a pattern can backtrack for years on one sentence.
        return run_limited(_fits, pattern, text)
    except OverLimitError as error:
        raise UncheckableSchemaError(f"its pattern '{shorten(pattern, 100)}' {error}") from None


def _fits(pattern: str, text: str) -> bool:
    return _search_for(pattern)(text.encode(errors="replace").decode()) is not None


def is_portable(pattern: str) -> bool:
    """Whether it is valid as JSON Schema recommends, and as the TypeScript SDK requires."""
    try:
        regress.Regex(pattern, "u")
    except (regress.RegressError, UnicodeError):
        return False
    return True


@functools.lru_cache(maxsize=1024)
def _search_for(pattern: str) -> Callable[[str], object]:
    if is_portable(pattern):
        return regress.Regex(pattern, "u").find
    if not _POSIX_CLASS.search(pattern):  # Both languages would take it for a set of letters.
        # Without the flag, JavaScript allows [\w-.], but reads \A and \p{L} as plain letters.
        with contextlib.suppress(regress.RegressError, UnicodeError):
            if not _LETTER_ESCAPE.search(pattern):
                return regress.Regex(pattern).find
        # Python's servers publish their own syntax, such as (?P<name>...) and \Z.
        with contextlib.suppress(re.error, OverflowError):
            return re.compile(pattern, re.ASCII).search
    raise UncheckableSchemaError(
        f"'{shorten(pattern, 100)}' is not a regular expression of JavaScript"
    )
