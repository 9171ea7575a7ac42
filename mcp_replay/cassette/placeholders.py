"""Placeholders such as <redacted:token>, which replace secrets in a cassette."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mcp_replay.cassette.secrets.values import Found, is_distinctive
from mcp_replay.utils.recent import Recent

MARK = "<redacted:"
ANY_PLACEHOLDER = f"{MARK}any>"
PLACEHOLDER = re.compile(r"<redacted:[\w.-]+>")

# Only the latest secrets from traffic are remembered, to bound a long recording's memory.
_MOST_NUMBERED = 10_000
_MOST_WATCHED = 128

_ALWAYS_SET = ("PWD", "PATH", "HOME", "USER")
_FRAGMENT = 10  # So many characters of a secret are too many to show.


class Placeholders:
    """Gives each secret a stable placeholder, and finds known secrets when they recur."""

    def __init__(self) -> None:
        self._numbered = Recent[str, str](_MOST_NUMBERED)
        self._counts: Counter[str] = Counter()
        self._pinned: dict[str, str] = {}
        self.pinned_by_name: dict[str, str] = {}
        self._watched = Recent[str, str](_MOST_WATCHED)
        self.clues: list[bytes] = []
        self.peers: Sequence[Placeholders] = ()

    def of(self, secret: str, name: str) -> str:
        if PLACEHOLDER.fullmatch(secret):
            return secret
        if secret not in self._numbered:
            name = re.sub(r"[^\w.-]", "_", self._pinned.get(secret, name)[-64:], flags=re.ASCII)
            # The first number of a variable's name is for the variable's own value.
            is_taken = secret not in self._pinned and name.upper() in self.pinned_by_name
            self._counts[name] = max(self._counts[name], is_taken) + 1
            number = f"-{self._counts[name]}" if self._counts[name] > 1 else ""
            self._numbered.add(secret, f"{MARK}{name}{number}>")
        return self._numbered[secret]

    def reserve(self, placeholders: Iterable[str]) -> None:
        """Mark these as taken, so that new secrets get higher numbers."""
        for each in placeholders:
            name, number = name_of(each), 1
            if numbered := re.fullmatch(r"(.+)-([0-9]{1,9})", name):
                name, number = numbered[1], int(numbered[2])
            self._counts[name] = max(self._counts[name], number)

    def known(self, secret: str) -> str | None:
        return self._numbered.get(secret)

    def pin(self, secret: str, name: str) -> None:
        """Look for this secret in all text from now on."""
        self._pinned.setdefault(secret, name)
        self.pinned_by_name[name] = secret
        self._update_clues()

    def watch(self, secret: str, name: str) -> None:
        """Look for this secret for a while, in case it is echoed."""
        if secret not in self._watched and is_distinctive(secret) and MARK not in secret:
            self._watched.add(secret, name)
            self._update_clues()
            for peer in self.peers:
                peer.watch(secret, name)

    @property
    def has_met_secret(self) -> bool:
        """Whether traffic has revealed a secret that was not pinned."""
        return not self._watched.keys() <= self._pinned.keys()

    def find_echoes(self, text: str) -> Iterator[Found]:
        for secrets in (self._pinned, self._watched):
            for secret, name in list(secrets.items()):  # The workbench saves from a thread.
                start = text.find(secret)
                while start >= 0:
                    yield start, start + len(secret), name
                    start = text.find(secret, start + len(secret))

    def without_fragments(self, text: str) -> str:
        """For text that may quote a message which was cut inside one of the pinned secrets."""
        pieces = {
            secret[start : start + _FRAGMENT]: secret
            for secret in self._pinned
            for start in range(len(secret) - _FRAGMENT + 1)
        }
        kept, end = [], 0
        for start in range(len(text) if pieces else 0):
            if secret := pieces.get(text[start : start + _FRAGMENT]):
                kept += [text[end:start], self.of(secret, "")] if start >= end else []
                end = start + _FRAGMENT
        return "".join((*kept, text[end:]))

    def pinned_in(self, text: str) -> list[str]:
        return [name for secret, name in self._pinned.items() if secret in text]

    def _update_clues(self) -> None:
        self.clues = [clue_to(secret) for secret in self._pinned | self._watched]


def share_secrets(all_of_a_run: Sequence[Placeholders]) -> None:
    """A client may pass a secret that one server has revealed on to another."""
    for own in all_of_a_run:
        own.peers = [each for each in all_of_a_run if each is not own]


def clue_to(secret: str) -> bytes:
    """A lower-case substring that no JSON encoder escapes, for a fast search of raw bytes."""
    runs: list[str] = re.findall(r"[A-Za-z0-9_-]+", secret[:256])
    return max(runs, key=len, default="").lower().encode()


def fits(recorded: str, live: str) -> bool:
    """Whether `live` is `recorded` with some text for each placeholder."""
    first, *rest = PLACEHOLDER.split(recorded)
    if not rest or not live.startswith(first):
        return recorded == live
    position = len(first)
    for piece in rest[:-1]:
        position = live.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return live.endswith(rest[-1], position)


def hides(recorded: object, live: object) -> bool:
    """Whether `recorded` may be `live`, redacted. A placeholder alone stands for any type."""
    if not isinstance(recorded, str) or not PLACEHOLDER.search(recorded):
        return False
    is_whole = bool(PLACEHOLDER.fullmatch(recorded))
    return is_whole or (isinstance(live, str) and fits(recorded, live))


def name_of(placeholder: str) -> str:
    return placeholder[len(MARK) : -1]


def variable_for(placeholder: str) -> str:
    """The environment variable that may hold the secret: PASSWORD_2 for <redacted:password-2>."""
    name = re.sub(r"\W", "_", name_of(placeholder), flags=re.ASCII).upper()
    return f"_{name}" if name[0].isdigit() or name in _ALWAYS_SET else name


def variable_in(environment: Mapping[str, str], placeholder: str) -> str | None:
    """The variable that holds the placeholder's secret, if one is set."""
    names = name_of(placeholder), variable_for(placeholder)
    return next((name for name in names if environment.get(name)), None)
