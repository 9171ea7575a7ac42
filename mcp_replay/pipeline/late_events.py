"""Removes from events the values that have proved to be secrets since they were written."""

from collections.abc import Iterable

from mcp_replay.journal import Event
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor

_TEXTS = "text", "label", "reason"


def clean_events(events: Iterable[Event], redactor: Redactor) -> None:
    """Changes them in place."""
    if not redactor.placeholders.has_met_secret:
        return
    echoes = redactor.for_echoes()
    for event in events:
        for field in _TEXTS:
            if text := getattr(event, field, ""):
                setattr(event, field, echoes.excerpt(text))
        if whole := getattr(event, "whole", ""):
            cleaned = echoes.message(Message(whole.encode(errors="replace")))
            setattr(event, "whole", cleaned.raw.decode(errors="replace"))  # noqa: B010
