"""The options of `run` and `chaos`, which serve for as long as the user's client runs."""

import os
from dataclasses import dataclass, replace
from typing import Annotated

import typer
from typer import Option

from mcp_replay.cli.options.common import (
    USUAL_SIZE,
    MaxMessageSize,
    SecrecyOptions,
    refuse_replay_options,
)
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.replay.config import Caller, ReplayConfig
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.utils.flags import as_arguments


def client_words(context: typer.Context) -> list[str]:
    if context.args and context.obj["words"]:
        raise UsageError(
            f"unexpected argument '{context.args[0]}'. Repeat an option to give it more values"
        )
    if not context.obj["words"]:
        raise UsageError(
            "give the client's command last, after --, as: -- python client.py {command}"
        )
    program = context.obj["words"][0]
    if " " in program and not os.path.exists(program):
        raise UsageError(
            "cannot start the client: give its command and each argument as separate words"
        )
    return list(context.obj["words"])


@dataclass
class HostingOptions:
    """How the user's client connects to the server that we host for it."""

    listen: Annotated[
        Transport | None,
        Option(help="The client's transport. Default: http with {url}, else stdio."),
    ] = None
    max_message_size: MaxMessageSize = USUAL_SIZE

    def config(
        self,
        cassette: str | None,
        replay: ReplayConfig,
        server: ServerOptions,
        secrecy: SecrecyOptions,
    ) -> PipelineConfig:
        if cassette is None:
            refuse_replay_options(replay, "a cassette")
        return PipelineConfig(
            listener=ListenerConfig(limit=parse_limit(self.max_message_size)),
            cassette=cassette,
            server=server.resolve_if_named(),
            replay=replay,
            redaction=secrecy.redaction,
            caller=Caller(is_hosted=True),
        )

    def arguments(self, config: PipelineConfig, server: ServerOptions) -> list[str]:
        """The command-line arguments that reproduce this config, with secrets redacted."""
        redactor, words = config.redactor(), [config.cassette] if config.cassette else []
        if config.server is not None:
            words += server.arguments(redactor.server(config.server.description()))
        words += [f"--listen={self.listen}"] * bool(self.listen)
        if self.max_message_size != USUAL_SIZE:
            words.append(f"--max-message-size={self.max_message_size}")
        patterns = list(map(redactor.text, config.redaction.redact))
        words += as_arguments(replace(config.redaction, redact=patterns))
        return words + list(map(redactor.text, as_arguments(config.replay)))
