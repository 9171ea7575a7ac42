"""Redaction as `--redact`, `--redact-env`, `--keep` and the default rules configure it."""

import base64
import contextlib
import copy
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp_replay.errors import OptionError
from mcp_replay.protocol import http, rawjson
from mcp_replay.protocol.http import EVENT_STREAM, JSON, SESSION_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.redaction import secrets as rules
from mcp_replay.redaction.keep import Keep
from mcp_replay.redaction.placeholders import MARK, PLACEHOLDER, Placeholders, outside_placeholders
from mcp_replay.redaction.spans import Found, substituted
from mcp_replay.redaction.variables import Variables

# Nearly every exchange has these, in the protocol's own words.
_FIXED_HEADERS = frozenset(
    (("accept", f"{JSON}, {EVENT_STREAM}"), ("content-type", JSON), ("content-type", EVENT_STREAM))
)
_ESCAPE = b"\\u00"  # A JSON escape could hide any clue, so it counts as one.
_BLOB = b'"blob"'  # So could base64.
_URL_PART = r"(?<=[/=])[\w%.~+-]{16,}=*"


class Redactor:
    """Replaces the secrets in messages, headers and text with placeholders."""

    def __init__(
        self,
        patterns: Sequence[re.Pattern[str]] = (),
        secrets: Mapping[str, str] | None = None,
        *,
        defaults: bool = True,
    ) -> None:
        """`secrets` maps names to values. Without `defaults`, only they and `patterns` apply."""
        self._patterns = patterns
        self._defaults = defaults
        self._named: set[str] = set()  # Given by the user; --keep does not apply.
        self._clues: tuple[bytes, ...] = (_ESCAPE, _BLOB)
        self._variables = Variables()
        self._is_known_word: Callable[[bytes], bool] = lambda _: False
        self.keep = Keep()
        self.placeholders = Placeholders()
        self.learn_secrets(secrets or {})

    @functools.cached_property
    def _open_key(self) -> "rules.private_keys.OpenKey":
        return rules.private_keys.OpenKey()

    def with_variables(self, variables: Variables) -> "Redactor":
        """A copy that also replaces these variables, and shares this redactor's secrets."""
        other = copy.copy(self)
        other._open_key, other._variables = self._open_key, variables
        other._clues = *self._clues, *variables.clues
        return other

    def replaying(self, cassette: Path) -> "Redactor":
        """A copy that skips the slow token scanner for words that the cassette already holds."""

        @functools.cache
        def words() -> set[bytes]:
            raw = re.sub(rb"\\[nrt]", b" ", cassette.read_bytes())
            return {raw[start:end] for start, end in rules.randomness.long_words(raw)}

        other = copy.copy(self)
        other._open_key, other._is_known_word = self._open_key, lambda word: word in words()
        return other

    def for_echoes(self) -> "Redactor":
        """A redactor that removes only the secrets that this one has already seen."""
        return self._sharing_secrets(Redactor(defaults=False))

    def for_learning(self) -> "Redactor":
        """A copy without the slow token scanner, whose tokens are recognised anywhere anyway."""
        other = self._sharing_secrets(Redactor(self._patterns, defaults=self._defaults))
        other._is_known_word = lambda _: True
        return other

    def _sharing_secrets(self, other: "Redactor") -> "Redactor":
        other.placeholders, other.keep, other._named = self.placeholders, self.keep, self._named
        return other

    def learn_later(self, raw: bytes) -> None:
        """Note the secrets of a message, by the time that any text is redacted."""
        self.placeholders.postponed.add(functools.partial(self._learn, raw), len(raw))

    def _learn(self, raw: bytes) -> None:
        # A secret that shows by its own form need not be learned.
        if rules.finder.has_clue(raw.lower().replace(b'"progresstoken"', b"")) or _ESCAPE in raw:
            self.message(Message(raw))

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        variables, keep = dict(environment), Keep()
        keep.add(self.keep.given)  # What a cassette adds to it later does not apply here.
        self.placeholders.pin_later(lambda: self._secrets_among(variables, keep))

    def learn_client_environment(self, environment: Mapping[str, str]) -> None:
        """Its variables may differ with each connection, so their names stand for no one value."""
        for secret, name in self._secrets_among(environment, self.keep):
            self.placeholders.watch(secret, name)

    def _secrets_among(self, variables: Mapping[str, str], keep: Keep) -> Iterator[tuple[str, str]]:
        for name, content in variables.items():
            kind = self._kind_of(name)
            if kind and not keep.has_name(name) and rules.values.is_distinctive(content):
                for start, end, _ in rules.values.secrets_in(content, name, kind, "field"):
                    if not keep.has_value(content[start:end]):
                        yield content[start:end], name

    def learn_secrets(self, secrets: Mapping[str, str]) -> None:
        """As if each had been given to `--redact-env`."""
        for name, secret in secrets.items():
            self._named.add(secret)
            self.placeholders.pin(secret, name)

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        for name, content in headers.items():
            if self._is_secret(name) and not http.is_mirrored(name):
                self._credential(name, content)

    def text(self, text: str, name: str = "") -> str:
        """Redact a string. `name` is the name of the field that holds it, if any."""
        # Secrets first: once a variable inside one is replaced, it is no longer recognised.
        if name or self.is_suspect(text.encode(errors="replace")):
            text = self._replaced(text, self._secrets_in(text, name))
        return self._variables.hide(text)

    def line(self, line: str, previous: str) -> str:
        """Redact a log line. The secret's name may be on the previous line."""
        return self.continuation(line, f"{previous}\n" if previous else "")

    def continuation(self, text: str, before: str) -> str:
        """Redact text that follows `before`, where a secret or its name may have begun."""
        both, shift = before + text, len(before)
        if not self.is_suspect(both.encode(errors="replace")):
            return text
        found = self._secrets_in(text, "")
        if before:
            spanning = rules.escapes.at_each_depth(both, self.placeholders.secrets.find)
            if self._defaults:
                spanning += self._by_rule(both)
            found += [
                (max(0, start - shift), end - shift, name)
                for start, end, name in self.keep.without_kept(both, spanning)
                if end > shift
            ]
        return self._replaced(text, found)

    def excerpt(self, text: str) -> str:
        """Redact text of ours that was redacted before, and perhaps shortened."""
        return self.placeholders.without_cut_secrets(self.text(text))

    def is_suspect(self, raw: bytes) -> bool:
        """A quick test of text or JSON. If it is false, there is nothing to replace."""
        self.placeholders.postponed.run()
        lowered = raw.lower()
        for clue in self._clues:
            if lowered.find(clue) >= 0:
                return True
        if self._patterns or self._open_key.lines_left or self.placeholders.secrets.may_be_in(raw):
            return True
        return self._defaults and rules.finder.is_suspect(raw, lowered)

    def _secrets_in(self, text: str, name: str) -> list[Found]:
        found: list[Found] = []
        demanded: list[Found] = []
        for echo in rules.escapes.at_each_depth(text, self.placeholders.secrets.find):
            if text[echo[0] : echo[1]] in self._named:
                demanded.append(echo)
            else:
                found.append(echo)
        if self._defaults:
            if kind := self._kind_of(name):
                found += rules.values.secrets_in(text, name, kind, "field")
            is_whole = found and any(start == 0 and end == len(text) for start, end, _ in found)
            if not is_whole and not (name == rules.fields.ID and text.isdecimal()):
                found += self._by_rule(text)
            found += self._open_key.find(text)
        found = outside_placeholders(text, found) if MARK in text else found
        for pattern in self._patterns:
            demanded += [(*match.span(), "secret") for match in pattern.finditer(text) if match[0]]
        return demanded + self.keep.without_kept(text, found)

    def _by_rule(self, text: str) -> list[Found]:
        find = functools.partial(rules.finder.find_secrets, is_known=self._is_known_word)
        return rules.escapes.at_each_depth(text, find)

    def _replaced(self, text: str, found: list[Found]) -> str:
        if not found:
            return text
        if MARK in text:  # Text that is redacted twice must not change again.
            found[:0] = [(*match.span(), "secret") for match in PLACEHOLDER.finditer(text)]
        return substituted(text, found, self._hide)

    def message(self, message: Message) -> Message:
        """The redacted message, or the same object if it holds no secret."""
        if not self.is_suspect(message.raw):
            return message
        try:
            content = rawjson.decode(message.raw, rawjson.EXACT)
            self.keep.learn(content)
            known = len(self.placeholders.secrets.listed)
            is_sent = _is_from_client(message)
            cleaned = self._walker(is_sent=is_sent).message(content)
            raw = rawjson.encode(cleaned)
            # A secret that is new may also occur earlier in the message.
            if len(self.placeholders.secrets.listed) > known and self.for_echoes().is_suspect(raw):
                cleaned = self.for_echoes()._walker(is_sent=is_sent).message(cleaned)
                raw = rawjson.encode(cleaned)
            # Decoding drops the first value of a duplicate key unchecked, so re-encode then.
            is_whole = rawjson.count_strings(raw) == rawjson.count_strings(message.raw)
            return message if cleaned == content and is_whole else Message(raw)
        except rawjson.UNREADABLE:
            text = self.text(message.raw.decode(errors="surrogateescape"))
            raw = text.encode(errors="surrogateescape")
            return message if raw == message.raw else Message(raw)

    def _walker(self, *, is_sent: bool) -> "rules.fields.FieldWalker":
        """A request's blob stays, since matching cannot see a placeholder in base64."""
        field = functools.partial(self._field, is_sent=is_sent)
        return rules.fields.FieldWalker(field, str if is_sent else self._blob)

    def _blob(self, text: str) -> str:
        """Without variables, whose values a replay could not put back into base64."""
        is_suspect = self.is_suspect(text.encode())
        return self._replaced(text, self._secrets_in(text, "")) if is_suspect else text

    def _field(self, value: str | int, name: str, *, is_sent: bool) -> Any:
        kind, text = self._kind_of(name), str(value)
        if isinstance(value, str):
            cleaned = self.text(text, name)
            # A server may put any word here, such as "expired". A client puts the password.
            is_password = is_sent and kind == "password"
            if is_password and cleaned != text and PLACEHOLDER.fullmatch(cleaned):
                self.placeholders.watch(text, name, is_password=True)
            return cleaned
        is_known = rules.values.is_distinctive(text) and text in self.placeholders.secrets
        is_named = kind and rules.values.is_secret(text, kind, "field")
        if (is_known or is_named) and not self.keep.has_value(text):
            return self._hide(text, name or "secret")
        return value

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: content if (name, content) in _FIXED_HEADERS else self._header(name, content)
            for name, content in headers.items()
        }

    def server_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Those that the user gave for a live server. Any of them may be a credential."""
        return {
            name: self._credential(name, content) if self._defaults else self.text(content)
            for name, content in headers.items()
        }

    def _kind_of(self, name: str) -> "rules.names.Kind | None":
        return rules.names.kind_of(name) if name and self._defaults else None

    def _is_secret(self, name: str) -> bool:
        return self._kind_of(name) is not None and not self.keep.has_name(name)

    def _hide(self, secret: str, name: str) -> str:
        self.placeholders.watch(secret, name)
        return self.placeholders.of(secret, name) if secret else secret

    def _header(self, name: str, content: str) -> str:
        if name == SESSION_HEADER and self._defaults:
            return f"{MARK}{name}>"
        if not http.is_mirrored(name):
            return self._credential(name, content) if self._is_secret(name) else self.text(content)
        plain = http.decode_mirrored(content)
        cleaned = self.placeholders.known(plain) or self.text(plain, name)
        return content if cleaned == plain else http.encode_mirrored(cleaned)

    def _credential(self, name: str, content: str) -> str:
        scheme, _, secret = content.partition(" ")
        if name.endswith("authorization") and scheme.isalpha() and secret:
            if scheme.lower() == "basic":
                self._watch_basic_password(secret)
            return f"{scheme} {self._hide(secret, name)}"
        kind = rules.names.kind_of(name)
        if kind == "cookie":
            for start, end, cookie in rules.values.secrets_in(content, name, kind, "field"):
                self.placeholders.watch(content[start:end], cookie)
        if kind and rules.values.is_secret(content, kind, "field"):
            return self._hide(content, name)
        return self.placeholders.of(content, name)  # Elsewhere it may be an id that results need.

    def _watch_basic_password(self, encoded: str) -> None:
        with contextlib.suppress(ValueError):
            password = base64.b64decode(encoded).decode().partition(":")[2]
            if rules.values.is_secret(password, "password", "field"):
                self.placeholders.watch(password, "password")

    def command(self, command: Sequence[str]) -> list[str]:
        cleaned = []
        for flag, word in zip(("", *command), command, strict=False):
            name, colon, content = word.partition(":")
            if flag.startswith("-") and "=" not in flag and self._is_secret(flag):
                cleaned.append(self._credential(flag.lstrip("-"), word))
            elif colon and re.fullmatch(r"[\w-]+", name) and self._is_secret(name):
                cleaned.append(f"{name}: {self._credential(name.lower(), content.strip())}")
            elif word.startswith(("http://", "https://")):
                cleaned.append(self.server_url(word))
            else:
                cleaned.append(self.text(word))
        return cleaned

    def server_url(self, url: str) -> str:
        if not self._defaults:
            return self.text(url)

        def hide(part: re.Match[str]) -> str:
            is_random = any(map(str.isdigit, part[0])) or not part[0].islower()
            return self.placeholders.of(part[0], "url") if is_random else part[0]

        try:
            parts = urlsplit(url)
        except ValueError:
            return self.text(url)
        login, _, host = parts.netloc.rpartition("@")
        if login:
            user, colon, password = login.rpartition(":")
            host = f"{user}{colon}{self._hide(unquote(password), 'password')}@{host}"
        rest = url.partition(parts.netloc)[2] if parts.netloc else ""
        return f"{parts.scheme}://{host}{re.sub(_URL_PART, hide, self.text(rest))}"


def _is_from_client(message: Message) -> bool:
    """A request, or the values that a person has typed into a server's form."""
    is_form = b'"accept"' in message.raw and "action" in message.result()
    return is_form or message.kind == "request"


def redactor_for(
    patterns: Sequence[str],
    names: Sequence[str],
    environment: Mapping[str, str],
    *,
    defaults: bool,
    keep: Sequence[str] = (),
) -> Redactor:
    """From `--redact`, `--redact-env` and `--keep`."""
    secrets = {name: secret_in(environment, name, "redact_env") for name in names}
    try:
        compiled = list(map(re.compile, patterns))
    except re.error as error:
        raise OptionError("redact", f": not a regular expression: {error}") from None
    redactor = Redactor(compiled, secrets, defaults=defaults)
    redactor.keep.add(keep)
    redactor.learn_environment(environment)
    return redactor


def secret_in(environment: Mapping[str, str], name: str, option: str) -> str:
    if not environment.get(name):
        # With `$TOKEN` after the flag, the name is the secret itself.
        shown = name if re.fullmatch(r"[A-Z_]+[0-9]?", name) else "the name given"
        raise OptionError(option, f": {shown} is not set in the environment")
    return environment[name]
