"""The summary of redactions that is logged at the end of a recording."""

import re

from mcp_replay.protocol.http import SESSION_HEADER
from mcp_replay.redaction.placeholders import RAW_MARK
from mcp_replay.utils import logs

_KIND = re.compile(RAW_MARK + rb"([\w.-]+?)(?:-[0-9]+)?>")
_MOST_SHOWN = 12


class RemovedKinds:
    """Collects the placeholder names in written lines, such as "password"."""

    def __init__(self) -> None:
        self._kinds: dict[str, None] = {}

    def note(self, lines: bytes) -> None:
        if len(self._kinds) <= _MOST_SHOWN and RAW_MARK in lines:
            self._kinds |= dict.fromkeys(each.decode() for each in _KIND.findall(lines))
            self._kinds.pop(SESSION_HEADER, None)  # Every HTTP session has one.

    def report(self) -> None:
        if kinds := list(self._kinds):
            shown = ", ".join(kinds[:_MOST_SHOWN])
            if len(kinds) > _MOST_SHOWN:
                shown += " and more"
            logs.info(
                f"removed from the recording: {shown}. If one is no secret, give it to --keep"
            )
