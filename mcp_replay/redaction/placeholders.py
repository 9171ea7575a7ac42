"""Placeholders such as <redacted:token>, which replace secrets in a cassette."""

import functools
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from mcp_replay.redaction import secrets as rules
from mcp_replay.redaction.postponed import Postponed
from mcp_replay.redaction.spans import Found, coverage, substituted

MARK = "<redacted:"
RAW_MARK = MARK.encode()
ANY_PLACEHOLDER = f"{MARK}any>"
PLACEHOLDER = re.compile(r"<redacted:[\w.-]+>")

_ALWAYS_SET = ("PWD", "PATH", "HOME", "USER")
_SHORTEST_PASSWORD = 3


class _Shared:
    """What the servers of a run know together."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # A server's stderr is cleaned in a thread.
        self.traffic = Postponed(self.lock)
        self.pins = Postponed(self.lock)  # They must run before anything below is read.
        self.pins.add(self._load)
        self.numbered: dict[str, str] = {}
        self.given: list[tuple[str, str]] = []  # The same, oldest first.
        self.taken: set[str] = set()
        self.counts: Counter[str] = Counter()
        self.variables: set[str] = set()  # The names of all that are pinned.
        self.pinned: dict[str, str] = {}
        self.has_met_secret = False

    def _load(self) -> None:
        self.secrets = rules.known.KnownSecrets()


class Placeholders:
    """Gives each secret a stable placeholder, and remembers it, to find it when it recurs."""

    def __init__(self) -> None:
        self._shared = _Shared()
        self._pinned: dict[str, str] = {}
        self._by_name: dict[str, str] = {}

    @property
    def secrets(self) -> "rules.known.KnownSecrets":
        self._shared.pins.run()
        return self._shared.secrets

    @property
    def postponed(self) -> Postponed:
        return self._shared.traffic

    @property
    def given(self) -> Sequence[tuple[str, str]]:
        """Each value that has a placeholder, with that placeholder, oldest first."""
        return self._shared.given

    @property
    def has_met_secret(self) -> bool:
        """Whether a secret has come up that was not known from the start."""
        self.postponed.run()
        return self._shared.has_met_secret

    def of(self, secret: str, name: str) -> str:
        if PLACEHOLDER.fullmatch(secret):
            return secret
        shared = self._shared
        with shared.lock:
            if known := self.known(secret):
                return known
            name = _as_name(shared.pinned.get(secret, name))
            # The first number of a variable's name is for the variable's own value.
            if name in shared.variables or name.upper() in shared.variables:
                shared.counts[name] = max(shared.counts[name], 1)
            while True:
                shared.counts[name] = count = shared.counts[name] + 1
                placeholder = f"{MARK}{name}-{count}>" if count > 1 else f"{MARK}{name}>"
                if placeholder not in shared.taken:
                    self.adopt(secret, placeholder)
                    return placeholder

    def adopt(self, secret: str, placeholder: str) -> None:
        self._shared.numbered[secret] = placeholder
        self._shared.given.append((secret, placeholder))
        self._shared.taken.add(placeholder)

    def reserve(self, placeholders: Iterable[str]) -> None:
        """Mark these as taken, so that no new secret gets one of them."""
        self._shared.taken.update(placeholders)

    def known(self, secret: str) -> str | None:
        self._shared.pins.run()
        # Servers may differ in a variable's value, and `check` takes each one's own.
        name = self._pinned.get(secret, "")
        if self._by_name.get(name) == secret:
            return f"{MARK}{_as_name(name)}>"
        return self._shared.numbered.get(secret)

    def pin(self, secret: str, name: str) -> None:
        """The value of a variable or an option, which is a secret even if it is a plain word."""
        self.pin_later(lambda: [(secret, name)])

    def pin_later(self, find: Callable[[], Iterable[tuple[str, str]]]) -> None:
        """`find` gives secrets with their names. It runs before any secret is next looked up."""
        shared = self._shared

        def pin_all() -> None:
            for secret, name in find():
                self._pinned.setdefault(secret, name)
                self._by_name[name] = secret
                shared.pinned.setdefault(secret, name)
                shared.variables.add(_as_name(name))
                shared.secrets.add(secret, name, is_demanded=True)

        shared.pins.add(pin_all)

    def watch(self, secret: str, name: str, *, is_password: bool = False) -> None:
        """Look for further copies. With `is_password`, also of a value that may be a word."""
        is_password = is_password and len(secret) >= _SHORTEST_PASSWORD
        is_fit = is_password or rules.values.is_distinctive(secret)
        if is_fit and MARK not in secret and secret not in self.secrets:
            with self._shared.lock:
                self._shared.secrets.add(secret, name)
                self._shared.has_met_secret = True

    def without_fragments(self, text: str) -> str:
        """For another program's output, which may hold any part of a secret."""
        return _without_parts(text, self.secrets.find_fragments(text))

    def without_cut_secrets(self, text: str) -> str:
        """For text of ours, which may have shortened a value before it proved to be a secret."""
        return _without_parts(text, self.secrets.find_cut(text)) if "..." in text else text

    def pinned_as(self, name: str) -> str | None:
        self._shared.pins.run()
        return self._by_name.get(name)

    def pinned_in(self, text: str) -> list[str]:
        self._shared.pins.run()
        return [name for secret, name in self._pinned.items() if secret in text]

    def join(self, other: "Placeholders") -> None:
        """From now on, share all secrets and numbers with `other`."""
        self._shared.pins.run()
        other._shared.pins.run()
        own, self._shared = self._shared, other._shared
        for secret, name in own.pinned.items():
            self._shared.pinned.setdefault(secret, name)
        for secret, name in own.secrets.listed:
            self.secrets.add(secret, name, is_demanded=secret in own.pinned)
        self._shared.variables |= own.variables
        self._shared.has_met_secret |= own.has_met_secret


def share_secrets(all_of_a_run: Sequence[Placeholders]) -> None:
    """A client may pass a secret that one server has revealed on to another."""
    for each in all_of_a_run[1:]:
        each.join(all_of_a_run[0])


def outside_placeholders(text: str, found: Iterable[Found]) -> list[Found]:
    marked = coverage(len(text), map(re.Match.span, PLACEHOLDER.finditer(text)))
    return [span for span in found if not marked[span[0]] and not marked[span[1] - 1]]


def _without_parts(text: str, parts: Iterable[Found]) -> str:
    return substituted(text, outside_placeholders(text, parts), lambda *_: f"{MARK}part>")


@functools.lru_cache(maxsize=256)
def _as_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name[-64:], flags=re.ASCII)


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
