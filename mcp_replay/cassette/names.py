"""Names the cassette of a test or a server, so that the name is valid and unique on any system."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from mcp_replay.errors import UsageError
from mcp_replay.utils.files import safe_name, with_digest

NUMBER_MARK = "#"  # Before the number of a label that is in use more than once.
RESERVED_ON_WINDOWS = r"(?i)con|prn|aux|nul|com[0-9]|lpt[0-9]"


def stem_in(folder: Path, name: str, *, has_twin: bool = False) -> str:
    """The start of a cassette's name. A twin is another name that differs only in case."""
    plain = safe_name(name)
    if plain != name:
        return plain
    unique = with_digest(name, name)
    stored = {e.partition(".")[0] for e in _entries_of(folder) if not e.endswith(".partial")}
    if unique in stored:
        return unique
    if plain not in stored and (has_twin or re.fullmatch(RESERVED_ON_WINDOWS, name)):
        return unique
    return plain


def has_namesakes(label: str, others: Iterable[str]) -> bool:
    """Whether only their order tells its take from others in a shared cassette."""
    return any(each.startswith(label.partition(NUMBER_MARK)[0] + NUMBER_MARK) for each in others)


def label_of(module: Path, test: str, cassette: Path) -> str:
    """A name for a test within a shared cassette, the same wherever the tests are started."""
    pairs = zip(module.parent.parts, cassette.resolve().parts, strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return "/".join((*module.parts[shared:], safe_name(test)))


def refuse_other_case(place: Path) -> None:
    """For a test's own cassette or folder, which macOS would find and Linux would record again."""
    entries = _entries_of(place.parent)
    for entry in entries:
        if entry.casefold() == place.name.casefold() and place.name not in entries:
            raise UsageError(
                f"{place}: {entry} differs from it only in case, so the two would be one file on "
                "macOS and Windows. Rename it if it is this test's cassette, or else delete it"
            )


def _entries_of(folder: Path) -> list[str]:
    """With their own case, which `exists` may ignore."""
    try:
        return os.listdir(folder.expanduser())
    except OSError:  # It does not exist yet, or its first use reports the problem.
        return []
