"""Reports as Markdown. Whatever is not our own text goes into a code block, and so stays text."""

import re
from collections.abc import Iterable

from mcp_replay.utils.terminal import printable, shorten

_LONGEST_LINE = 1000
_LARGEST_BLOCK = 900_000  # GitHub refuses a job summary of over 1 MiB.


def markdown(command: str, has_passed: bool, tally: str, lines: Iterable[str]) -> bytes:
    """`tally` holds only our own words and numbers."""
    text = "\n".join(shorten(printable(each), _LONGEST_LINE) for each in lines).strip("\n")
    raw = text.encode(errors="replace")
    if len(raw) > _LARGEST_BLOCK:
        text = raw[:_LARGEST_BLOCK].decode(errors="ignore") + "\n(The rest is left out.)"
    content = f"## mcp-replay {command}: {'passed' if has_passed else 'failed'}\n\n{tally}\n"
    if text:
        fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
        content += f"\n{fence}text\n{text}\n{fence}\n"
    return content.encode(errors="replace")
