"""Decides whether two free texts say the same. Its word lists are English."""

import re

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object

# How a request is introduced says nothing about what is asked.
_OPENING = re.compile(
    r"""(?ix) \s* (?: (?: please | kindly | (?:can|could|would|will)\ you
                       | i\ (?:want|need|would\ like)\ to | i'd\ like\ to ) ,?\s+ )*
    (?: (?P<how> how\ (?:to|(?:do|can|should)\ (?:i|you|we)) | (?:steps|instructions)\ to ) \s+
      | (?: (?:show|give|find)\ me | tell\ me\ about | find | search\ for | look\ up
          | what\ (?:is|are) | what's | (?:information|info)\ (?:about|on) ) \s+ )?
    """
)
_PREPOSITIONS = frozenset(("about", "at", "by", "for", "from", "in", "of", "on", "to", "with"))
_TOPIC_WORDS = ("about", "regarding", "concerning")
_SYNONYMS = """
    reservation booking; delete remove; buy purchase; cheap inexpensive; change modify;
    documentation docs; picture photo; big large; fast quick; movie film; config configuration
"""
_USUAL_WORDS = {word: group.split()[0] for group in _SYNONYMS.split(";") for word in group.split()}
_USUAL_WORDS |= dict.fromkeys(_TOPIC_WORDS, "about")
# Without their last letter, these are other words.
_NO_PLURALS = frozenset(
    """
    news goods arms customs glasses windows means manners letters works woods spirits savings
    earnings securities futures minutes seconds contents https does has was his hers ours yours
    theirs its this yes less unless always perhaps series species
    """.split()  # noqa: SIM905
)
_ACRONYMS = ("US", "IT", "WHO", "A", "AN")  # In lower case, these are other words.
_TOKEN = re.compile(r""""[^"\n]+"|`[^`\n]+`|'[^'\n]+'(?!\w)|\S+""")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:[-'][^\W\d_]+)*")
_ACKNOWLEDGES = re.compile(
    r"(?i)\b(ok|okay|done|success\w*|sent|saved|stored|noted|logged|recorded|received|posted"
    r"|created|added|updated|submitted|acknowledged|queued|transferred|escalated)\b"
)
# In a note, each of these is a fact, like a number or an id.
_FACTS = frozenset(
    """
    not no never none without zero one two three four five six seven eight nine ten eleven twelve
    twenty thirty forty fifty hundred thousand million today tonight tomorrow yesterday monday
    tuesday wednesday thursday friday saturday sunday january february march april may june july
    august september october november december
    """.split()  # noqa: SIM905
)
_LONGEST_ACKNOWLEDGEMENT = 80
_LEAST_SHARED = 0.75
_LEAST_TOKENS_OF_A_NOTE = 6  # Anything shorter is more likely to name a thing.


class Wording:
    """A text as the words that carry its meaning. Two texts say the same if those are equal."""

    __slots__ = ("facts", "is_note", "words")

    def __init__(self, text: str) -> None:
        text = text.replace("\u2019", "'")
        opening = _OPENING.match(text)
        assert opening is not None  # Each of its parts is optional.
        is_how_to = opening["how"] is not None
        words = ["how to"] if is_how_to else []
        facts: list[str] = []
        is_start = True
        for token in _TOKEN.findall(text, opening.end()):
            bare = token.lstrip("(").rstrip(".,;:!?)")
            is_plain = _PLAIN_WORDS.fullmatch(bare) is not None
            word = _plain(bare, is_start=is_start) if is_plain else bare
            if bare and not _is_filler(word, words, is_how_to=is_how_to):
                words.append(word)
                is_name = bare[0].isupper() and not is_start
                if not is_plain or is_name or word in _FACTS or word.endswith("n't"):
                    facts.append(word)
            is_start = token[-1] in ".!?"
        self.words, self.facts = tuple(words), tuple(facts)
        self.is_note = len(text.split()) >= _LEAST_TOKENS_OF_A_NOTE

    def is_reworded_as(self, other: "Wording") -> bool:
        return bool(self.words) and self.words == other.words

    def differs_only_in_facts(self, other: "Wording") -> bool:
        """Whether it is the same text, but about another id, number, date or name."""
        if self.facts == other.facts:
            return False
        facts = {*self.facts, *other.facts}
        ours, theirs = set(self.words) - facts, set(other.words) - facts
        return len(ours & theirs) >= _LEAST_SHARED * len(ours | theirs)


def _plain(word: str, *, is_start: bool) -> str:
    """In lower case and in the singular. A word keeps any other ending: paid is not pay."""
    if word in _ACRONYMS and not (is_start and word == "A"):
        return word
    word = word.lower()
    if word not in _USUAL_WORDS and word not in _NO_PLURALS and len(word) > 3:
        if word.endswith(("sses", "ches", "shes", "xes")):
            word = word[:-2]
        elif word.endswith("ies") and word[:-1] not in _USUAL_WORDS:
            word = f"{word[:-3]}y"
        elif not word.endswith(("ss", "us", "is", "ics", "'s")):
            word = word.removesuffix("s")
    return _USUAL_WORDS.get(word, word)


def _is_filler(word: str, before: list[str], *, is_how_to: bool) -> bool:
    if word in ("the", "an", "please"):
        return True
    if is_how_to and len(before) == 2 and word in ("a", "my", "your"):
        return True  # How to cancel a booking is how to cancel mine.
    return word == "a" and (not before or before[-1] in _PREPOSITIONS)  # Unlike in vitamin a.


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
