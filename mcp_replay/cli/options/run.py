"""The options of `run` and `chaos`, which serve for as long as the user's client runs."""

import os
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.cli.signatures import AfterDashes
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.options import USUAL_SIZE, Listen, MaxMessageSize
from mcp_replay.pipeline.record_modes import RecordMode
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.runs.markers import check_markers, transport_for
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils import logs
from mcp_replay.utils.options import as_arguments, refuse_given

ClientCommand = Annotated[
    list[str],
    AfterDashes(
        "-- CLIENT ARGS...",
        "Repeat an option to give it more values. The client's command goes last, after --",
    ),
]


def check_client(words: Sequence[str]) -> None:
    if not words:
        raise UsageError(
            "give the client's command last, after --, as: -- python client.py {command}"
        )
    if " " in words[0] and not os.path.exists(words[0]):
        raise UsageError(
            "cannot start the client: give its command and each argument as separate words"
        )


class RunOptions(Struct):
    """How the user's client connects to the server that we start for it."""

    listen: Listen = None
    max_message_size: MaxMessageSize = USUAL_SIZE
    folder: FolderOptions = field(default_factory=FolderOptions)

    def servers(
        self, client: Sequence[str], common: PipelineConfig, server: ServerOptions, mode: RecordMode
    ) -> RunConfig:
        """`common` holds the cassette or the folder, and the options for every server."""
        if common.cassette is None and server.is_named:
            refuse_given(common.replay, "a cassette")
        listener = ListenerConfig(limit=parse_limit(self.max_message_size))
        common = replace(common, listener=listener).for_run()
        if folder := self.folder.resolve(common.cassette, server):
            servers = folder.servers(common, mode, self.listen)
            check_markers(client, list(servers.transports), self.listen)
        else:
            config = replace(common, server=server.resolve_if_named())
            servers = RunConfig.single(config, transport_for(client, self.listen))
        logs.set_redaction(servers.configs[0].redactor().text)
        return servers

    def arguments(
        self, cassette: str | None, config: PipelineConfig, server: ServerOptions
    ) -> list[str]:
        """The command-line arguments that reproduce these servers, with secrets redacted."""
        redactor, words = config.redactor(), [cassette] if cassette else []
        if config.name:
            words += as_arguments(ServerOptions(config=server.config, server=server.server))
            words += as_arguments(self.folder)
        elif config.server is not None:
            words += server.arguments(redacted_server(redactor, config.server.description()))
        words += [f"--answers={each}" for each in config.answers]
        words += as_arguments(self)
        patterns = list(map(redactor.text, config.redaction.redact))
        words += as_arguments(replace(config.redaction, redact=patterns))
        return words + list(map(redactor.text, as_arguments(config.replay)))
