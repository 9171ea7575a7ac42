"""What counts as a secret: by the name that it stands under, or by its shape."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

Found = tuple[int, int, str]  # Start, end, and the name for its placeholder.

_SECRET_NAME = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|authorization|cookie"
    r"|(?:api|private|secret|access|signing|encryption|subscription)key)s?\Z"
)
# In capitals, as environment variables are, shorter words are plain enough.
_SECRET_VARIABLE = re.compile(
    r"(?<!PRIMARY)(?<!FOREIGN)(?<!PARTITION)(?<!SORT)(?<!CACHE)(?<!PUBLIC)_(?:KEY|PASS|PWD)\Z"
)
# Tokens that are counted, or that mark a place in a list or a stream.
_HARMLESS_NAME = re.compile(
    r"(?:tokens|(?:progress|page|paging|pagination|next|continuation|cursor|sync|resume"
    r"|resumption|cancellation)token)\Z"
)
_NAME_CLUES = ("pass", "secret", "token", "credential", "authorization", "cookie", "key")
_SECRET_ONLY_IN_URLS = frozenset(("key", "sig", "signature", "x-amz-signature", "auth", "pwd"))


class _Shape(NamedTuple):
    name: str
    clues: tuple[str, ...]  # Lower case. Looking for these is far quicker than the pattern.
    pattern: str  # The secret is its first group, if it has one.


# Every pattern runs in linear time, since servers choose the text.
_SHAPES = (
    _Shape(
        "private-key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
        r"(?:[^-\"]++|-(?!----))*+(?:-----END [A-Z ]++-----)?",
    ),
    _Shape("jwt", ("eyj",), r"(?<![\w-])eyJ[\w-]{6,}+\.[\w-]{6,}+\.[\w-]*+"),
    _Shape(
        "github-token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"\b(?:gh[pousr]|github_pat)_\w{20,}+",
    ),
    _Shape("gitlab-token", ("glpat-",), r"\bglpat-[\w-]{20,}+"),
    _Shape("api-key", ("sk-",), r"(?<![\w-])sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}+"),
    _Shape("stripe-key", ("k_live_", "k_test_"), r"\b[sr]k_(?:live|test)_\w{16,}+"),
    _Shape("slack-token", ("xox",), r"\bxox[abeprs]-[\w-]{10,}+"),
    _Shape("aws-key", ("akia", "asia"), r"\bA[KS]IA[0-9A-Z]{16}\b"),
    _Shape("google-key", ("aiza", "ya29."), r"\b(?:AIza[\w-]{35}|ya29\.[\w-]{20,}+)"),
    _Shape("access-token", ("npm_", "hf_"), r"\b(?:npm|hf)_[A-Za-z0-9]{30,}+"),
    _Shape(
        "authorization",
        ("bearer ", "basic "),
        r"\b(?:[Bb]earer|Basic) (?=[\w.~+/-]{0,200}[0-9=]|[\w.~+/-]{20})"
        r"([\w.~+/-]{8,}+=*+)(?![\w=]|(?<==)\\?\")",
    ),
    _Shape(
        "flag",
        ("token", "pass", "secret", "key"),
        r"--[\w-]{0,32}(?:token|password|secret|api-key) "
        r"(?=[\w.~+/=-]{0,200}[0-9])([\w.~+/=-]{6,}+)",
    ),
    _Shape("password", ("@",), r"://[^\s:/@\"]*+:([^\s/\"?#]{1,256})@"),
)

_PAIR = (
    r"(?<![\w.-])(?P<name>[\w.-]{2,64}+)\\?[\"']?[ \t]{0,8}(?P<sign>[:=])[ \t]{0,8}+"
    r"(?=\"(?P<double>(?:[^\"\\\n]|\\.){1,4096}+)\"|'(?P<single>[^'\n]{1,4096}+)'"
    r"|\\\"(?P<escaped>[^\"\\\n]{1,4096}+)\\\"|(?P<bare>)[^\s\"'\\&,;<>(){}\[\]])"
)
_BARE_VALUE = r"[^\s\"'\\&,;<>(){}\[\]]++"
_PAIR_CLUES = (*_NAME_CLUES, "sig=", "signature=", "auth=", "pwd")

_CLUES = (*_PAIR_CLUES, *(clue for shape in _SHAPES for clue in shape.clues))
_AT = b"@"
_SLICE, _LONGEST_CLUE = 2**18, max(map(len, _CLUES))

_compiled = functools.cache(functools.partial(re.compile, flags=re.ASCII))


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    if _SECRET_VARIABLE.search(name[-64:]):
        return True
    letters = "".join(filter(str.isalpha, name[-64:].lower()))
    return bool(_SECRET_NAME.search(letters)) and not _HARMLESS_NAME.search(letters)


def is_distinctive(secret: str) -> bool:
    """Whether the same characters elsewhere are surely this secret, and not a word."""
    return len(secret) >= 12 or (len(secret) >= 6 and not secret.isalpha())


def has_clue(lowered: bytes) -> bool:
    """Most text has none, and needs no closer look. Slices bound the list of matches."""
    if lowered.find(_AT) >= 0:
        return True
    find = _clue_finder()
    if len(lowered) <= _SLICE:
        return bool(find(lowered))
    starts = range(0, len(lowered), _SLICE)
    return any(find(lowered[start : start + _SLICE + _LONGEST_CLUE]) for start in starts)


@functools.cache
def _clue_finder() -> Callable[[bytes], object]:
    from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

    # Only a leftmost search uses SIMD, and a clue of one byte would halve its speed.
    clues = {clue.encode() for clue in _CLUES} - {_AT}
    finder = BytesAhoCorasick(sorted(clues), MatchKind.LeftmostFirst, Implementation.DFA)
    return finder.find_matches_as_indexes


def find_secrets(text: str) -> Iterator[Found]:
    lowered = text.lower()
    if any(clue in lowered for clue in _PAIR_CLUES):
        yield from _find_named(text)
    for shape in _SHAPES:
        if any(clue in lowered for clue in shape.clues):
            for found in _compiled(shape.pattern).finditer(text):
                yield *found.span(found.lastindex or 0), shape.name


def _find_named(text: str) -> Iterator[Found]:
    """Values under a secret name in JSON, settings, query strings and the like."""
    end = 0
    for pair in _compiled(_PAIR).finditer(text):
        name = pair["name"].lstrip("-")
        in_url = text[pair.start() - 1 : pair.start()] in ("?", "&")
        named = is_secret_name(name) or (in_url and name.lower() in _SECRET_ONLY_IN_URLS)
        if not named or pair.start() < end or pair.lastgroup is None:
            continue
        if pair.lastgroup != "bare":
            start, end = pair.span(pair.lastgroup)
            yield start, end, name
        elif bare := _compiled(_BARE_VALUE).match(text, pair.end()):
            end = bare.end()
            # In source code and prose, what follows such a name is mostly not a secret.
            is_setting = pair["sign"] == "=" and pair[0].endswith("=")
            is_setting &= in_url or name.isupper() or pair[0].startswith("--")
            if is_setting or (len(bare[0]) >= 6 and any(map(str.isdigit, bare[0]))):
                yield *bare.span(), name
