"""Finds words in what messages say, whatever escapes their JSON has."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from mcp_replay.protocol import rawjson


def holders(words: Sequence[str], exchanges: Mapping[int, Sequence[str]]) -> list[list[int]]:
    """For each word, the numbers of the exchanges with a message that holds it."""
    found: list[tuple[str, list[int]]] = [(_folded(each), []) for each in words]
    for number, messages in exchanges.items():
        raw = _folded("\n".join(messages))
        if "\\" in raw or any(word in raw for word, _ in found):
            said = _folded("\n".join(_said_in(messages)))
            for word, numbers in found:
                numbers += [number] * (word in said)
    return [numbers for _, numbers in found]


def _said_in(messages: Sequence[str]) -> Iterator[str]:
    """The values, and the names of those that are set. Tools often put JSON into their text."""
    waiting: list[object] = list(messages)
    while waiting:
        match node := waiting.pop():
            case dict():
                waiting += node.values()
                yield from (k for k, v in node.items() if v is not None and v is not False)
            case list():
                waiting += node
            case str() if node[:1] in ("{", "[") and (inner := _json_in(node)):
                waiting.append(inner)
            case _:
                yield rawjson.as_text(node)


def _json_in(text: str) -> object:
    return rawjson.value(text.encode(errors="replace"))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
