"""Keeps the secrets of a cassette that was made by hand out of the reports that quote it."""

import msgspec

from mcp_replay.cassette.reader import Cassette, RecordedEvent
from mcp_replay.cassette.redacting import learn_settings, redacted_server
from mcp_replay.redaction.redactor import Redactor


def learn_secrets(cassette: Cassette, redactor: Redactor) -> None:
    """A value may occur before the line that shows it to be a secret."""
    learn_settings(redactor, cassette)
    for take in cassette.takes:
        if take.server is not None:
            redacted_server(redactor, take.server)
    for event in cassette.events:
        if event.http is not None:
            redactor.learn_headers(event.http.as_request().headers)
        if event.message is not None:
            redactor.message(event.message)


def without_secrets(cassette: Cassette, redactor: Redactor) -> Cassette:
    """A redacted copy, or the same object if it holds no secret."""
    copies: dict[RecordedEvent, RecordedEvent] = {}
    for event in cassette.events:
        copy = copies[event] = msgspec.structs.replace(event)
        copy.request = event.request and copies[event.request]
        copy.message = event.message and redactor.message(event.message)
        if event.end is not None and event.end.reason:
            copy.end = msgspec.structs.replace(event.end, reason=redactor.text(event.end.reason))
    if all(copy.message is each.message and copy.end == each.end for each, copy in copies.items()):
        return cassette
    return msgspec.structs.replace(cassette, events=list(copies.values()))
