"""Reads and edits JSON text in place, so that all other bytes are preserved.

The scanner accepts what strict parsers refuse (NaN, any depth): such messages
are sent by real servers, and still have to reach the right request.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import msgspec

from mcp_replay.utils.surrogates import with_escapes, with_stand_ins

Span = tuple[int, int]

DEEPEST = 200  # What is nested deeper is not printed or taken apart.
UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)

# The closing quote is optional so that a cut string costs one pass, not one for each quote.
_TOKEN = rb'(?s)"(?:[^"\\]++|\\.)*+"?|[\[{]++|[\]}]++|[,:]'
_BLANK = b" \t\r\n"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def _number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


_PLAIN: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
_VALUE = msgspec.json.Decoder(float_hook=_number)
EXACT = msgspec.json.Decoder(float_hook=lambda text: msgspec.Raw(text.encode()))  # 1.0 stays so.
_SORTED = msgspec.json.Encoder(order="sorted")


def decode(raw: bytes | msgspec.Raw, decoder: msgspec.json.Decoder[Any] = _PLAIN) -> Any:
    try:
        return decoder.decode(raw)
    except msgspec.DecodeError:
        readable = with_stand_ins(bytes(raw))
        if readable == bytes(raw):
            raise
    return decoder.decode(readable)


def encode(content: object) -> bytes:
    return with_escapes(msgspec.json.encode(content))


def as_text(content: object) -> str:
    """A string as it is, and any other value as JSON."""
    return content if isinstance(content, str) else encode(content).decode()


def indented(raw: bytes, indent: int) -> bytes:
    return with_escapes(msgspec.json.format(with_stand_ins(raw), indent=indent))


def value(raw: bytes | msgspec.Raw) -> Any:
    """The JSON value, with 1.0 read as 1. An unreadable part is returned as its text."""
    try:
        return decode(raw, _VALUE)
    except UNREADABLE:
        raw = bytes(raw)
    parts = {name: _whole(raw[start:end]) for name, (start, end) in members(raw)}
    return parts or _whole(raw)


def _whole(raw: bytes) -> Any:
    try:
        return decode(raw, _VALUE)
    except UNREADABLE:
        return raw.decode(errors="backslashreplace")


# Bytes that are equal when the JSON values are.
canonical = _SORTED.encode


def as_object(data: object) -> dict[str, Any]:
    return data if isinstance(data, dict) else {}


def as_list(data: object) -> list[Any]:
    return data if isinstance(data, list) else []


def members(raw: bytes) -> Iterator[tuple[str, Span]]:
    """The name and place of each value in the outermost object."""
    if not raw.lstrip(_BLANK + b"\xef\xbb\xbf").startswith(b"{"):
        return
    level, name, start = 0, b"", -1
    for token in re.finditer(_TOKEN, raw):
        first, end = raw[token.start()], -1
        if first in b"[{":
            level += token.end() - token.start()
        elif first in b"]}":
            level -= token.end() - token.start()
            if level <= 0:
                end = token.end() - 1 + level
        elif level == 1 and first == ord(":"):
            start = token.end()
        elif level == 1 and first == ord(","):
            end = token.start()
        elif level == 1 and start < 0:
            name = token[0]
        if end >= 0 and start >= 0:
            yield str(_whole(name)), _trimmed(raw, start, end)
            start = -1
        if level <= 0:
            return


def _trimmed(raw: bytes, start: int, end: int) -> Span:
    while start < end and raw[start] in _BLANK:
        start += 1
    while start < end and raw[end - 1] in _BLANK:
        end -= 1
    return start, end


def replace(raw: bytes, path: Sequence[str], new: bytes) -> bytes:
    """`raw` with the value at `path` replaced, also under a repeated name. Nothing is added."""
    if not path:
        return new
    pieces: list[bytes] = []
    position = 0
    for name, (start, end) in members(raw):
        if name == path[0]:
            pieces += raw[position:start], replace(raw[start:end], path[1:], new)
            position = end
    return b"".join((*pieces, raw[position:]))


def count_strings(raw: bytes) -> int:
    return _without_escaped_quotes(raw).count(b'"') // 2


def is_deeper_than(raw: bytes, limit: int) -> bool:
    if len(raw) <= limit or raw.count(b"[") + raw.count(b"{") <= limit:
        return False
    skeleton = _without_escaped_quotes(raw).translate(None, _NOT_STRUCTURE)
    brackets = b"".join(skeleton.split(b'"')[::2])
    return max(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets)), default=0) > limit


def _without_escaped_quotes(raw: bytes) -> bytes:
    return raw.replace(b"\\\\", b"").replace(b'\\"', b"")
