"""What a tool's name says about its effect. The word lists are English."""

import re
from collections import Counter
from collections.abc import Iterable

_READING = frozenset(
    """
    get list search find read fetch lookup look query show describe view count browse inspect
    retrieve peek has is exists status info whoami grep glob diff echo calculate
    """.split()  # noqa: SIM905
)
_READING_ANYWHERE = frozenset(("get", "search", "lookup", "describe"))
_ADDING = frozenset(("add", "append", "create", "insert", "put", "send", "submit", "publish"))
_REMOVING = frozenset(
    """
    delete remove take clear reset pop drop undo revert restore rollback cancel close purge toggle
    disable stop kill logout unlock unset
    """.split()  # noqa: SIM905
)
_CHANGING = frozenset(
    """
    update set write edit replace modify move rename save mark push apply upsert execute acquire
    """.split()  # noqa: SIM905
)
_WRITING = _ADDING | _REMOVING | _CHANGING
_JOINING = frozenset(("and", "or", "then"))
_WORD = re.compile(r"[a-z]+")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def words_of_name(name: str) -> list[str]:
    return _WORD.findall(_CASE_CHANGE.sub("_", name).lower())


def prefixes_of(names: Iterable[str]) -> set[str]:
    """The first words that several tools share, as `git` in git_status and git_commit."""
    counts = Counter(word for name in names for word in words_of_name(name)[:1])
    return {word for word, count in counts.items() if count > 1}


def says_read(name: str, prefixes: set[str]) -> bool:
    words = words_of_name(name)
    if not words or says_write(name) or _JOINING.intersection(words):
        return False
    verbs = words[:2] if words[0] in prefixes else words[:1]
    return bool(_READING.intersection(verbs) or _READING_ANYWHERE.intersection(words))


def says_write(name: str) -> bool:
    return bool(_WRITING.intersection(words_of_name(name)))


def says_add(name: str) -> bool:
    return bool(_ADDING.intersection(words_of_name(name))) and not says_remove(name)


def says_remove(name: str) -> bool:
    return bool(_REMOVING.intersection(words_of_name(name)))
