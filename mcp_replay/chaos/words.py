"""The words in a client's output, for checks that must not depend on its layout."""

import re

from mcp_replay.chaos.client_run import ClientRun

# An absent field is printed as one of these, and not at all once a fault has given it a value.
WORD = re.compile(r"\b(?!(?:None|null|undefined|nil)\b)\w+")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")


def words_in(*texts: str) -> set[str]:
    """The same for a text and for its copy in JSON."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), "\n".join(texts))
    return {word.lower() for word in WORD.findall(plain)}


def new_words(run: ClientRun, other: ClientRun) -> set[str]:
    """What only `run` says, also on stderr. A word with a digit may be a time or a process id."""
    own, usual = (words_in(each.output, each.stderr) for each in (run, other))
    return {word for word in own - usual if word.isalpha()}


def has_warned(run: ClientRun, other: ClientRun) -> bool:
    """Whether `run` says something new, and only on stderr."""
    return bool(new_words(run, other) - words_in(run.output))
