"""Finds the values that follow a secret's name in settings, source code, markup and logs.

Every pattern looks at a bounded stretch after the name, since servers choose the text.
"""

import re
from collections.abc import Iterable, Iterator

from mcp_replay.redaction.secrets.names import Kind, kind_of
from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.secrets.values import (
    SCHEME,
    Place,
    is_secret,
    is_secret_in_brackets,
    secrets_in,
)
from mcp_replay.redaction.spans import Found

_NAME_PART = re.compile(r"[\w.-]{0,64}+(?![\w.-])", re.ASCII).match
_LINE_START = r"\r?\n(?:[\w./-]{0,80}[:-])?[ \t0-9:>+|-]{0,60}+"  # As in a diff, or from grep.
# What may stand between a name and its value.
_LINK = re.compile(
    rf"""(?x)
      (?P<entry>                                       # name: X, and then value: Y
        ["']?,?(?:[ \t]*+{_LINE_START}|[ \t]{{0,8}}+)
        (?:["']?[Tt]ype["']?[ \t]*+[:=][ \t]*+["']?\w++["']?,?\s{{0,60}}+)?
        ["']?(?:Parameter)?[Vv]alue["']?[ \t]{{0,24}}+[:=](?!=)[ \t]{{0,8}}+
      | "[ \t]*+\{{(?:[^{{}}]{{0,300}}?\s)?(?:default|"?value"?)[ \t]*+[:=][ \t]*+ )
    | (?P<element>(?:</key>\s{{0,60}}+<string|["']?(?:[ ][\w:]++="[^"<>]{{0,80}}+")*+)>
        (?:\s{{0,60}}+<value>)?(?:<!\[CDATA\[)?(?=[^<>\n]{{1,4096}}+<|[^<>\n]{{1,4096}}+>))
    | (?P<call>["'],[ ]?(?:default=)?(?=["'])|\((?=["'])|[ ](?:\|\||\?\?)[ ](?=["'])
        | "\r?\n[ ]{{0,4}}+[0-9]{{1,4}}\)[ ](?="))              # As redis-cli lists them.
    | (?P<pair>["'`*]{{0,2}}\]?(?::[ ]?&?[A-Za-z][\w\[\]]{{1,20}}+(?=[ ]=[ ]))?[ \t]{{0,40}}+
        (?: => | := | \?= | :(?!:) | =(?![=~])
          | (?<![\"'`][ ])[|\u2502]                    # In a table, not between a type's options.
            (?=[ ][^|\u2502\n]{{1,300}}+(?:[|\u2502]|\n|\Z))(?![ ]["']))
        (?:\*\*[ ])?[ \t]{{0,40}}+
        (?:[|>][+-]?\r?\n[ \t]++|\[\s{{0,60}}+(?=["']))?)
    | (?P<space>(?:[ ](?:is|was|to)(?:[ ]now)?:?)?[ \t]{{1,40}}+)
    """
).match
_FIRST_WORD = re.compile(r"\b(?:API|[Aa]pi|[Ss]ecret|[Aa]ccess|[Ll]icense) \Z").search
# The new value that follows the old one in a Terraform plan or a diff.
_NEW_VALUE = re.compile(
    r"""(?:" -> "|["']?\r?\n\+[ \t]{0,60}+value: ["']?)([^\s"']{1,4096}+)"""
).match
_QUOTED = re.compile(
    r"""[bru@]?(?:"((?:[^"\\\n]|\\.){1,4096}+)"|'((?:[^'\\\n]|\\.){1,4096}+)'|`([^`\n]{1,4096}+)`)"""
).match
_BARE = re.compile(r"""(?:[^\s"'`\\]|\\(?![nrt"'u\\])){1,4096}+""").match
_BRACKETED = re.compile(r"[\[<{(][^\s\]>})]{6,128}+[\]>})](?![^\s;,.&\"'\\])").match
_ELEMENT_TEXT = re.compile(r"[^<>\n]*?(?=\]\]>|<)").match
_COOKIE = r"""[^=;\s"'`\\]{1,100}+=(?:"[^\s";]++"(?=[;\r\n]|\Z)|[^;\s"'`\\]{0,8192}+)"""
_COOKIES = re.compile(rf"{_COOKIE}(?:; ?{_COOKIE})*+").match
_WITH_SCHEME = re.compile(rf"{SCHEME}[\w.~+/=:-]{{1,8192}}+").match
_MOST_JUDGED = 256
_EXPRESSION = re.compile(r"[A-Za-z_$@&*!][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$#]|[(\[<])|[({\[]").match
_PLAIN_EXPRESSION = re.compile(r"[A-Za-z_$#.?>:-]*+(?:[(\[<](?:[A-Za-z_)\]{]|\Z)|\Z)").match
_SOURCE_CODE = re.compile(
    r"\b(?:def|class|import|return|function|const|let|var|func|self|this|interface|if)\b[ .(]"
    r"|\) ?(?::|->|\{).{0,40}\n|[,;{]\n|=>|:param|Args:|>>>|\w\(\w*[,)=]"
).search
_LINE_END = re.compile(r"[ \t]*(?:[\r\n#\"]|\\n|\Z)").match
_LONG_VALUE_REST = re.compile(r"[\w+/=.%~-]*+").match
_CLASS_NAME = re.compile(r"[A-Z]\w*?(?:[A-Z][a-z]{2,}){2}").fullmatch
_TYPES = re.compile(r"(?i)str(?:ing)?|bytes|bool(?:ean)?|int|any|number|object|text").fullmatch


