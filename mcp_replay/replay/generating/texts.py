"""Makes up strings for the formats and patterns of a schema."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from datetime import date
from random import Random
from typing import TYPE_CHECKING, Any

from rstr.xeger import Xeger

from mcp_replay.errors import NotGeneratedError
from mcp_replay.protocol.patterns import fits
from mcp_replay.protocol.rawjson import as_list
from mcp_replay.protocol.schemas import Schema

if TYPE_CHECKING:
    from jsonschema import FormatChecker

_DATE = r"(?P<date>\d{4}-\d\d-\d\d)"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)"
_HOST = r"([a-z0-9](-?[a-z0-9]){0,30}\.){1,4}[a-z]{2,20}"
_PIECE = r"([\w.~!$&()*+,;=:@/-]|%[0-9a-f]{2})*"
_PATH = rf"{_PIECE}(\?{_PIECE})?(#{_PIECE})?"
_URL = rf"https?://{_HOST}(:\d{{2,5}})?(/{_PATH})?"
_URI = rf"{_URL}|[a-z][a-z0-9+.-]*:(//[\w.-]*(:\d+)?(/{_PATH})?|\w{_PATH})"
_BYTE = r"(25[0-5]|2[0-4]\d|1?[1-9]?\d)"
# For each format that clients check: an example, and the plain forms that every checker accepts.
_FORMATS = {
    "date": ("2026-01-{:02}", _DATE),
    "time": ("{:02}:30:00Z", _TIME),
    "date-time": ("2026-01-{:02}T09:30:00Z", f"{_DATE}T{_TIME}"),
    "iso-time": ("{:02}:30:00Z", _TIME),
    "iso-date-time": ("2026-01-{:02}T09:30:00Z", f"{_DATE}T{_TIME}"),
    "duration": ("PT{}H", r"P\d+[YMWD]|PT\d+[HMS]"),
    "email": ("person{}@example.com", rf"[\w+-]+(\.[\w+-]+)*@{_HOST}"),
    "idn-email": ("person{}@example.com", rf"[\w+-]+(\.[\w+-]+)*@{_HOST}"),
    "hostname": ("host{}.example.com", _HOST),
    "idn-hostname": ("host{}.example.com", _HOST),
    "ipv4": ("192.0.2.{}", rf"({_BYTE}\.){{3}}{_BYTE}"),
    "ipv6": (
        "2001:db8::{}",
        r"([0-9a-f]{1,4}:){1,5}:[0-9a-f]{1,4}|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}",
    ),
    "url": ("https://example.com/{}", _URL),
    "uri": ("https://example.com/{}", _URI),
    "iri": ("https://example.com/{}", _URI),
    "uri-reference": ("https://example.com/{}", rf"{_URI}|[\w./-]*"),
    "iri-reference": ("https://example.com/{}", rf"{_URI}|[\w./-]*"),
    "uri-template": ("https://example.com/{}", r"([\w.:/?=&-]|\{\w+\})*"),
    "uuid": ("00000000-0000-4000-8000-{:012}", r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "json-pointer": ("/items/{}", r"(/[^~]*)?"),
    "json-pointer-uri-fragment": ("#/items/{}", r"#(/[\w./-]*)?"),
    "relative-json-pointer": ("0/items/{}", r"(0|[1-9]\d*)(/[^~]*)?"),
    "regex": ("^item{}$", r"\^?[\w .-]*\$?"),
    "byte": ("aXRlbS{:02}", r"([a-z0-9+/]{4})*([a-z0-9+/]{2}==|[a-z0-9+/]{3}=)?"),
}
# For patterns that the generator cannot follow, as it knows no negative lookahead.
_STANDBYS = "12.5", "12", "abc", "Abcdef12!"
_REPEAT_LIMITS = [6] * 10 + [2] * 5 + [30] * 10
_CODE_POINTS = range(ord("0"), 0x5000), range(ord(" "), ord("0")), range(0x1F600, 0x1F650)


def format_checker() -> "FormatChecker":
    """It accepts less than a format allows, so that no client refuses what it has passed."""
    from jsonschema import FormatChecker

    checker = FormatChecker(())
    for name in (*_FORMATS, "int32", "int64"):
        checker.checks(name)(functools.partial(_has_format, name))
    return checker


def _has_format(name: object, content: Any) -> bool:
    if name in ("int32", "int64") and isinstance(content, int | float):
        return content % 1 == 0 and (name == "int64" or abs(content) < 2**31)
    if not isinstance(content, str) or name not in _FORMATS:
        return True
    found = re.fullmatch(_FORMATS[name][1], content, re.ASCII | re.IGNORECASE)
    if found and "date" in found.groupdict():
        try:
            date.fromisoformat(found["date"])
        except ValueError:
            return False
    return found is not None


def text_for(schema: Schema, patterns: Sequence[str], random: Random) -> str:
    least, most = int(schema.get("minLength", 0)), schema.get("maxLength", float("inf"))
    for text in _candidates(schema, patterns, least, random):
        is_fitting = least <= len(text) <= most and _has_format(schema.get("format"), text)
        if is_fitting and all(fits(each, text) for each in patterns):
            return text
    raise NotGeneratedError("no text has the length, the format and the pattern that it asks for")


def _candidates(
    schema: Schema, patterns: Sequence[str], least: int, random: Random
) -> Iterator[str]:
    is_base64 = schema.get("contentEncoding") == "base64"
    name = schema.get("format", "byte" if is_base64 else None)
    if name in _FORMATS:
        plain = _FORMATS[name][0].format(random.randint(1, 23))
    else:
        plain = f"example-{random.randint(1, 999)}"
    yield plain.ljust(least, "x")
    if not patterns:
        yield plain[-int(schema.get("maxLength", 0)) :]
    yield from (each for each in as_list(schema.get("examples")) if isinstance(each, str))
    for limit, pattern in itertools.product(_REPEAT_LIMITS, patterns):
        with contextlib.suppress(re.error, LookupError, ValueError, OverflowError):
            text = Xeger(random, star_plus_limit=limit).xeger(_for_python(pattern))
            if text and text.isprintable():
                yield from (text, text + plain, text.ljust(least, text[-1]))
    yield from _STANDBYS
    yield ""


def _for_python(pattern: str) -> str:
    """JavaScript's own syntax, replaced by something that Python reads and that mostly fits."""
    pattern = re.sub(r"\\[pP]\{[\w=]+\}|\\u\{\w+\}", lambda found: _member_of(found[0]), pattern)
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    pattern = re.sub(r"\\k<(\w+)>", r"(?P=\1)", pattern)
    return re.sub(r"(\\[wds])-", r"\1\\-", pattern).replace("[^]", ".")


@functools.cache
def _member_of(escape: str) -> str:
    characters = (chr(each) for part in _CODE_POINTS for each in part)
    return re.escape(next((each for each in characters if fits(escape, each)), "a"))
