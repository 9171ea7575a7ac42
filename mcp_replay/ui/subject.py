"""What the page is about: a live server or a cassette."""

from dataclasses import dataclass

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.ui.hidden_secrets import HiddenSecrets


@dataclass(frozen=True, slots=True)
class PageSubject:
    """The server or cassette that the page shows, with secrets redacted."""

    title: str
    naming: list[str]  # The arguments that select it in a client command, such as `tool call`.
    listening: list[str]  # The command that would serve it with faults.
    server: ServerDescription | None
    is_http_server: bool
    secrets: HiddenSecrets
    recorded: list[RecordedCall] | None = None
    methods: frozenset[str] = frozenset()  # The methods that the cassette holds.
    cassette: Cassette | None = None
    content: bytes = b""  # Of the cassette's file.
