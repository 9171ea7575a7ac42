"""Finds the <var:NAME> placeholders of a cassette, and fills them in for a replay."""

import re
from collections.abc import Mapping

from mcp_replay.cassette.reader import Cassette, RecordedEvent, Take
from mcp_replay.protocol.http import decode_mirrored, encode_mirrored, is_mirrored
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import MARK
from mcp_replay.redaction.variables import VARIABLE, Variables, escaped, spelled

_MARK = b"<var:"


def fill_variables(cassette: Cassette, variables: Variables) -> tuple[set[str], set[str]]:
    """Put the values in. Returns the names that were filled, and those that have no value.

    In a request, a variable with no value comes to match anything.
    """
    met: set[str] = set()
    if variables.values or any(take.settings.vars for take in cassette.takes):
        for event in cassette.events:
            _fill_event(event, variables.values, met)
    return met & variables.values.keys(), met - variables.values.keys()


def _fill_event(event: RecordedEvent, values: Mapping[str, str], met: set[str]) -> None:
    def value(found: re.Match[str]) -> str:
        name = found[1]
        if name in values:
            met.add(name)
            return spelled(values[name], found[2] or "")
        if name not in event.session.take.settings.vars:
            return found[0]
        met.add(name)
        return f"{MARK}{name}>" if event.sender == "client" else found[0]

    def in_json(found: re.Match[str]) -> str:
        return escaped(value(found))

    message = event.message
    if message is not None and _MARK in message.raw:
        text = message.raw.decode(errors="surrogateescape")
        text = VARIABLE.sub(value if message.kind == "noise" else in_json, text)
        event.message = Message(text.encode(errors="surrogateescape"))
    headers = event.http.headers if event.http else {}
    for name in filter(is_mirrored, headers):
        plain = decode_mirrored(headers[name])
        if VARIABLE.search(plain):
            headers[name] = encode_mirrored(VARIABLE.sub(value, plain))


def variables_in(cassette: Cassette) -> dict[Take, set[str]]:
    """The variables that the messages of each take hold."""
    found: dict[Take, set[str]] = {each: set() for each in cassette.takes if each.settings.vars}
    if not found:
        return {}
    for event in cassette.events:
        take, message = event.session.take, event.message
        if take in found and message is not None and _MARK in message.raw:
            names = (each[1] for each in VARIABLE.finditer(message.raw.decode(errors="replace")))
            found[take].update(each for each in names if each in take.settings.vars)
    return found
