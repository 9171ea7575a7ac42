"""Applies a redactor to what a take says about itself: its server and its saved options."""

import os

import msgspec

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.reader import Cassette
from mcp_replay.redaction.redactor import Redactor


def redacted_server(redactor: Redactor, server: ServerDescription) -> ServerDescription:
    """Replay never reads this description, so parts that only might be secret go too."""
    return msgspec.structs.replace(
        server,
        headers=redactor.server_headers(server.headers),
        config=server.config and (redactor.text(server.config[0]), server.config[1]),
        url=server.url and redactor.server_url(server.url),
        command=redactor.command(server.command),
    )


def learn_settings(redactor: Redactor, cassette: Cassette) -> None:
    """Apply the `--redact-env` and `--keep` options that were saved in the cassette."""
    for take in cassette.takes:
        redactor.keep.add(take.settings.keep)
        names = filter(os.environ.get, take.settings.redact_env)
        redactor.learn_secrets({name: os.environ[name] for name in names})
