"""Extracts the result from a server's answer, or raises the error that the answer holds."""

import codecs
from typing import Any

from mcp_replay.errors import BadAnswerError, explaining
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.utils.terminal import shorten

Result = dict[str, Any]


class RefusedError(BadAnswerError):
    """The server answered with a JSON-RPC error."""

    def __init__(self, label: str, error: dict[str, Any]) -> None:
        self.error, self.code = error, error.get("code")
        self.data = rawjson.as_object(error.get("data"))
        first, *rest = shorten(str(error.get("message", "")), 4000).split("\n")
        if self.code == names.MISS:
            super().__init__(f"miss: {first.removeprefix('mcp-replay: ')}")
        else:
            super().__init__(f"{shorten(label, 200)}: error {self.code}: {first}")
        self.details = [line.strip() for line in rest]
        if "roots" in rawjson.as_object(self.data.get("requiredCapabilities")):
            self.details.append("give it roots with --root NAME=PATH")


def result_of(answer: Message, label: str) -> Result:
    if answer.is_error:
        raise RefusedError(label, answer.error())
    label = shorten(label, 200)
    if rawjson.is_deeper_than(answer.raw, rawjson.DEEPEST):
        raise BadAnswerError(f"{label}: the answer is nested over {rawjson.DEEPEST} deep")
    problem = f"{label}: the answer cannot be read"
    with explaining(problem, *rawjson.UNREADABLE, kind=BadAnswerError):
        result = rawjson.decode(answer.raw.removeprefix(codecs.BOM_UTF8)).get("result")
    if not isinstance(result, dict):
        raise BadAnswerError(f"{label}: the answer has no result object")
    return result


def items_in(result: Result, field: str, label: str) -> list[dict[str, Any]]:
    items = result.get(field)
    if not isinstance(items, list):
        raise BadAnswerError(f"{shorten(label, 200)}: the result has no list '{field}'")
    for place, item in enumerate(items):
        if not isinstance(item, dict):
            raise BadAnswerError(f"{shorten(label, 200)}: {field}/{place} is not an object")
    return items
