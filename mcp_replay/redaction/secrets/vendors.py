"""Finds vendors' tokens by their shapes, which come from the Kingfisher scanner.

The scanner takes half a second to load, so it is loaded at the first word that may be a token.
"""

import functools
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from mcp_replay.redaction.secrets.randomness import long_words, looks_random, may_be_token
from mcp_replay.redaction.spans import Found, coverage
from mcp_replay.utils import logs

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

_CONTEXT = 100  # Some rules need the vendor's name, or the start of a URL, before the token.
_BATCH = 2**15  # Some rules take time that grows with the square of the text.
_TOKEN_REST = re.compile(rb"[\w.~+/=:-]{0,8192}(?<![.:])|").match
_WORD_REST = re.compile(rb"[\w-]*+").match
_DIGEST = re.compile(rb"sha(?:256|384|512)[=-]").search
# Its rules also find public ids, and whole URLs and files of which we remove only a part.
_NOT_A_TOKEN = re.compile(
    r"-id\b|-pub|publishable|generic|curl-|kubernetes|mongodb-connection|-(?:name|url|host)(?<!hook-url)\b"
).search
# For a token that is cut short, or that is newer than the scanner.
_PREFIXED = re.compile(
    rb"(?:sk|rk|[a-z_]{0,8}pat|key|secret)[-_](?:[a-z0-9]{2,8}[-_]){0,2}(?P<short>[\w-]{20,}+)"
    rb"|[a-z]{3,8}[-_](?:[0-9]{1,16}-){0,3}(?P<long>[A-Za-z0-9]{36,}+)"
).fullmatch


def find_tokens(
    raw: bytes, found: Sequence[Found], is_known: Callable[[bytes], bool]
) -> list[Found]:
    """`raw` has a byte for each character. Words that are `found` or known are not scanned."""
    words = long_words(raw)
    if not words:
        return []
    covered = coverage(len(raw), (span[:2] for span in found))
    words = [
        (start, end)
        for start, end in words
        if not covered[end - 1]
        and not _DIGEST(raw, max(0, start - 7), start + 7)
        and may_be_token(raw[start:end])
    ]
    tokens = list(_scan(raw, [each for each in words if not is_known(raw[slice(*each)])]))
    return tokens + [(*each, "token") for each in words if _has_token_form(raw[slice(*each)])]


def _has_token_form(word: bytes) -> bool:
    if not (found := _PREFIXED(word)):
        return False
    body = found[found.lastgroup or 0].decode()
    is_mixed = not body.islower() and not body.isupper()
    has_digit = bool(re.search(r"[0-9]", body))
    return looks_random(body, 20) and has_digit and (is_mixed or not found["long"])


def _scan(raw: bytes, words: list[tuple[int, int]]) -> Iterator[Found]:
    """Scan each word at the end of a line: many rules miss a token before punctuation."""
    batch, places, origins, done = bytearray(), [], [], 0
    for number, (start, end) in enumerate(words, 1):
        if end > done:
            first, done = max(done, start - _CONTEXT), _end_of(_TOKEN_REST, raw, end)
            for part in dict.fromkeys(((first, done), (first, end))):
                places.append(len(batch))
                origins.append(part[0])
                batch += raw[slice(*part)].replace(b"\0", b" ") + b"\n"
        if batch and (len(batch) > _BATCH or number == len(words)):
            for finding in filter(_is_token, _scanner().scan(bytes(batch))):
                first, last = finding.location["start_offset"], finding.location["end_offset"]
                line = bisect_right(places, first) - 1
                shift = origins[line] - places[line]
                name = re.sub(r"\A\w+\.(?:secrets/)?|\.[0-9]+\Z", "", finding.rule_id)
                yield first + shift, _end_of(_WORD_REST, raw, last + shift), name
            batch, places, origins = bytearray(), [], []


def _end_of(pattern: Callable[[bytes, int], re.Match[bytes] | None], raw: bytes, start: int) -> int:
    found = pattern(raw, start)
    return found.end() if found else start


def _is_token(finding: "Finding") -> bool:
    if _NOT_A_TOKEN(finding.rule_id) or not (finding.visible or "secret" in finding.rule_id):
        return False
    is_one_word = not re.search(r"[\s\"]", finding.secret)
    return finding.is_base64_encoded or is_one_word


@functools.cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    rules = Rules()
    if rules.cache_status == "bypassed":
        logs.warning(
            "the secret scanner cannot cache its rules, so each start compiles them for seconds. "
            "Set KF_RULE_CACHE_DIR to a private folder that can be written"
        )
    return Scanner(rules)
