"""Takes secrets out of messages, headers and text, before they are written anywhere."""

import copy
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.placeholders import MARK, PLACEHOLDER, Placeholders
from mcp_replay.cassette.reader import Cassette
from mcp_replay.cassette.secret_rules import find_secrets, has_clue, is_distinctive, is_secret_name
from mcp_replay.cassette.variables import Variables
from mcp_replay.errors import UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.http import (
    EVENT_STREAM,
    JSON,
    SESSION_HEADER,
    decode_mirrored,
    encode_mirrored,
    is_mirrored,
)
from mcp_replay.protocol.message import Message

_ENVELOPE_FIELDS = frozenset(("jsonrpc", "id", "method"))
_PROTOCOL_FIELDS = frozenset(
    (
        *("progressToken", "cursor", "nextCursor", "requestState", "taskId", "requestId"),
        *("inputSchema", "outputSchema", "requestedSchema", "protocolVersion", "capabilities"),
        "supportedVersions",
    )
)
_PROTOCOL_PREFIX = "io.modelcontextprotocol/"
# Their keys are labels that the server chose, such as "password" for a question about one.
_LABELLED = frozenset(("inputRequests", "inputResponses"))
# Nearly every exchange has these, in the protocol's own words.
_FIXED_HEADERS = frozenset(
    (("accept", f"{JSON}, {EVENT_STREAM}"), ("content-type", JSON), ("content-type", EVENT_STREAM))
)
_ESCAPE = b"\\u00"  # It could spell any clue.
_URL_PART = re.compile(r"(?<=[/=])[\w%.~+-]{16,}=*")


