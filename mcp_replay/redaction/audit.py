"""Warns when redaction has changed what a cassette will do on replay."""

import functools

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.protocol.validation import known_errors, place_of
from mcp_replay.redaction.placeholders import PLACEHOLDER, RAW_MARK, Placeholders
from mcp_replay.utils import logs

_MOST_REMEMBERED = 10_000


class RedactionAudit:
    """Detects requests that redaction made equal, and results whose schema it broke."""

    def __init__(self, placeholders: Placeholders) -> None:
        self._placeholders = placeholders
        self._tools = ToolCatalogue()
        self._requests: dict[int, int] = {}
        # Clients may list the tools only after they have called one.
        self._unchecked: dict[str, tuple[Message, Message]] = {}
        self._warn_once = functools.cache(logs.warning)

    def check_request(self, original: Message, cleaned: Message) -> None:
        if RAW_MARK in original.raw and original.kind == "request":
            self._warn_once(
                f"{cleaned.label} sends the live server a placeholder from a replayed answer, in "
                "place of a secret, so its answer may be wrong. Record with the mode all"
            )
        if cleaned is original or cleaned.kind != "request":
            return
        shape = hash(PLACEHOLDER.sub("*", _identity(cleaned)))
        identity = hash(_identity(original))
        if len(self._requests) < _MOST_REMEMBERED:
            self._requests.setdefault(shape, identity)
        if self._requests.get(shape, identity) != identity:
            self._warn_once(
                f"redaction makes two {cleaned.label} requests equal: "
                "replay gives their answers in recorded order, whatever the secret. "
                "If it is none, give it to --keep"
            )

    def check_answer(self, request: Message, original: Message, cleaned: Message) -> None:
        if request.method == "tools/list":
            self._tools.learn(original)
            for name in self._placeholders.pinned_in(cleaned.raw.decode(errors="replace")):
                self._warn_once(f"the cassette holds the value of {name}: a schema needs it")
        elif request.method == "tools/call" and cleaned is not original:
            self._unchecked[str(request.param("name"))] = original, cleaned
        else:
            return
        for tool in [tool for tool in self._unchecked if self._tools.knows(tool)]:
            self._check_schema(tool, *self._unchecked.pop(tool))

    def _check_schema(self, tool: str, original: Message, cleaned: Message) -> None:
        schema = self._tools.output_schema(tool)
        place = schema and _breach(schema, original) is None and _breach(schema, cleaned)
        if place:
            self._warn_once(
                f"redaction breaks the output schema of the tool {tool} at {place}: a client that "
                "checks results will refuse this one on replay. Put a harmless value in its place"
            )


def _identity(request: Message) -> str:
    params = rawjson.as_object(request.params())
    params.pop("_meta", None)
    return request.method + rawjson.canonical(params).decode()


def _breach(schema: dict[str, object], answer: Message) -> str | None:
    return next(map(place_of, known_errors(schema, answer.result().get("structuredContent"))), None)
