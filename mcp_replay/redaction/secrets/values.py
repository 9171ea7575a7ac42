"""Decides whether a value is a secret, given that its name suggests one."""

import functools
import re
from typing import Literal

from mcp_replay.redaction.secrets import cards
from mcp_replay.redaction.secrets.names import Kind, kind_of
from mcp_replay.redaction.secrets.randomness import looks_random
from mcp_replay.redaction.spans import Found

# field: of a message or the environment. text: in a file or a log, where most such names belong
# to source code and documentation.
Place = Literal["field", "text"]

_NOT_A_VALUE = re.compile(
    r"""(?x)
      \$\{.* | \$\(.* | \$[A-Z_][A-Z_0-9]* | \$[a-z_]+ | \$env:.* | \{\{.*
    | \{[a-z_][\w.\[\]()'"!:]*\}? | @[A-Z0-9_]+@?
    | %\(?\w*\)?[sd%] | <[\w .:|/-]*> | \#\{.* | <%.* | \[?[A-Za-z _]*\]+     # a template
    | [*xX.•_\#?-]+ | (?i:null|none|nil|true|false|undefined|yes|no|n/a|redacted|hidden)
    | (?:[~^]|[<>]=?|==)\ ?v?[0-9].{0,40} | v?[0-9]+\.[0-9x*]+\.[0-9x*]+(?:[-+ ].*)?  # a version
    | (?:workspace|npm|file|link|github|catalog|arn|op|vault|env):.* | latest | 0x[0-9a-fA-F]{1,8}
    | (?:~|\.\.?|[A-Z]:)?[/\\](?:[a-z_.][\w.-]*|[A-Z][a-z ]+)(?:[/\\].*)?            # a path
    | ![01][,}].* | \#(?:[0-9a-f]{2}){3,4} | (?:before|after)[{,].*     # in minified code, or CSS
    | [0-9]{4}-[01][0-9]-[0-3][0-9](?:[T\ ][0-9:.]+\ ?(?:Z|UTC|[+-][0-9:]+)?)?       # a time
    | (?:node|npm|npx|yarn|pnpm|tsx|ts-node|bun|deno|python3?|bash|sh|make)\ .*      # a script
    | [a-z+]+://.* | \ *
    """
).fullmatch
_EXAMPLE = re.compile(
    r"(?i)example|your(?:[-_ ]|pass|secret|token|key|api)|change.?(?:me|this)|placeholder|dummy"
    r"|x{4}|\*{3}|\.\.\.|redacted|[-_ ]here\Z"
    r"|\$\{|\{\{|\A<[a-z]+\Z|\A[a-z]{2,8}_\Z|\A(?:string|\W+)\??\Z"
    r"|\A(?:my|test|fake|mock|some)[-_](?:[a-z]+[-_])*(?:secret|password|token|key)\Z"
).search
_ABOUT_SECRETS = re.compile(r"(?i)pass|pwd|secret|token|key|credential|auth|cookie").search
_NAMES_A_GAP = re.compile(
    r"(?i)\A[a-z _-]*(?:pass|pwd|secret|token|key|credential)[a-z _-]*[0-9]?\Z|\A[a-z]-|your"
    r"|\A(?:filtered|masked|removed|omitted|scrubbed|censored|sensitive|protected|encrypted|unset"
    r"|not set|empty|blank|unchanged|required|optional|value|string|str|text|object object)\b"
).search
_PROSE = re.compile(r"\A[^a-z]\S* .|\b(?:the|to|is|of|for|not|or|an|be|with|in) |[.:?] *\Z").search
_VALIDATION_MESSAGE = re.compile(  # A form's error text, shown under the field's name.
    r"(?i)(?:(?:this )?(?:field|value) )?(?:must|should|cannot|can't|is|may not|too) [\w ,'.-]+"
).fullmatch
_STOCK_WORDS = re.compile(
    r"(?i)(?:foo|bar|baz|test|user|pw|abc|xyz|str|string|text|value|name|include|omit|same-origin"
    r"|required|optional|default|empty|basic|bearer|unknown|hello|world|blah|bool|sample"
    r"|passwd|password|pass|secret|1234?5?6?|recorded|expected)"
).fullmatch
_TYPE_BEGINNING = re.compile(r"\w+\[|V[0-9]").match
_COOKIE = re.compile(r"(?:\A|[;,] *)([^=;,\s]{1,100})=\"?([^;,\s\"]++)")
_COOKIE_ATTRIBUTES = frozenset(("expires", "max-age", "domain", "path", "samesite", "priority"))
SCHEME = r"(?i:bearer|basic|token|bot|api-?key|key|ssws|splunk|negotiate|ntlm) "
_SCHEME = re.compile(SCHEME + r"(?=\S+\Z)")


def secrets_in(value: str, name: str, kind: Kind, place: Place) -> list[Found]:
    """The parts of the value to redact."""
    if kind == "cookie" and "=" in value.rstrip("="):
        return [
            (*pair.span(2), pair[1])
            for pair in _COOKIE.finditer(value)
            if pair[1].lower() not in _COOKIE_ATTRIBUTES and is_secret_cookie(pair[1], pair[2])
        ]
    scheme = kind != "password" and _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    if not is_secret(value[start:], kind, place) or (place == "text" and _is_label(value, name)):
        return []
    if name.lower().endswith("secrets") and re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):
        return []  # A list of their names.
    return [(start, len(value), name.lower() if scheme else name)]


