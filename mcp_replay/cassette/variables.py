"""`--var`: values such as a temporary folder, which differ between recording and replay."""

import re
from collections.abc import Mapping
from urllib.parse import quote

import msgspec

from mcp_replay.cassette.placeholders import MARK, PLACEHOLDER, clue_to
from mcp_replay.cassette.reader import Cassette, Event, Take
from mcp_replay.errors import UsageError
from mcp_replay.protocol.http import decode_mirrored, encode_mirrored, is_mirrored
from mcp_replay.protocol.message import Message

VARIABLE = re.compile(r"<var:(\w+)(:url|:json)?>")
_MARK = b"<var:"


class Variables:
    """Replaces values with <var:NAME> when recording, and fills them in on replay."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self._values = {name: _checked(name, text) for name, text in (values or {}).items()}
        self.names = list(self._values)
        self.clues = [clue_to(text) for text in self._values.values()]
        self._placeholders: dict[str, str] = {}
        for name, text in self._values.items():
            spellings = {_escaped(text): ":json"}
            spellings |= {_spelled(text, form): form for form in (":json", ":url", "")}
            for spelling, form in spellings.items():
                self._placeholders.setdefault(spelling, f"<var:{name}{form}>")
        longest_first = sorted(self._placeholders, key=len, reverse=True)
        ways = (PLACEHOLDER.pattern, VARIABLE.pattern, *map(_as_whole_word, longest_first))
        self._finder = re.compile("|".join(ways)) if self._values else None

    def hide(self, text: str) -> str:
        return self._finder.sub(self._placeholder_for, text) if self._finder else text

    def fill(self, cassette: Cassette) -> tuple[set[str], set[str]]:
        """Put the values in. Returns the names that were filled, and those that have no value.

        In a request, a variable with no value comes to match anything.
        """
        met: set[str] = set()
        if self._values or any(take.settings.vars for take in cassette.takes):
            for event in cassette.events:
                self._fill_event(event, met)
        return met & self._values.keys(), met - self._values.keys()

    def _placeholder_for(self, found: re.Match[str]) -> str:
        placeholder = self._placeholders.get(found[0], found[0])
        # The next value may need encoding here, though this one does not.
        is_in_url = found.string.endswith("file://", 0, found.start())
        if is_in_url and placeholder != found[0] and quote(found[0]) == found[0]:
            return f"{placeholder[:-1]}:url>"
        return placeholder

    def _fill_event(self, event: Event, met: set[str]) -> None:
        def value(found: re.Match[str]) -> str:
            name = found[1]
            if name in self._values:
                met.add(name)
                return _spelled(self._values[name], found[2] or "")
            if name not in event.session.take.settings.vars:
                return found[0]
            met.add(name)
            return f"{MARK}{name}>" if event.sender == "client" else found[0]

        def in_json(found: re.Match[str]) -> str:
            return _escaped(value(found))

        if (message := event.message) is not None and _MARK in message.raw:
            text = message.raw.decode(errors="surrogateescape")
            text = VARIABLE.sub(value if message.kind == "noise" else in_json, text)
            event.message = Message(text.encode(errors="surrogateescape"))
        headers = event.http.headers if event.http else {}
        for name in filter(is_mirrored, headers):
            if VARIABLE.search(plain := decode_mirrored(headers[name])):
                headers[name] = encode_mirrored(VARIABLE.sub(value, plain))


def variables_in(cassette: Cassette) -> dict[Take, set[str]]:
    """The variables that the messages of each take hold."""
    found: dict[Take, set[str]] = {each: set() for each in cassette.takes if each.settings.vars}
    for event in cassette.events if found else ():
        take, message = event.session.take, event.message
        if take in found and message is not None and _MARK in message.raw:
            names = (each[1] for each in VARIABLE.finditer(message.raw.decode(errors="replace")))
            found[take].update(each for each in names if each in take.settings.vars)
    return found


def _checked(name: str, text: str) -> str:
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise UsageError(f"--var '{name}': a name holds letters, digits and _ only")
    if not (text := text.rstrip("/\\")):
        raise UsageError(f"--var {name}: the value is empty, or only a slash")
    if not text.isprintable():
        raise UsageError(f"--var {name}: the value holds a character that is not printable")
    return text


def _escaped(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]


def _spelled(text: str, form: str) -> str:
    import json

    return quote(text) if form == ":url" else json.dumps(text)[1:-1] if form == ":json" else text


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
    return (
        f"(?:{before})" * text[0].isalnum() + re.escape(text) + f"(?:{after})" * text[-1].isalnum()
    )
