"""Makes text from clients and servers safe to print."""

import re
import shlex
from collections.abc import Iterable, Sequence

from mcp_replay.utils.surrogates import STAND_INS, real

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = f"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff{STAND_INS}]"


def printable(text: str) -> str:
    """One line in which nothing can move the cursor or restyle the terminal."""
    return re.sub(_UNPRINTABLE, lambda found: ascii(real(found[0]))[1:-1], text)


def printable_json(text: str) -> str:
    """Escape the unprintable characters in JSON text, without changing its value."""
    return re.sub(
        _UNPRINTABLE,
        lambda found: "\n" if found[0] == "\n" else f"\\u{ord(real(found[0])):04x}",
        text,
    )


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def shell_line(words: Iterable[str]) -> str:
    """A command that can be pasted, and that holds no control character."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if not re.search(_UNPRINTABLE, word):
        return shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\x{b:02x}" for b in raw)
    return f"$'{''.join(plain)}'"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
