"""How strongly a name suggests that its value is a secret."""

import functools
import re
from typing import Literal

from mcp_replay.redaction.secrets.cards import CODE_NAME

# Which values are secret. password: any. credential: any but a plain word. token: random ones.
# key: long random ones. cookie: the session cookies among its pairs. pin: a few digits.
# card and cvv: a payment card's number and its security code.
Kind = Literal["password", "credential", "token", "key", "cookie", "pin", "card", "cvv"]

# Each name that has a kind holds one of these, except a card's, for which `cards` has the clues.
CLUES = (
    *("pass", "pwd", "psk", "secret", "mnemonic", "phrase", "token", "key", "cred", "auth"),
    *("cookie", "sess", "sid", "sig", "salt", "pin", "otp", "jwt", "bearer", "_pat", "pw"),
)

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TRAILING = re.compile(
    r"(?: (?:value|string|data|plain|text|confirm|confirmation|again|new|old))+\Z"
)
_BY_ENDING: tuple[tuple[str, Kind | None], ...] = (
    # Not secrets: token counts, pagination tokens, and keys that are only identifiers.
    (
        r"tokens|(?:progress|page|paging|pagination|next|continuation|cursor|sync|resum\w+"
        r"|cancel\w*|idempotency|delta|skip|change|client request) ?token"
        r"|(?:primary|foreign|partition|sort|cache|public|pub|publishable|idempotency|project"
        r"|issue|object|row|host|routing|site|\bs|socket) ?key"
        r"|(?:tests?|lint|checks?|mountain|boarding) pass|existing secret|pull secrets?",
        None,
    ),
    (
        r"passw(?:or)?ds?|pass ?phrase|pass ?code|secrets?|secret ?key(?: base)?|mnemonic|\bpsk"
        r"|(?:seed|recovery) ?phrase|\bpwd?|(?:require|store|key|root|db|sudo|ssh)pass|masterauth"
        r"|(?<!\bfirst)(?<!\bsecond)(?<!\brender)(?<!\blast)(?<!\bthis)(?<!\bper) pass",
        "password",
    ),
    (
        r"(?:api|private|access|signing|encryption|subscription|account|master|license|shared"
        r"|admin|auth|app) ?keys?|(?:api|access|refresh|auth|bearer|session|bot|security) ?token"
        r"|credentials?|authorization",
        "credential",
    ),
    (r"cookies?|cookie header", "cookie"),
    (r"token|\b(?:pass|auth|creds|jwt|bearer|salt)| (?:key|pat)|\w*sess ?id|\bsid", "token"),
    (r"\b(?:keys?|sig|signature)", "key"),
    (r"\b(?:pin|t?otp)(?: code)?", "pin"),
    (r"(?:card|\bcc) ?(?:number|num|no)|(?:credit|debit|\b)cards?|\bpan", "card"),
    (rf"(?:\b|card)(?:{CODE_NAME})(?: code| number)?", "cvv"),
)
_ENDINGS = [(re.compile(rf"(?:{ending})\Z").search, kind) for ending, kind in _BY_ENDING]
# As in DB_PASSWORD_PROD, but not in password_file.
_WITHIN = re.compile(r"\b(?:passw(?:or)?d|secret|(?:api|access|private) ?key|token)\b")
_DESCRIPTIVE = re.compile(
    r"(?:\b(?:ids?|arn|ref|type|kind|ttl|at|dir|env|var|mode|user|login|email|host|port|key id"
    r"|used|changed|updated|created|expires|expiry"
    r"|sha|hint|title|label|format|scope|scopes|region|prefix|address|endpoint|url|uri|source)"
    r"|name|path|file|hash|digest|version|description|provider|fingerprint|checksum|pattern)\Z"
)


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    if name == "PWD":  # The shell's folder.
        return None
    words = _TRAILING.sub("", _words_of(name))
    for ending, kind in _ENDINGS:
        if ending(words):
            return kind
    return "token" if _WITHIN.search(words) and not _DESCRIPTIVE.search(words) else None


def is_descriptive(name: str) -> bool:
    """Whether a field inside a secret object is only metadata, such as its id or type."""
    return bool(_DESCRIPTIVE.search(_words_of(name)))


def _words_of(name: str) -> str:
    return " ".join(_WORDS.findall(name[-80:])).lower()
