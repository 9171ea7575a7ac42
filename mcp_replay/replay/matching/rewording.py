"""Decides whether two free texts say the same. Its word lists are English."""

import functools
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import snowballstemmer

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object

_FILLERS = frozenset(
    """
    a an the i me my we us our you your it its this that these those there is are am was were be
    been being do does did have has had can could would should will shall might of in on at for to
    from by with about into as and so then if also just some any please kindly how what which find
    search show tell give get look up need want like help information info details regarding way
    """.split()  # noqa: SIM905
)
# Like a number or an id, each of these changes what is asked.
_FACTS = frozenset(
    """
    not no never none without except or all only before after above below over under more less
    most least first last next previous latest newest oldest highest lowest min max who when where
    why zero one two three four five six seven eight nine ten eleven twelve twenty hundred thousand
    million second third today tonight tomorrow yesterday monday tuesday wednesday thursday friday
    saturday sunday january february march april june july august september october november
    december hour day week month year off
    """.split()  # noqa: SIM905
)
_TOKEN = re.compile(r'"[^"\n]+"|`[^`\n]+`|\S+')
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_OPPOSING_PREFIX = re.compile(r"\A(?:un|dis|de|en|non|in|im|ex|up|down|a)")
_ACKNOWLEDGES = re.compile(
    r"(?i)\b(ok|okay|done|success\w*|sent|saved|stored|noted|logged|recorded|received|posted"
    r"|created|added|updated|submitted|acknowledged|queued|delivered|transferred|escalated)\b"
)
_LONGEST_ACKNOWLEDGEMENT = 80
_LEAST_SHARED_IF_ADDED, _LEAST_SHARED_IF_REPLACED = 0.75, 0.66

_Sort = Literal["fact", "filler", "word"]
_stem: Callable[[str], str] = snowballstemmer.stemmer("english").stemWord


class Wording:
    """A text as its facts, which must not change, and the stems of its other words."""

    __slots__ = ("facts", "names", "sorted_words", "stems", "words")

    def __init__(self, text: str) -> None:
        facts: list[str] = []
        self.stems: list[str] = []  # With the fillers, in their order.
        self.words: set[str] = set()
        self.names: set[str] = set()
        is_start = True
        for token in _TOKEN.findall(text):
            for sort, stem, is_capital in _parts_of(token):
                self.stems.append(stem)
                if sort == "fact":
                    facts.append(stem)
                elif sort == "word":
                    self.words.add(stem)
                    if is_capital and not is_start:
                        self.names.add(stem)
            is_start = token[-1] in ".!?"
        self.facts, self.sorted_words = tuple(facts), " ".join(sorted(self.words))

    def is_reworded_as(self, other: "Wording", answer: Callable[[], str]) -> bool:
        """`answer` gives the recorded answer. A word that it repeats may not be replaced."""
        names = self.names | other.names
        if self.facts != other.facts or self._in_order(names) != other._in_order(names):
            return False
        ours, theirs = self._directions(), other._directions()
        if any(theirs.get(word, direction) != direction for word, direction in ours.items()):
            return False
        lost, gained = self.words - other.words, other.words - self.words
        shared = len(self.words & other.words) / (len(self.words | other.words) or 1)
        if not (lost and gained):
            return shared >= _LEAST_SHARED_IF_ADDED
        are_opposed = not _roots(lost).isdisjoint(_roots(gained))
        if shared < _LEAST_SHARED_IF_REPLACED or are_opposed:
            return False
        return not any(each in answer().lower() for each in lost)

    def differs_only_in_facts(self, other: "Wording") -> bool:
        """Whether it is the same text, but about another id, number, date or name."""
        names = self.names | other.names
        if (self.facts, self._in_order(names)) == (other.facts, other._in_order(names)):
            return False
        ours, theirs = self.words - names, other.words - names
        return len(ours & theirs) >= _LEAST_SHARED_IF_ADDED * len(ours | theirs)

    def _in_order(self, names: set[str]) -> list[str]:
        return list(dict.fromkeys(each for each in self.stems if each in names))

    def _directions(self) -> dict[str, str]:
        """Whether each word is a start or a goal, as in "miles to km"."""
        directions = {}
        for first, second in pairwise(self.stems):
            if second in ("to", "into") and first in self.words:
                directions[first] = "from"
            elif first in ("from", "to", "into") and second in self.words:
                directions[second] = first.removeprefix("in")
        return directions


def is_acknowledgement(answer: Message) -> bool:
    """Whether a result is empty, or says no more than that the call has worked."""
    result = answer.result()
    blocks = [as_object(each).get("text") for each in as_list(result.get("content"))]
    if not blocks or not all(isinstance(each, str) for each in blocks):
        return not (blocks or result.get("structuredContent"))
    text = " ".join(map(str, blocks)).strip()
    if len(text) > _LONGEST_ACKNOWLEDGEMENT or re.search(r"(?i)\d|\bno\b|\bnot\b|false", text):
        return False
    return not text or bool(_ACKNOWLEDGES.search(text))


@functools.lru_cache(2**16)
def _parts_of(token: str) -> tuple[tuple[_Sort, str, bool], ...]:
    bare = token.replace("\u2019", "'").strip(".,;:!?()'")
    if bare.lower().endswith(("n't", "cannot")):
        return (("fact", "not", False),)
    bare = re.sub(r"'(?:s|m|d|re|ve|ll)\Z", "", bare)
    if not _PLAIN_WORDS.fullmatch(bare):
        return (("fact", bare, False),) if bare.strip("-") else ()
    return tuple(map(_sorted_word, bare.split("-")))


def _sorted_word(word: str) -> tuple[_Sort, str, bool]:
    lower = word.lower()
    if lower in _FILLERS and not (word.isupper() and word[1:]):  # US and IT are names.
        return "filler", lower, False
    if lower in _FACTS or lower.removesuffix("s") in _FACTS:
        return "fact", lower, False
    return "word", _stem(lower), word != lower


def _roots(stems: set[str]) -> set[str]:
    return stems | {_OPPOSING_PREFIX.sub("", each) for each in stems}
