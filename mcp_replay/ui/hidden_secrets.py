"""Keeps our own credentials, and the secrets that a cassette still holds, out of Explore."""

from typing import Any

from mcp_replay.cassette.reader import Cassette, cassette_from
from mcp_replay.cassette.redacting import learn_settings
from mcp_replay.cassette.scrubbing import scrubbed
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import mapped
from mcp_replay.redaction.placeholders import PLACEHOLDER
from mcp_replay.redaction.redactor import Redactor


class HiddenSecrets:
    """Anything else that a live server says is shown, such as a key that the user has asked for."""

    def __init__(self, redactor: Redactor) -> None:
        """`redactor` must be a new one, which has not learned the secrets of the traffic."""
        self._redactor, self._hiding = redactor, redactor.for_echoes()
        self._recorded: dict[str, str] = {}  # By the placeholders that the page has for them.

    def add(self, secret: str, name: str) -> None:
        self._redactor.placeholders.watch(secret, name)

    def scrub(self, cassette: Cassette) -> tuple[Cassette, bytes]:
        """The cassette and its file without secrets. From now on, answers lose all theirs too."""
        learn_settings(self._redactor, cassette)
        given = self._redactor.placeholders.given
        own, stored = len(given), cassette.path.read_bytes()
        content = scrubbed(stored, self._redactor)
        self._recorded = {placeholder: secret for secret, placeholder in given[own:]}
        self._hiding = self._redactor
        return (cassette if content == stored else cassette_from(content, cassette.path)), content

    def hide(self, content: Any) -> Any:
        message = Message(rawjson.encode({"jsonrpc": "2.0", "result": content}))
        cleaned = self._hiding.message(message)
        return content if cleaned is message else rawjson.decode(cleaned.raw)["result"]

    def restore(self, content: Any) -> Any:
        """A recorded call matches only with the secrets that the cassette has for it."""

        def restored(_: object, leaf: Any) -> Any:
            if not isinstance(leaf, str):
                return leaf
            return PLACEHOLDER.sub(lambda found: self._recorded.get(found[0], found[0]), leaf)

        return mapped(content, restored)
