"""The options for listening, redaction and logs."""

import os
import re
from dataclasses import dataclass
from typing import Annotated

import typer
from typer import Option

from mcp_replay import logs
from mcp_replay.cassette.redaction import Redactor
from mcp_replay.errors import UsageError
from mcp_replay.transports.listening import LOOPBACK, Listening
from mcp_replay.transports.servers import is_loopback
from mcp_replay.units import parse_size

Speed = Annotated[
    float | None,
    Option(metavar="FACTOR", help="1 is the recorded pace, 10 is faster. Default: instant."),
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="POINTER", help="Match without this field, as /arguments/now. Repeatable."),
]


def check_speed(speed: float | None) -> None:
    if speed is not None and not speed > 0:
        raise UsageError("--speed must be above 0. Leave it out for instant replay")


def words_after_dashes(context: typer.Context) -> list[str]:
    if context.args:
        raise UsageError("too many arguments. A server's command goes last, after --")
    return list(context.obj["words"])


def refuse_words(context: typer.Context) -> None:
    if context.args or context.obj["words"]:
        raise UsageError(f"too many arguments: {context.info_name} takes one cassette")


@dataclass
class ListenOptions:
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help="Serve HTTP on this port, not stdio; 0 picks one. Prints the URL.",
        ),
    ] = None
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help=f"Address to bind. Default: {LOOPBACK}.")
    ] = None
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Accept this Host header too. Repeatable.")
    ] = None
    allow_origin: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Accept this Origin too. Repeatable.")
    ] = None
    max_message_size: Annotated[str, Option(metavar="SIZE", help="Refuse a larger message.")] = (
        "256MiB"
    )

    def resolve(self) -> Listening:
        if self.port is None and (self.host or self.allow_host or self.allow_origin):
            raise UsageError("--host, --allow-host and --allow-origin need --port")
        for origin in self.allow_origin or ():
            if origin not in ("*", "null") and "://" not in origin:
                raise UsageError(f"--allow-origin '{origin}': write it like https://{origin}")
        try:
            limit = parse_size(self.max_message_size)
        except UsageError as error:
            raise UsageError(f"--max-message-size: {error}") from None
        host = (self.host or LOOPBACK).strip("[]")
        if not is_loopback(host):
            logs.warning(f"--host {host}: anyone who can reach this port can use the server")
        return Listening(self.port, host, self.allow_host or (), self.allow_origin or (), limit)


@dataclass
class SecrecyOptions:
    redact: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Also remove text that matches. Repeatable."),
    ] = None
    redact_env: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also remove this variable's value. Repeatable."),
    ] = None
    no_default_redaction: Annotated[
        bool,
        Option("--no-default-redaction", help="Remove only what --redact and --redact-env name."),
    ] = False
    log_format: Annotated[logs.LogFormat, Option(help="Format of the logs on stderr.")] = "text"

    def apply(self, server_environment: dict[str, str] | None = None) -> Redactor:
        """Set up the logs, and return the redactor that they use."""
        logs.configure(self.log_format, str)
        environment = os.environ | (server_environment or {})
        for name in self.redact_env or ():
            if not environment.get(name):
                # `--redact-env $TOKEN` passes the secret itself.
                shown = name if re.fullmatch(r"[A-Z_]+[0-9]?", name) else "the name given"
                raise UsageError(f"--redact-env: {shown} is not set in the environment")
        secrets = {name: environment[name] for name in self.redact_env or ()}
        patterns = [_pattern(text) for text in self.redact or ()]
        redactor = Redactor(patterns, secrets, defaults=not self.no_default_redaction)
        redactor.learn_environment(environment)
        logs.configure(self.log_format, redactor.text)
        return redactor


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise UsageError(f"--redact: not a regular expression: {error}") from None
