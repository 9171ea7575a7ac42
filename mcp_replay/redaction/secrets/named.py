"""Finds the values that follow a secret's name in settings, source code, markup and logs.

Every pattern looks at a bounded stretch after the name, since servers choose the text.
"""

import re
import sys
from collections.abc import Iterable, Iterator

from mcp_replay.redaction.secrets import values
from mcp_replay.redaction.secrets.names import Kind, kind_of
from mcp_replay.redaction.secrets.randomness import looks_random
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
_BARE = re.compile(r"""(?:[^\s"'`\\]++|\\(?![nrt"'u\\]))++""").match
_FURTHER_SETTING = re.compile(r"[;&,][\w ]{2,30}=").search
_END_IN_URL = re.compile(r"[&#<>)\]]").search
_END_IN_LIST = re.compile(r";|[,&](?=[\w ]{1,30}=|\Z)|[)}]+[,;:]?\Z").search
_BRACKETED = re.compile(r"[\[<{(][^\s\]>})]{6,128}+[\]>})](?![^\s;,.&\"'\\])").match
_ELEMENT_TEXT = re.compile(r"[^<>\n]*?(?=\]\]>|<)").match
_COOKIE = r"""[^=;\s"'`\\]{1,100}+=(?:"[^\s";]++"(?=[;\r\n]|\Z)|[^;\s"'`\\]{0,8192}+)"""
_COOKIES = re.compile(rf"{_COOKIE}(?:; ?{_COOKIE})*+").match
_WITH_SCHEME = re.compile(rf"{values.SCHEME}[\w.~+/=:-]{{1,8192}}+").match
_MOST_JUDGED = 256
_QUICK_TO_JUDGE = 32
_NEAR = 600  # Source code within so many characters makes a bare value a variable.
_EXPRESSION = re.compile(r"[A-Za-z_$@&*!][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$#]|[(\[<])|[({\[]").match
_PLAIN_EXPRESSION = re.compile(r"[A-Za-z_$#.?>:-]*+(?:[(\[<](?:[A-Za-z_)\]{]|\Z)|\Z)").match
_SOURCE_CODE = re.compile(
    r"\b(?:def|class|import|return|function|const|let|var|func|self|this|interface|if)\b[ .(]"
    r"|\) ?(?::|->|\{).{0,40}\n|[,;{]\n|=>|:param|Args:|>>>|\w\(\w*[,)=]"
).search
_LINE_END = re.compile(r"[ \t]*(?:[\r\n#\"]|\\n|\Z)").match
_LONG_VALUE_REST = re.compile(r"[\w+/=.%~-]*+").match
_CLASS_NAME = re.compile(r"[A-Z]\w*?(?:[A-Z][a-z]{2,}){2}").fullmatch
_SETS_IT = re.compile(
    r"(?:\b(?:login|user) (?!or |and )\S+\s+|\b(?:ENV|setenv|setx|configure set) )\Z"
).search
_TYPES = re.compile(r"(?i)str(?:ing)?|bytes|bool(?:ean)?|int|any|number|object|text").fullmatch


def find_named(text: str, clue_places: Iterable[int]) -> Iterator[Found]:
    """`clue_places` are the ascending offsets of words such as "pass" or "token"."""
    done = cookies_done = 0
    reader, backwards = _ValueReader(text), text[::-1]
    for place in clue_places:
        end = _NAME_PART(text, place) if place >= done else None
        if not end:
            continue
        done = end.end()
        link = _LINK(text, done)
        before = _NAME_PART(backwards, len(text) - place) if link else None
        if not link or not before:
            continue
        start = len(text) - before.end()
        name = text[start:done]
        first_word = text[start - 1] == " " and _FIRST_WORD(text, start - 8, start)
        kind = kind_of(first_word[0] + name if first_word else name)
        if not kind or text.endswith("<redacted:", 0, start) or text.startswith("PASS: ", start):
            continue
        if kind == "cookie" and place < cookies_done:
            continue
        if value := reader.read(name, link, kind):
            value_end, secrets = value
            if kind == "cookie":
                cookies_done = value_end
            if secrets:
                done = secrets[-1][1]
                yield from secrets
            new = _NEW_VALUE(text, value_end)
            if new and values.is_secret(new[1], kind, "text"):
                yield *new.span(1), name


