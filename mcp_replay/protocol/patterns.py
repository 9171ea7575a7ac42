"""The regular expressions of JSON Schema, which are those of JavaScript (ECMA-262)."""

import contextlib
import functools
import re
from collections.abc import Callable

import regress

from mcp_replay.errors import UncheckableSchemaError
from mcp_replay.utils.terminal import shorten


def fits(pattern: str, text: str) -> bool:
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
    # Python's servers publish their own syntax, such as (?P<name>...) and \Z.
    with contextlib.suppress(re.error, OverflowError):
        return re.compile(pattern, re.ASCII).search
    # Without the flag, JavaScript allows [\w-.], but reads \p{L} as plain letters.
    with contextlib.suppress(regress.RegressError, UnicodeError):
        if r"\p{" not in pattern.lower():
            return regress.Regex(pattern).find
    raise UncheckableSchemaError(f"'{shorten(pattern, 100)}' is not a regular expression")