def find_named(text: str, clue_places: Iterable[int]) -> Iterator[Found]:
    """`clue_places` are the ascending offsets of words such as "pass" or "token"."""
    done = cookies_done = 0
    for place in clue_places:
        if place < done or not (end := _NAME_PART(text, place)):
            continue
        done = end.end()
        if not (before := _NAME_PART(text[max(0, place - 65) : place][::-1])):
            continue
        start = place - before.end()
        if text.endswith("<redacted:", 0, start):
            continue
        first_word = _FIRST_WORD(text, max(0, start - 8), start)
        kind = kind_of(text[first_word.start() if first_word else start : done])
        if not kind or text.startswith("PASS: ", start) or not (link := _LINK(text, done)):
            continue
        if kind == "cookie" and place < cookies_done:
            continue
        if span := _value_span(text, start, link, kind):
            cookies_done = span[1] if kind == "cookie" else cookies_done
            for found in _judge(text, start, link, kind, span):
                done = found[1]
                yield found
            if (new := _NEW_VALUE(text, span[1])) and is_secret(new[1], kind, "text"):
                yield *new.span(1), text[start : link.start()]


def _value_span(text: str, start: int, link: re.Match[str], kind: Kind) -> tuple[int, int] | None:
    if link.lastgroup == "element":
        value = _ELEMENT_TEXT(text, link.end())
        return value.span() if value and text[start - 1 : start] in ("<", ":", '"', ">") else None
    if quoted := _QUOTED(text, link.end()):
        return quoted.span(quoted.lastindex or 0)
    bracketed = _BRACKETED(text, link.end()) if kind == "password" else None
    if bracketed and is_secret_in_brackets(bracketed[0], kind, "text"):
        return bracketed.span()
    is_setting = text.startswith("=[", link.start()) and text[start : link.start()].isupper()
    if bracketed and is_setting and is_secret_in_brackets(bracketed[0], kind, "field"):
        return bracketed.start() + 1, bracketed.end() - 1
    whole = (_COOKIES if kind == "cookie" else _WITH_SCHEME)(text, link.end())
    if whole and link.lastgroup != "space" and kind != "password":
        return whole.span()
    return _bare_value(text, start, link, kind)


def _judge(
    text: str, start: int, link: re.Match[str], kind: Kind, span: tuple[int, int]
) -> Iterator[Found]:
    word, value = text[start : link.start()], text[span[0] : span[1]]
    # Without a separator such as = or :, most matches are prose or a list of names.
    is_loose = link.lastgroup in ("call", "space") and not word.startswith("-")
    if is_loose and not _follows_a_command(text, start, link) and not _is_unlike_a_word(value):
        return
    place: Place = "text"
    if text[start - 1 : start] in ("?", "&") and link[0] == "=" and span[0] == link.end():  # A URL.
        if text.endswith(".svg?", 0, start):  # A README's badge, which is meant to be public.
            return
        place = "field" if kind == "credential" else "text"
        kind = "credential" if kind in ("key", "token") else kind
    is_flag = link.lastgroup == "space" and not is_loose
    name = "flag" if is_flag else re.sub(r"\A-D|\A[-.]+|[-.]+\Z", "", word)
    for first, last, own in secrets_in(value, name, kind, place):
        yield span[0] + first, span[0] + last, own