class Redactor:
    def __init__(
        self,
        patterns: Sequence[re.Pattern[str]] = (),
        secrets: Mapping[str, str] | None = None,
        *,
        defaults: bool = True,
    ) -> None:
        """`secrets` are values by name. Without `defaults`, only they and `patterns` go."""
        self._patterns = patterns
        self._defaults = defaults
        self._clues: tuple[bytes, ...] = (_ESCAPE,)
        self._variables = Variables()
        self.placeholders = Placeholders()
        for name, secret in (secrets or {}).items():
            self.placeholders.pin(secret, name)

    def hiding(self, variables: Variables) -> "Redactor":
        """One that also puts placeholders for these, and shares what this one learns."""
        other = copy.copy(self)
        other._variables, other._clues = variables, (*self._clues, *variables.clues)
        return other

    def for_echoes(self) -> "Redactor":
        """One that removes only the secrets that this one knows."""
        other = Redactor(defaults=False)
        other.placeholders = self.placeholders
        return other

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        for name, content in environment.items():
            if self._is_secret(name) and is_distinctive(content):
                self.placeholders.pin(content, name)

    def learn_saved_names(self, cassette: Cassette) -> None:
        """Those that were given to `--redact-env` while it was recorded."""
        for name in {name for take in cassette.takes for name in take.settings.redact_env}:
            if os.environ.get(name):
                self.placeholders.pin(os.environ[name], name)

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        for name, content in headers.items():
            if self._is_secret(name) and not is_mirrored(name):
                self._credential(name, content)

    def text(self, text: str) -> str:
        # Secrets go first: one that holds a variable's value would no longer be known.
        if self._is_suspect(text.encode(errors="replace")):
            text = self._without_secrets(text)
        return self._variables.hide(text)

    def clues(self) -> tuple[bytes, ...]:
        """JSON that holds a known value has one of these, once it is in lower case."""
        return *self._clues, *self.placeholders.clues

    def _is_suspect(self, raw: bytes) -> bool:
        lowered = raw.lower()
        for clue in self.clues():
            if lowered.find(clue) >= 0:
                return True
        return bool(self._patterns) or (self._defaults and has_clue(lowered))

    def _without_secrets(self, text: str) -> str:
        found = list(self.placeholders.find_echoes(text))
        if self._defaults:
            found += find_secrets(text)
        for pattern in self._patterns:
            found += [(*match.span(), "secret") for match in pattern.finditer(text) if match[0]]
        if not found:
            return text
        if MARK in text:  # Text that is redacted twice must not change again.
            found[:0] = [(*match.span(), "") for match in PLACEHOLDER.finditer(text)]
        merged: list[tuple[int, int, str]] = []
        for start, end, name in sorted(found, key=lambda span: span[0]):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
            else:
                merged.append((start, end, name))
        pieces: list[str] = []
        position = 0
        for start, end, name in merged:
            pieces += text[position:start], self._hide(text[start:end], name or "secret")
            position = end
        return "".join((*pieces, text[position:]))

    def message(self, message: Message) -> Message:
        """The same object, if it holds no secret."""
        if not self._is_suspect(message.raw):
            return message
        try:
            content = rawjson.EXACT.decode(message.raw)
            watched = self.placeholders.clues
            cleaned = self._envelope(content)
            if self.placeholders.clues is not watched:  # An echo may stand before its secret.
                cleaned = self._envelope(cleaned)
            raw = msgspec.json.encode(cleaned)
            # The first of two values under one name was never looked at, and so must go.
            is_whole = rawjson.count_strings(raw) == rawjson.count_strings(message.raw)
            return message if cleaned == content and is_whole else Message(raw)
        except rawjson.UNREADABLE:
            text = self.text(message.raw.decode(errors="surrogateescape"))
            raw = text.encode(errors="surrogateescape")
            return message if raw == message.raw else Message(raw)

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {
            name: content if (name, content) in _FIXED_HEADERS else self._header(name, content)
            for name, content in headers.items()
        }

    def server(self, server: ServerDescription) -> ServerDescription:
        """Replay never reads this description, so a doubtful part of it goes too."""
        headers = {
            name: self._credential(name, content) if self._defaults else self.text(content)
            for name, content in server.headers.items()
        }
        url = server.url and self._server_url(server.url)
        return ServerDescription(server.transport, self.command(server.command), url, headers)

    def _is_secret(self, name: str) -> bool:
        return self._defaults and is_secret_name(name)

    def _hide(self, secret: str, name: str) -> str:
        self.placeholders.watch(secret, name)
        return self.placeholders.of(secret, name) if secret else secret

    def _envelope(self, content: Any) -> Any:
        if isinstance(content, list):
            return [self._envelope(item) for item in content]
        is_rpc = isinstance(content, dict) and "jsonrpc" in content
        return self._object(content, _ENVELOPE_FIELDS) if is_rpc else self._value(content)

    def _object(self, content: dict[str, Any], kept: frozenset[str] = frozenset()) -> Any:
        cleaned = {}
        for key, part in content.items():
            is_binary = key in ("data", "blob") and (key == "blob" or "mimeType" in content)
            is_protocol = key in kept or key in _PROTOCOL_FIELDS or key.startswith(_PROTOCOL_PREFIX)
            if is_protocol or (is_binary and isinstance(part, str)):
                cleaned[key] = part
            elif key in _LABELLED and isinstance(part, dict):
                cleaned[key] = {label: self._value(item) for label, item in part.items()}
            elif self._is_secret(key):
                if isinstance(part, str):
                    self.placeholders.watch(part, key)
                cleaned[self.text(key)] = self._secret_value(part, key)
            else:
                cleaned[self.text(key)] = self._value(part)
        return cleaned

    def _value(self, content: Any) -> Any:
        if isinstance(content, str):
            return self.text(content)
        if isinstance(content, list):
            return [self._value(item) for item in content]
        return self._object(content) if isinstance(content, dict) else content

    def _secret_value(self, content: Any, name: str) -> Any:
        if isinstance(content, list):
            return [self._secret_value(item, name) for item in content]
        if isinstance(content, dict):
            cleaned = self._object(content)
            return {key: self._secret_value(part, name) for key, part in cleaned.items()}
        if content != "" and type(content) in (str, int):
            return self.placeholders.of(str(content), name)
        return content

    def _header(self, name: str, content: str) -> str:
        if name == SESSION_HEADER and self._defaults:
            return f"{MARK}{name}>"
        if not is_mirrored(name):
            return self._credential(name, content) if self._is_secret(name) else self.text(content)
        plain = decode_mirrored(content)
        cleaned = self.placeholders.known(plain) or self.text(plain)
        if self._is_secret(name):
            cleaned = self._secret_value(cleaned, name)
        return content if cleaned == plain else encode_mirrored(cleaned)

    def _credential(self, name: str, content: str) -> str:
        scheme, _, secret = content.partition(" ")
        if name.endswith("authorization") and scheme.isalpha() and secret:
            return f"{scheme} {self._hide(secret, name)}"
        return self._hide(content, name) if is_secret_name(name) else self._doubtful(content, name)

    def _doubtful(self, content: str, name: str) -> str:
        """Not looked for elsewhere: it may be an id that results need."""
        return self.placeholders.of(content, name)

    def command(self, command: Sequence[str]) -> list[str]:
        cleaned = []
        for flag, word in zip(("", *command), command, strict=False):
            name, colon, content = word.partition(":")
            if flag.startswith("-") and "=" not in flag and self._is_secret(flag):
                cleaned.append(self._hide(word, flag.lstrip("-")))
            elif colon and re.fullmatch(r"[\w-]+", name) and self._is_secret(name):
                cleaned.append(f"{name}: {self._credential(name.lower(), content.strip())}")
            elif word.startswith(("http://", "https://")):
                cleaned.append(self._server_url(word))
            else:
                cleaned.append(self.text(word))
        return cleaned

    def _server_url(self, url: str) -> str:
        if not self._defaults:
            return self.text(url)

        def hide(part: re.Match[str]) -> str:
            is_random = any(map(str.isdigit, part[0])) or not part[0].islower()
            return self._doubtful(part[0], "url") if is_random else part[0]

        try:
            parts = urlsplit(url)
        except ValueError:
            return self.text(url)
        login, _, host = parts.netloc.rpartition("@")
        if login:
            user, colon, password = login.rpartition(":")
            host = f"{user}{colon}{self._hide(unquote(password), 'password')}@{host}"
        rest = url.partition(parts.netloc)[2] if parts.netloc else ""
        return f"{parts.scheme}://{host}{_URL_PART.sub(hide, self.text(rest))}"


def redactor_for(
    patterns: Sequence[str], names: Sequence[str], environment: Mapping[str, str], *, defaults: bool
) -> Redactor:
    """From `--redact` and `--redact-env`."""
    secrets = {name: secret_in(environment, name, "--redact-env") for name in names}
    try:
        compiled = list(map(re.compile, patterns))
    except re.error as error:
        raise UsageError(f"--redact: not a regular expression: {error}") from None
    redactor = Redactor(compiled, secrets, defaults=defaults)
    redactor.learn_environment(environment)
    return redactor


def secret_in(environment: Mapping[str, str], name: str, flag: str) -> str:
    if not environment.get(name):
        # With `$TOKEN` after the flag, the name is the secret itself.
        shown = name if re.fullmatch(r"[A-Z_]+[0-9]?", name) else "the name given"
        raise UsageError(f"{flag}: {shown} is not set in the environment")
    return environment[name]
