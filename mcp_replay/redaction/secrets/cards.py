"""Finds the numbers and the security codes of payment cards."""

import re
from collections.abc import Iterator

from mcp_replay.redaction.spans import Found

CLUES = {"cvv", "cvc", "cvn", "csc", "verification"} | {
    first + link + "code" for first in ("security", "card") for link in ("", " ", "_", "-")
}
CODE_NAME = (
    r"cv[vcn]|csc|(?:security|card)[ _-]?code|card[ _-]?verification(?:[ _-]?(?:code|value))?"
)

_SHAPES = bytes.maketrans(b"123456789-", b"000000000 ")
_DOUBLED = str.maketrans("0123456789", "0246813579")  # The sum of the digits of its double.
_NUMBER = re.compile(
    r"(?<![A-Za-z0-9_])(?<![0-9][.-])[2-6][0-9]{3}"
    r"(?:[0-9]{9,15}|([ -])(?:[0-9]{6}\1[0-9]{4,5}|[0-9]{4}\1[0-9]{4}\1[0-9]{4}))"
    r"(?![A-Za-z0-9_]|[.-][0-9])"
)
# The prefixes and lengths of Visa, Mastercard, American Express, Diners, JCB, Discover, UnionPay.
_IS_ISSUED = re.compile(
    r"(?=4|5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720|352[89]|35[3-8]|6011|62|64[4-9]|65)[0-9]{16}"
    r"|(?=3[47])[0-9]{15}|(?=30[0-5]|3[68])[0-9]{14}"
).fullmatch
_LINK = r"[\"'`*\\]{0,3}(?: is)? ?[:=#>|]? {0,4}[\"'`\\]{0,3}"
_FOLLOWS_CARD_NAME = re.compile(
    rf"(?i)(?:card|\bcc|\bpan|visa|amex|maestro)(?:[ _-]?(?:number|num|no\.?))?{_LINK}\Z"
).search
_ID_NAME = (
    r"(?:(?i:(?<![a-z])(?:ids?|uid|order|invoice|tracking|ref|reference|serial|seed|nonce|hash"
    r"|checksum|cursor|offset|size|count|timestamp|time|ts|imei|sku|ticket|transaction))"
    r"|Ids?|IDs?|Time|Timestamp)(?i:[ _-]?(?:number|num|no\.?))?"
)
_FOLLOWS_ID_NAME = re.compile(rf"(?:{_ID_NAME}{_LINK}|[/#@-])\Z").search
_ENDS_IN_ID_NAME = re.compile(rf"{_ID_NAME}\Z").search
_CODE = re.compile(
    rf"(?i)(?:(?<![a-z])|(?<=card))(?!csc)({CODE_NAME})2?(?:[ _-]?(?:code|number))?\)?{_LINK}"
    r"(?<![0-9])([0-9]{3,4})(?![\w-]|\.[0-9])"
)


def may_hold_number(raw: bytes) -> bool:
    """A quick test, which timestamps of today do not pass."""
    shape = raw.translate(_SHAPES)
    if shape.find(b"0000") < 0:
        return False
    is_long = b"0000000000000" in shape or b"0000 0000 0000" in shape or b"0000 000000 0" in shape
    return is_long and bool(re.search(rb"(?<![0-9])[2-6][0-9]{3}[0-9 -]{9}", raw))


def find_numbers(text: str) -> Iterator[Found]:
    for found in _NUMBER.finditer(text):
        digits, before = re.sub("[ -]", "", found[0]), max(0, found.start() - 40)
        if not is_number(digits):
            continue
        is_named = _FOLLOWS_CARD_NAME(text, before, found.start())
        if is_named or (_IS_ISSUED(digits) and not _FOLLOWS_ID_NAME(text, before, found.start())):
            yield *found.span(), "card"


def find_codes(text: str) -> Iterator[Found]:
    for found in _CODE.finditer(text):
        yield *found.span(2), "cvv"


def is_number(value: str) -> bool:
    """Whether it has a card's length, and passes Luhn's check."""
    digits = re.sub("[ -]", "", value)
    if not re.fullmatch(r"[2-9][0-9]{11,18}", digits):
        return False
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0


def is_id(name: str, value: object) -> bool:
    """Whether a field holds ids, which may pass for a card's number by chance."""
    if isinstance(value, list):
        return bool(value) and all(is_id(name, each) for each in value)
    return isinstance(value, str) and value.isdecimal() and bool(_ENDS_IN_ID_NAME(name[-40:]))