def is_secret_cookie(name: str, value: str) -> bool:
    is_session = kind_of(name) or re.search(r"(?i)sess|auth|sid|login|remember", name)
    if is_session and len(value) >= 6:
        return is_secret(value, "credential", "field")
    return looks_random(value, 16) and not name.startswith(("_ga", "_gid", "_fbp"))


def is_secret(value: str, kind: Kind, place: Place) -> bool:
    return _is_secret(value[:512], kind, place)


@functools.lru_cache(maxsize=256)  # A log repeats its values.
def _is_secret(value: str, kind: Kind, place: Place) -> bool:
    if kind == "card":
        return cards.is_number(value)
    if kind == "cvv":
        return value.isdecimal() and len(value) in (3, 4)
    if kind in ("password", "credential") and is_secret_in_brackets(value, kind, place):
        return True
    is_short = place == "text" and len(value) < 4 and " " not in value
    if is_short or not _suits_kind(value, kind, place) or _VALIDATION_MESSAGE(value):
        return False
    if _NOT_A_VALUE(value):
        return _is_opaque(value) and looks_random(value, 12)
    is_example = place == "text" and _EXAMPLE(value)
    return not is_example or (" " not in value and looks_random(value, 12))


def _suits_kind(value: str, kind: Kind, place: Place) -> bool:
    match kind:
        case "password" | "credential" if place == "field":
            return not (" " in value and _ABOUT_SECRETS(value) and _PROSE(value))
        case "password":
            if " " in value:
                return not (_PROSE(value) or _ABOUT_SECRETS(value) or "(" in value)
            is_type = _TYPE_BEGINNING(value) and _is_identifier(value)
            return not (_STOCK_WORDS(value) or is_type)
        case "pin":
            return _is_code(value)
        case "key":
            is_mixed = not value.islower() and not value.isupper() and _is_opaque(value)
            return is_mixed and any(map(str.isdigit, value)) and looks_random(value, 24)
    return _is_token(value, is_credential=kind == "credential", place=place)


def is_secret_in_brackets(value: str, kind: Kind, place: Place) -> bool:
    """Brackets mostly make a template, such as <your password> or [hidden]."""
    inner = value[1:-1]
    if value[:1] + value[-1:] not in ("[]", "<>", "{}", "()") or _NAMES_A_GAP(inner):
        return False
    has_digit = bool(re.search(r"[0-9]", inner))
    if place == "text" and not (has_digit and re.fullmatch(r"[^\s\"',:.(\[{]{6,}", inner)):
        return False
    return (has_digit or value[0] != "{") and _is_secret(inner, kind, place)


def _is_token(value: str, *, is_credential: bool, place: Place) -> bool:
    if " " in value or re.fullmatch(r"0x[0-9a-fA-F]{40}", value):  # A coin's public address.
        return False
    is_mixed = len(value) >= 8 and any(map(str.isdigit, value)) and any(map(str.islower, value))
    if place == "field":
        is_phrase = re.fullmatch(r"[\w-]{16,}", value) and not value.isalpha()
        return bool(is_mixed or is_phrase or _is_code(value) or looks_random(value, 12))
    if re.search(r"[(\[{,]", value) or _is_identifier(value):
        return False
    if is_credential and re.fullmatch(r"[a-z]{16,}|(?=.{12})[a-z]+(?:-[a-z]+){2,}", value):
        return True
    return looks_random(value, 12) or (is_mixed and (is_credential or not value[0].isdigit()))


def is_distinctive(secret: str) -> bool:
    """Whether the same characters elsewhere are surely this secret, and not a word."""
    return len(secret) >= 12 or (len(secret) >= 6 and not secret.isalpha())


def _is_label(value: str, name: str) -> bool:
    """As in CLIENT_SECRET = "client_secret", or where it names a variable or a header."""
    if len(value) > 80 or not _ABOUT_SECRETS(value) or re.search(r"[^A-Za-z_.:/-]", value):
        return False
    ours, theirs = (re.sub(r"[^a-z]", "", each.lower()) for each in (value, name))
    return ours in theirs or value.isupper() or "." in value or "/" in value


def _is_identifier(value: str) -> bool:
    """Several words and at most a version's digit, as in models.v1_token_request."""
    if "-" in value or value[-1:].isdigit():
        return False
    words = re.findall(r"[A-Z]?[a-z]{3,}", value)
    is_spelled = re.fullmatch(r"[a-z]*(?:[._:][a-z]+)+", value) or not looks_random(value, 12)
    return len(words) >= 2 and sum(map(str.isdigit, value)) <= 1 and bool(is_spelled)


def _is_code(value: str) -> bool:
    """A one-time code."""
    return value.isdecimal() and 4 <= len(value) <= 8


def _is_opaque(value: str) -> bool:
    return bool(re.fullmatch(r"[\w+/=-]+", value))
