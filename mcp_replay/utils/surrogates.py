"""Handles lone surrogates, which JavaScript sends when it cuts a string inside an emoji.

Neither UTF-8 nor msgspec can hold one. In decoded values, a private-use character stands for it.
"""

import re

_FIRST, _FIRST_STAND_IN = 0xD800, 0x10F000
STAND_INS = "\U0010f000-\U0010f7ff"

_ESCAPE = rb"(?is)\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?-i:u)(d[89a-f][0-9a-f]{2})|.)"
_STAND_IN_START = 0xF4
_STAND_IN = rb"\xf4\x8f[\x80-\x9f][\x80-\xbf]"


def with_stand_ins(json_text: bytes) -> bytes:
    def replace(escape: re.Match[bytes]) -> bytes:
        if escape[1] is None:
            return escape[0]
        return chr(int(escape[1], 16) - _FIRST + _FIRST_STAND_IN).encode()

    has_any = b"\\ud" in json_text or b"\\uD" in json_text
    return re.sub(_ESCAPE, replace, json_text) if has_any else json_text


def with_escapes(json_text: bytes) -> bytes:
    if _STAND_IN_START not in json_text:
        return json_text
    return re.sub(_STAND_IN, lambda found: b"\\u%04x" % ord(real(found[0].decode())), json_text)


def real(character: str) -> str:
    offset = ord(character) - _FIRST_STAND_IN
    return chr(_FIRST + offset) if 0 <= offset < 0x800 else character


def as_utf8(text: str) -> bytes:
    """Encode with U+FFFD for each lone surrogate, as JavaScript would."""
    return re.sub(f"[{STAND_INS}]", "\ufffd", text).encode()