def _bare_value(text: str, start: int, link: re.Match[str], kind: Kind) -> tuple[int, int] | None:
    if not (bare := _BARE(text, link.end(), link.end() + _MOST_JUDGED)):
        return None
    before = text[max(0, start - 2) : start]
    # A value that fills its line may hold any character. Among others, it ends at their separator.
    if before.endswith(("?", "&")):
        value = re.split(r"[&#<>)\]]", bare[0])[0]
    elif before.rstrip().endswith((";", ",", "(", "{")) or re.search(r"[;&,][\w ]{2,30}=", bare[0]):
        value = re.split(r";|[,&](?=[\w ]{1,30}=|\Z)|[)}]+[,;:]?\Z", bare[0])[0]
    else:
        value = re.split(r"</|[.,;)]+\Z" if link.lastgroup == "space" else r"</|[,;]\Z", bare[0])[0]
    if not value or value.startswith("--") or not _is_literal(text, start, link, value):
        return None
    end = link.end() + len(value)
    if len(value) == _MOST_JUDGED and is_secret(value, kind, "text"):
        end = rest.end() if (rest := _LONG_VALUE_REST(text, end)) else end
    return link.end(), end


def _is_literal(text: str, start: int, link: re.Match[str], value: str) -> bool:
    """Whether a value without quotes is meant as it stands, and is no variable, type or call."""
    name, end = text[start : link.start()], link.end() + len(value)
    before = text[max(0, start - 1) : start]
    if link[0][0] in "\"'" and link.lastgroup == "pair" and text[start - 1] == link[0][0]:
        return value.isdecimal()  # In JSON or a dict.
    if before == link[0] == ":" or (before == "@" and link.lastgroup == "space"):  # As in an ARN.
        return False
    if _EXPRESSION(value) and _PLAIN_EXPRESSION(value) and not looks_random(value, 20):
        return False
    if _is_minified(text[max(0, start - 120) : start + 120]):
        return _is_unlike_a_word(value) and not re.search(r"[{}?:]|,.*[=:]", value)
    is_word = value.replace("_", "").isalpha() and not looks_random(value, 16)
    if link.lastgroup == "space":
        is_in_command = name[0] == "-" and re.match(r" -| *(?:\r?\n|\Z)", text[end : end + 9])
        return not is_word or bool(is_in_command) or _follows_a_command(text, start, link)
    if link[0] == "=" and (name.isupper() or name[0] == "-" or before in ("?", "&", ";")):
        return not (is_word and value.isupper())  # A setting, whatever stands around it.
    if is_word and (_TYPES(value) or not _LINE_END(text, end)):
        return False
    if _CLASS_NAME(value) and _SOURCE_CODE(text, max(0, start - 600), end + 600):
        return False
    is_random = looks_random(value, 16) and not _EXPRESSION(value)
    could_be_code = _EXPRESSION(value) or re.fullmatch(r"[\w$@]++[)}\]:]*+", value)
    if is_random or not could_be_code or (link[0] == "=" and re.fullmatch(r"\w+[0-9]{2}", value)):
        return True
    return not _SOURCE_CODE(text, max(0, start - 600), end + 600)


def _is_minified(text: str) -> bool:
    """Scripts and style sheets without spaces, which JSON without spaces is not."""
    marks = sum(map(text.count, ("(", "{", ";", ",", "?")))
    is_dense = marks >= 8 and text.count(" ") < len(text) // 16 and '":' not in text
    return is_dense and "\n" not in text[20:-20] and any(each in text for each in "{}(?")


def _follows_a_command(text: str, start: int, link: re.Match[str]) -> bool:
    before, name = text[max(0, start - 200) : start], text[start : link.start()]
    if link.lastgroup == "call" and name not in ("requirepass", "masterauth"):
        is_setter = link[0] == "(" and re.search(r"(?:\A|\.)(?:set|with)_?[A-Za-z]+\Z", name)
        is_default = link[0][0] == " " and re.search(r"env\.[A-Z_]+\Z", name)
        is_lookup = re.search(r"(?:define|getenv|environ\.get)\( ?['\"]\Z", before)
        return bool(is_setter or is_default or is_lookup)
    if name == "PASSWORD" and text.startswith("'", link.end()):  # In SQL.
        return True
    is_set = re.search(
        r"(?:\b(?:login|user) (?!or |and )\S+\s+|\b(?:ENV|setenv|setx|configure set) )\Z", before
    )
    return name in ("requirepass", "masterauth") or bool(
        is_set and re.match(r"\S+[ \t]*(?:\r?\n|\Z)", text[link.end() : link.end() + 300])
    )


def _is_unlike_a_word(value: str) -> bool:
    value = value[1:-1] if _BRACKETED(value) else value
    if re.search(r"[ (]", value):
        return False
    # Such as Summer2026!, but not sha256 or Curve25519Key.
    is_password = re.search(r"[a-z]", value) and re.search(r"[0-9]\W*\Z|[0-9].*[!@#$%^&*]", value)
    is_plain = re.fullmatch(r"[a-z_./-]+[0-9]{0,3}|.*[./].*", value)
    return looks_random(value, 14) or bool(is_password and len(value) >= 8 and not is_plain)