class _ValueReader:
    """Reads the value after each name of one text. A name ends where its `link` begins."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._next_code = -1, -1  # Names come in order, so one search for code serves many.

    def read(self, name: str, link: re.Match[str], kind: Kind) -> tuple[int, list[Found]] | None:
        """Where the value ends, and the secrets in it."""
        text, (link_start, start) = self._text, link.span()
        if link.lastgroup == "element":
            value = _ELEMENT_TEXT(text, start)
            if not value or not text.endswith(("<", ":", '"', ">"), 0, link_start - len(name)):
                return None
            end = value.end()
        elif span := _delimited_value(text, name, link, kind):
            start, end = span
        else:
            bare = _bare_value(text, name, link)
            if not bare or bare.startswith("--"):
                return None
            end = start + len(bare)
            # A short value is quicker to judge than its surroundings are, and a long one is slower.
            if len(bare) < _QUICK_TO_JUDGE and kind != "cookie" and not _NEW_VALUE(text, end):
                secrets = _judge(text, name, link, kind, (start, end))
                return (end, secrets) if secrets and self._is_literal(name, link, bare) else None
            if not self._is_literal(name, link, bare):
                return None
            if len(bare) == _MOST_JUDGED and values.is_secret(bare, kind, "text"):
                rest = _LONG_VALUE_REST(text, end)
                end = rest.end() if rest else end
        return end, _judge(text, name, link, kind, (start, end))

    def _is_literal(self, name: str, link: re.Match[str], value: str) -> bool:
        """Whether a bare value is meant as it stands, and is no variable, type or call."""
        text, between, form = self._text, link[0], link.lastgroup
        start, end = link.start() - len(name), link.end() + len(value)
        before = text[start - 1] if start else ""
        if between[0] in "\"'" and form == "pair" and text[start - 1] == between[0]:
            return value.isdecimal()  # In JSON or a dict.
        if before == between == ":" or (before == "@" and form == "space"):  # As in an ARN.
            return False
        is_expression = _EXPRESSION(value)
        if is_expression and _PLAIN_EXPRESSION(value) and not looks_random(value, 20):
            return False
        if _is_minified(text[max(0, start - 120) : start + 120]):
            return not re.search(r"[{}?:]|,.*[=:]", value) and _is_unlike_a_word(value)
        is_word = value.replace("_", "").isalpha() and not looks_random(value, 16)
        if form == "space":
            is_in_command = name[0] == "-" and re.match(r" -| *(?:\r?\n|\Z)", text[end : end + 9])
            return not is_word or bool(is_in_command) or _follows_a_command(text, name, link)
        if between == "=" and (name.isupper() or name[0] == "-" or before in ("?", "&", ";")):
            return not (is_word and value.isupper())  # A setting, whatever stands around it.
        if is_word and (_TYPES(value) or not _LINE_END(text, end)):
            return False
        if not self._is_near_code(start, end):
            return True
        if _CLASS_NAME(value):
            return False
        is_random = not is_expression and looks_random(value, 16)
        could_be_code = is_expression or re.fullmatch(r"[\w$@]++[)}\]:]*+", value)
        is_numbered = between == "=" and re.fullmatch(r"\w+[0-9]{2}", value)
        return is_random or not could_be_code or bool(is_numbered)

    def _is_near_code(self, start: int, end: int) -> bool:
        if self._next_code[0] < max(0, start - _NEAR):
            code = _SOURCE_CODE(self._text, start - _NEAR)
            self._next_code = code.span() if code else (sys.maxsize, sys.maxsize)
        return self._next_code[1] <= end + _NEAR


def _delimited_value(
    text: str, name: str, link: re.Match[str], kind: Kind
) -> tuple[int, int] | None:
    """A value in quotes or brackets, a list of cookies, or a scheme with its token."""
    if quoted := _QUOTED(text, link.end()):
        return quoted.span(quoted.lastindex or 0)
    if kind != "password":
        whole = (_COOKIES if kind == "cookie" else _WITH_SCHEME)(text, link.end())
        return whole.span() if whole and link.lastgroup != "space" else None
    if bracketed := _BRACKETED(text, link.end()):
        if values.is_secret_in_brackets(bracketed[0], kind, "text"):
            return bracketed.span()
        is_setting = text.startswith("=[", link.start()) and name.isupper()
        if is_setting and values.is_secret_in_brackets(bracketed[0], kind, "field"):
            return bracketed.start() + 1, bracketed.end() - 1
    return None


def _bare_value(text: str, name: str, link: re.Match[str]) -> str:
    """A value that fills its line may hold any character. Among others, it ends at a separator."""
    bare, start = _BARE(text, link.end(), link.end() + _MOST_JUDGED), link.start() - len(name)
    if not bare:
        return ""
    value, before = bare[0], text[max(0, start - 2) : start]
    if before.endswith(("?", "&")):
        end = _END_IN_URL(value)
    elif before.rstrip().endswith((";", ",", "(", "{")) or _FURTHER_SETTING(value):
        end = _END_IN_LIST(value)
    elif "</" in value:
        return value.partition("</")[0]
    elif link.lastgroup == "space":
        return value.rstrip(".,;)")
    else:
        return value[:-1] if value.endswith((",", ";")) else value
    return value[: end.start()] if end else value


def _judge(
    text: str, name: str, link: re.Match[str], kind: Kind, span: tuple[int, int]
) -> list[Found]:
    value, start = text[span[0] : span[1]], link.start() - len(name)
    place: values.Place = "text"
    if link[0] == "=" and text.endswith(("?", "&"), 0, start) and span[0] == link.end():  # A URL.
        if text.endswith(".svg?", 0, start):  # A README's badge, which is meant to be public.
            return []
        place = "field" if kind == "credential" else "text"
        kind = "credential" if kind in ("key", "token") else kind
    is_flag = link.lastgroup == "space" and name[0] == "-"
    secrets = values.secrets_in(value, "flag" if is_flag else _plain_name(name), kind, place)
    # Without a separator such as = or :, most matches are prose or a list of names.
    is_loose = secrets and link.lastgroup in ("call", "space") and name[0] != "-"
    if is_loose and not _follows_a_command(text, name, link) and not _is_unlike_a_word(value):
        return []
    return [(span[0] + first, span[0] + last, own) for first, last, own in secrets]


def _plain_name(name: str) -> str:
    """Without the dashes of a flag, or the -D of a Java property."""
    return name[2:].rstrip("-.") if name.startswith("-D") else name.strip("-.")


def _is_minified(text: str) -> bool:
    """Scripts and style sheets without spaces, which JSON without spaces is not."""
    if "\n" in text[20:-20] or text.count(" ") >= len(text) // 16 or '":' in text:
        return False
    return any(map(text.__contains__, "{}(?")) and sum(map(text.count, "({;,?")) >= 8


def _follows_a_command(text: str, name: str, link: re.Match[str]) -> bool:
    start = link.start() - len(name)
    before = text[max(0, start - 200) : start]
    if name in ("requirepass", "masterauth"):
        return True
    if link.lastgroup == "call":
        is_setter = link[0] == "(" and re.search(r"(?:\A|\.)(?:set|with)_?[A-Za-z]+\Z", name)
        is_default = link[0][0] == " " and re.search(r"env\.[A-Z_]+\Z", name)
        is_lookup = re.search(r"(?:define|getenv|environ\.get)\( ?['\"]\Z", before[-16:])
        return bool(is_setter or is_default or is_lookup)
    if name == "PASSWORD" and text.startswith("'", link.end()):  # In SQL.
        return True
    words = before.rsplit(maxsplit=2)  # The pattern needs only the last two.
    is_set = _SETS_IT(before, len(words[0]) if len(words) == 3 else 0)
    return bool(is_set and re.match(r"\S+[ \t]*(?:\r?\n|\Z)", text[link.end() : link.end() + 300]))


def _is_unlike_a_word(value: str) -> bool:
    value = value[1:-1] if _BRACKETED(value) else value
    if re.search(r"[ (]", value):
        return False
    # Such as Summer2026!, but not sha256 or Curve25519Key.
    is_password = re.search(r"[a-z]", value) and re.search(r"[0-9]\W*\Z|[0-9].*[!@#$%^&*]", value)
    is_plain = re.fullmatch(r"[a-z_./-]+[0-9]{0,3}|.*[./].*", value)
    return looks_random(value, 14) or bool(is_password and len(value) >= 8 and not is_plain)
