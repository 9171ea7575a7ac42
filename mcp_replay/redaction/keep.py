"""`--keep`: the user's exceptions to the default rules."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mcp_replay.errors import OptionError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.pointers import leaves, parse_pointer, select
from mcp_replay.redaction.spans import Found, coverage
from mcp_replay.utils.recent import Recent

_MOST_REMEMBERED = 10_000
_LONGEST_REMEMBERED = 8192
_NAME = re.compile(r"[\w.-]+").fullmatch


class Keep:
    """The names, pointers and patterns to leave unredacted, and the values that they matched."""

    def __init__(self) -> None:
        self.given: list[str] = []
        self._names: set[str] = set()
        self._pointers: list[list[str]] = []
        self._patterns: list[re.Pattern[str]] = []
        self._values = Recent[str, None](_MOST_REMEMBERED)
        self._text = ""  # The kept strings of the message at hand, with NUL between them.

    def add(self, given: Iterable[str]) -> None:
        """Each is a pointer if it begins with a slash. A plain word is a name and a pattern."""
        for each in given:
            if each in self.given:
                continue
            if each.startswith(("/params/", "/result/")) or not each:
                raise OptionError(
                    "keep",
                    f" '{each}': give a name, a pattern, or a JSON pointer from inside "
                    "params or the result, such as /arguments/token",
                )
            self.given.append(each)
            if each.startswith("/"):
                self._pointers.append(parse_pointer(each))
                continue
            try:
                self._patterns.append(re.compile(each))
            except re.error as error:
                raise OptionError("keep", f" '{each}': not a regular expression: {error}") from None
            if _NAME(each):
                self._names.add(each.lower())
                named = rf"(?i)(?<![\w.]){re.escape(each)}\\*[\"']? *[:= ] *\\*[\"']?[^\s\"'\\]+"
                self._patterns.append(re.compile(named))

    def has_name(self, name: str) -> bool:
        return name.lower() in self._names

    def has_value(self, value: str) -> bool:
        if not self.given:
            return False
        is_matched = any(pattern.fullmatch(value) for pattern in self._patterns)
        return is_matched or value in self._values or value in self._text

    def learn(self, message: Any) -> None:
        """Notes the values that this message holds under a kept name or pointer."""
        if not self.given:
            return
        kept: list[Any] = []
        for root in _roots(message):
            kept += [part for each in self._pointers for part in select(root, each)]
            kept += [leaf for path, leaf in leaves(root) if any(map(self.has_name, map(str, path)))]
        texts = [str(leaf) for _, leaf in leaves(kept) if type(leaf) in (str, int)]
        self._text = "\0".join(texts)
        self._remember(texts)

    def without_kept(self, text: str, found: list[Found]) -> list[Found]:
        if not self.given or not found:
            return found
        spans = [each.span() for pattern in self._patterns for each in pattern.finditer(text)]
        spans += [(start, end) for start, end, name in found if self.has_name(name)]
        covered = coverage(len(text), spans)
        others = [span for span in found if 0 in covered[span[0] : span[1]]]
        self._remember(text[start:end] for start, end, _ in found if all(covered[start:end]))
        return [span for span in others if not self.has_value(text[span[0] : span[1]])]

    def _remember(self, values: Iterable[str]) -> None:
        for each in values:
            if len(each) <= _LONGEST_REMEMBERED:
                self._values.add(each, None)


def _roots(message: Any) -> Iterator[Any]:
    """The values that a pointer is resolved against, as for --ignore and --ignore-result."""
    for part in message if isinstance(message, list) else [message]:
        for name in ("params", "result"):
            root = rawjson.as_object(rawjson.as_object(part).get(name))
            yield root
            yield root.get("structuredContent")
            for block in rawjson.as_list(root.get("content") or root.get("contents")):
                text = rawjson.as_object(block).get("text")
                if isinstance(text, str) and text.lstrip()[:1] in ("{", "["):
                    document = rawjson.value(text.encode())
                    yield from (document, {"structuredContent": document})
