"""`--var`: values such as a temporary folder, which differ between recording and replay."""

import re
from collections.abc import Mapping
from urllib.parse import quote

import msgspec

from mcp_replay.errors import OptionError
from mcp_replay.redaction.placeholders import PLACEHOLDER, clue_to

VARIABLE = re.compile(r"<var:(\w+)(:url|:json)?>")


class Variables:
    """Replaces values with <var:NAME> when recording."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = {name: _checked(name, text) for name, text in (values or {}).items()}
        self.names = list(self.values)
        self.clues = [clue_to(text) for text in self.values.values()]
        self._placeholders: dict[str, str] = {}
        for name, text in self.values.items():
            spellings = {escaped(text): ":json"}
            spellings |= {spelled(text, form): form for form in (":json", ":url", "")}
            for spelling, form in spellings.items():
                self._placeholders.setdefault(spelling, f"<var:{name}{form}>")
        longest_first = sorted(self._placeholders, key=len, reverse=True)
        ways = (PLACEHOLDER.pattern, VARIABLE.pattern, *map(_as_whole_word, longest_first))
        self._finder = re.compile("|".join(ways)) if self.values else None

    def hide(self, text: str) -> str:
        return self._finder.sub(self._placeholder_for, text) if self._finder else text

    def _placeholder_for(self, found: re.Match[str]) -> str:
        placeholder = self._placeholders.get(found[0], found[0])
        # The next value may need encoding here, though this one does not.
        is_in_url = found.string.endswith("file://", 0, found.start())
        if is_in_url and placeholder != found[0] and quote(found[0]) == found[0]:
            return f"{placeholder[:-1]}:url>"
        return placeholder


def _checked(name: str, text: str) -> str:
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise OptionError("vars", f" '{name}': a name holds letters, digits and _ only")
    text = text.rstrip("/\\")
    if not text:
        raise OptionError("vars", f" {name}: the value is empty, or only a slash")
    if not text.isprintable():
        raise OptionError("vars", f" {name}: the value holds a character that is not printable")
    return text


def escaped(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]


def spelled(text: str, form: str) -> str:
    import json

    if form == ":json":
        return json.dumps(text)[1:-1]
    return quote(text) if form == ":url" else text


def _as_whole_word(text: str) -> str:
    """A pattern in which /tmp/run1 does not match /tmp/run10, but may follow an escaped \\n."""
    before, after = r"(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})", r"(?![^\W_])"
    # In a timestamp, only a letter parts the date from the time, and the time from its zone.
    if re.search(r"[0-9]{4}(?:-?[0-9]{2}){2}\Z", text):
        after += r"|(?=[Tt][0-9]{2})"
    if re.match(r"[0-9]{2}(?::|%3A)[0-9]{2}", text):
        before += r"|(?<=[0-9][Tt])"
    if re.search(r"(?::|%3A)[0-9]{2}(?:\.[0-9]+)?\Z", text):
        after += r"|(?=[Zz]\b)"
    opening = f"(?:{before})" if text[0].isalnum() else ""
    closing = f"(?:{after})" if text[-1].isalnum() else ""
    return opening + re.escape(text) + closing
