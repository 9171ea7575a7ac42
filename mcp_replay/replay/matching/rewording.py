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
    ways steps instructions searching looking all
    """.split()  # noqa: SIM905
)
# Like a number or an id, each of these changes what is asked.
_FACTS = frozenset(
    """
    not no never none without except or only before after since until till above below over under
    more less most least first last next previous latest newest oldest highest lowest min max asc
    desc ascending descending who when where why off zero one two three four five six seven eight
    nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty
    thirty forty fifty sixty seventy eighty ninety hundred thousand million billion half double
    second third fourth fifth sixth seventh eighth ninth tenth today tonight tomorrow yesterday
    morning afternoon evening minute hour day week weekend month quarter year monday tuesday
    wednesday thursday friday saturday sunday january february march april may june july august
    september october november december jan feb mar apr jun jul aug sep sept oct nov dec
    """.split()  # noqa: SIM905
)
_SYNONYMS = """
    reservation booking; delete remove; buy purchase; best top; cheap inexpensive; change modify;
    documentation docs; tutorial guide; cost price; policy rules; image picture photo; fix repair;
    issue problem; big large; fast quick; begin start; near nearby; movie film; config configuration
"""
_TOKEN = re.compile(r""""[^"\n]+"|`[^`\n]+`|'[^'\n]+'(?!\w)|\S+""")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_IS_SYNTAX = re.compile(r"[=<>{}|*]|[A-Za-z]:[A-Za-z]").search
_ACKNOWLEDGES = re.compile(
    r"(?i)\b(ok|okay|done|success\w*|sent|saved|stored|noted|logged|recorded|received|posted"
    r"|created|added|updated|submitted|acknowledged|queued|transferred|escalated)\b"
)
_LONGEST_ACKNOWLEDGEMENT = 80
_LEAST_SHARED = 0.75
_LEAST_TOKENS_OF_A_NOTE = 6  # Anything shorter is more likely to name a thing.

_Sort = Literal["fact", "filler", "word"]
_stem: Callable[[str], str] = snowballstemmer.stemmer("english").stemWord
_USUAL_STEMS = {
    _stem(word): _stem(group.split()[0]) for group in _SYNONYMS.split(";") for word in group.split()
}


class Wording:
    """A text as its facts, which must not change, and the stems of its other words."""

    __slots__ = ("capitals", "facts", "names", "sorted_words", "stems", "words")

    def __init__(self, text: str) -> None:
        facts: list[str] = []
        self.stems: list[str] = []  # With the fillers, in their order.
        self.words: set[str] = set()
        self.capitals: set[str] = set()
        self.names: set[str] = set()  # The capitals that do not begin a sentence.
        is_start, last = True, ""
        for token in _TOKEN.findall(text):
            for sort, stem, is_capital in _parts_of(token):
                self.stems.append(stem)
                is_party = last in ("from", "to", "by") and stem in ("me", "you", "us")
                if sort == "fact" or is_party or (token == "A" and not is_start):
                    facts.append(stem)
                elif sort == "word":
                    self.words.add(stem)
                    if is_capital:
                        self.capitals.add(stem)
                    if is_capital and not is_start:
                        self.names.add(stem)
                last = stem
            is_start = token[-1] in ".!?"
        if len(self.words) > 2 and self.capitals == self.words:  # It is in title case.
            self.names = set()
        self.facts, self.sorted_words = tuple(facts), " ".join(sorted(self.words))

    @property
    def is_note(self) -> bool:
        return len(self.stems) >= _LEAST_TOKENS_OF_A_NOTE

    def is_reworded_as(self, other: "Wording") -> bool:
        """A word may be added or dropped, but not replaced: that could turn the meaning round."""
        if self.facts != other.facts or any(map(_IS_SYNTAX, self.facts)):
            return self.stems == other.stems
        fewer, more = sorted((self.words, other.words), key=len)
        if not (self.capitals | other.capitals <= fewer <= more):
            return False
        ours, theirs = self._roles(), other._roles()
        for word in ours.keys() | theirs.keys():
            roles = {ours.get(word), theirs.get(word)}
            if (
                roles not in ({"to", None}, {"before to", None}, {"before to", "from"})
                and len(roles) > 1
            ):
                return False
        names = (self.names | other.names) - (ours.keys() & theirs.keys())
        is_in_order = self._in_order(names) == other._in_order(names)
        return is_in_order and len(fewer) >= _LEAST_SHARED * len(more) and bool(more or self.facts)

    def differs_only_in_facts(self, other: "Wording") -> bool:
        """Whether it is the same text, but about another id, number, date or name."""
        names = self.names | other.names
        if (self.facts, self._in_order(names)) == (other.facts, other._in_order(names)):
            return False
        ours, theirs = self.words - names, other.words - names
        return len(ours & theirs) >= _LEAST_SHARED * len(ours | theirs)

    def _in_order(self, names: set[str]) -> list[str]:
        return list(dict.fromkeys(each for each in self.stems if each in names))

    def _roles(self) -> dict[str, str]:
        """Which words are a start, a goal or an agent, as in "miles to km"."""
        roles: dict[str, str] = {}
        telling = self.words.union(self.facts, ("from", "to", "into", "by"))
        for first, second in pairwise(each for each in self.stems if each in telling):
            if first in ("from", "to", "into", "by"):
                roles[second] = first.removeprefix("in")
            elif second in ("to", "into"):
                roles.setdefault(first, "before to")
        return roles


def is_acknowledgement(answer: Message, *, is_read: bool) -> bool:
    """Whether a result is empty, or says no more than that a write has worked."""
    result = answer.result()
    blocks = [as_object(each).get("text") for each in as_list(result.get("content"))]
    if not blocks or not all(isinstance(each, str) for each in blocks):
        return not (blocks or result.get("structuredContent"))
    text = " ".join(map(str, blocks)).strip()
    if len(text) > _LONGEST_ACKNOWLEDGEMENT or re.search(r"(?i)\d|\bno\b|\bnot\b|false", text):
        return False
    return not text or bool(_ACKNOWLEDGES.search(text) and not is_read)


@functools.lru_cache(2**16)
def _parts_of(token: str) -> tuple[tuple[_Sort, str, bool], ...]:
    bare = token.replace("\u2019", "'").lstrip("(").rstrip(".,;:!?)")
    if bare.lower().endswith(("n't", "cannot", "unable")):
        return (("fact", "not", False),)
    bare = re.sub(r"'(?:s|m|d|re|ve|ll)\Z", "", bare)
    if not _PLAIN_WORDS.fullmatch(bare):
        return (("fact", bare, False),) if bare.strip("-\u2013\u2014") else ()
    return tuple(map(_sorted_word, bare.split("-")))


def _sorted_word(word: str) -> tuple[_Sort, str, bool]:
    lower = word.lower()
    if lower in _FILLERS and not (word.isupper() and word[1:]):  # US and IT are names.
        return "filler", lower, False
    if lower in _FACTS or lower.removesuffix("s") in _FACTS:
        return "fact", lower, False
    return "word", _USUAL_STEMS.get(stem := _stem(lower), stem), word != lower
