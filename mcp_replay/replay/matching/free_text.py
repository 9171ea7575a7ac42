"""Tells free text, which a model rewords, from values in which each character counts."""

import re

from mcp_replay.protocol.schemas import Schema
from mcp_replay.replay.matching.tool_names import words_of_name

_FORMAL_NAMES = frozenset(
    """
    id ids uuid key keys ref sha hash token cursor name names username user owner author email
    address city country location path paths file files filename dir directory folder url urls uri
    link date time datetime timestamp timezone deadline code script source program command cmd
    args arguments sql jql cql kql soql promql graphql gql cypher sparql xpath statement selector
    expression expr formula regex regexp pattern glob filter where cron status state type kind
    mode category label labels tag tags role branch repo repository table column diff patch
    """.split()  # noqa: SIM905
)
_FORMAL_DESCRIPTION = re.compile(
    r"(?i)\b([a-z]{0,6}ql|cypher|xpath|lucene|regex|expression|syntax|source code|shell|exact)\b"
)
_FORMAL_KEYWORDS = "enum", "const", "format", "pattern", "contentMediaType", "contentEncoding"
_FORMAL_TEXT = re.compile(
    r"""(?x)
    \A\s*(?:
        (?i: select\s(?!an?\s|the\s)[\s\S]{0,2000}?\bfrom | (?:describe|explain)\s+\S+\s*\Z
           | insert\s+into | update\s+\S+\s+set | delete\s+from
           | (?:create|drop|alter|truncate)\s+(?:table|view|index) | with\s+\w+\s+as\s*\( )
      | (?:git|npm|npx|pip|docker|kubectl|sudo|ls|rm|cp|mv|grep|curl)\s | MATCH\s*\(
      | [/~.\\{<] | [A-Za-z]:[/\\] | \w+:// | (?:def|class|import|function)\s+\w+\s*[(:;{\n]
    )
    | \b(?:AND|OR|NOT)\b | && | \|\| | == | => | \s--?[a-z] | [;{]\s*\n
    """
)
_WORD = re.compile(r"(?<!\S)\W?[^\W\d_]+(?:['\u2019-][^\W\d_]+)*\W{0,3}(?!\S)")


def may_be_free_text(name: str, schemas: list[Schema]) -> bool:
    """Judges an argument by its name and its schema."""
    words = words_of_name(name)
    if _FORMAL_NAMES.intersection(words[-1:]) or any(each.endswith("ql") for each in words):
        return False
    return not any(
        any(keyword in each for keyword in _FORMAL_KEYWORDS)
        or _FORMAL_DESCRIPTION.search(str(each.get("description")))
        for each in schemas
    )


def is_free_text(text: str) -> bool:
    """Whether it is mostly words, at least two of them, and no code, query or path."""
    if " " not in text:
        return False
    words = len(_WORD.findall(text))
    return words >= 2 and 5 * words >= 2 * len(text.split()) and not _FORMAL_TEXT.search(text)
