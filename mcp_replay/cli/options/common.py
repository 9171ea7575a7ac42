"""The options for listening, redaction and logs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mcp_replay.cassette.redaction.redactor import Redactor, redactor_for
from mcp_replay.errors import UsageError
from mcp_replay.protocol.eras import VERSIONS
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback
from mcp_replay.utils.units import format_size, parse_duration, parse_size

CassetteName = Annotated[
    str, Argument(metavar="CASSETTE", help="A file, or the bundled cassette 'demo'.")
]
Timeout = Annotated[str, Option(metavar="TIME", help="How long each request may take.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the cassette at a good end, not add a take.")
]
ProtocolVersion = Annotated[
    str | None, Option(metavar="DATE", help=f"One of {', '.join(VERSIONS)}. Default: found.")
]
Strict = Annotated[
    bool, Option("--strict", help="Fail on a wrong order, a repeat or an unplayed call.")
]


def seconds_of(text: str, flag: str) -> float:
    try:
        seconds = parse_duration(text)
    except UsageError as error:
        raise UsageError(f"{flag}: {error}") from None
    if seconds == 0:
        raise UsageError(f"{flag} must be above 0")
    return seconds


def check_version(version: str | None) -> None:
    if version not in (None, *VERSIONS):
        raise UsageError(f"--protocol-version is one of {', '.join(VERSIONS)}")


def refuse_dash(path: Path | None) -> None:
    if str(path) == "-":
        raise UsageError("--output names a file. For stdout, leave it out, or give /dev/stdout")


def words_after_dashes(context: typer.Context) -> list[str]:
    if context.args:
        raise UsageError(f"too many arguments. {_place_for(context.args[0], context)}")
    return list(context.obj["words"])


def _place_for(word: str, context: typer.Context) -> str:
    if word.startswith(("http://", "https://")):
        return "Give a server's URL as --url URL"
    flags = {flag for each in context.command.params for flag in each.opts}
    if "--cassette" in flags and (word.endswith(".jsonl") or word == "demo"):
        return "Give a cassette as --cassette FILE"
    return "A server's command goes last, after --"


def refuse_words(context: typer.Context, takes: str = "one cassette") -> None:
    if context.args or context.obj["words"]:
        raise UsageError(f"too many arguments: {context.info_name} takes {takes}")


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
        format_size(DEFAULT_MAX_MESSAGE_SIZE)
    )
    share_token: Annotated[
        bool, Option("--share-token", help="Add your token also for clients on other machines.")
    ] = False

    def guarded(self, server: Server, *, signs_in: bool) -> Server:
        """Whoever reaches the listener acts with the token that it adds."""
        if self.share_token and (is_loopback(self._host) or not server.url):
            raise UsageError(
                "--share-token needs an HTTP server, and a --host that is not loopback"
            )
        if (
            self.share_token
            or is_loopback(self._host)
            or not server.url
            or "authorization" in server.headers
        ):
            return server
        from mcp_replay.auth.store import grants_for

        if signs_in or grants_for(server.url):
            raise UsageError(
                f"--host {self._host} would let anyone who reaches this port act with your token. "
                "If you mean that, give --share-token"
            )
        return replace(server, sign_in=None)

    @property
    def _host(self) -> str:
        return (self.host or LOOPBACK).strip("[]")

    def resolve(self) -> ListenerConfig:
        if self.port is None and (self.host or self.allow_host or self.allow_origin):
            raise UsageError("--host, --allow-host and --allow-origin need --port")
        for origin in self.allow_origin or ():
            if origin not in ("*", "null") and "://" not in origin:
                raise UsageError(f"--allow-origin '{origin}': write it like https://{origin}")
        try:
            limit = parse_size(self.max_message_size)
        except UsageError as error:
            raise UsageError(f"--max-message-size: {error}") from None
        if not is_loopback(host := self._host):
            logs.warning(f"--host {host}: anyone who can reach this port can use the server")
        return ListenerConfig(
            self.port, host, self.allow_host or (), self.allow_origin or (), limit
        )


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
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="WHAT",
            help="Do not remove what has this name, JSON pointer or pattern. Repeatable.",
        ),
    ] = None
    no_default_redaction: Annotated[
        bool,
        Option("--no-default-redaction", help="Remove only what --redact and --redact-env name."),
    ] = False
    log_format: Annotated[logs.LogFormat, Option(help="Format of the logs on stderr.")] = "text"

    def apply(self, server: Server | None = None) -> Redactor:
        """Set up the logs, and return the redactor that they use."""
        logs.configure(self.log_format, str)
        redactor = redactor_for(
            self.redact or (),
            self.redact_env or (),
            os.environ | (server.environment if server else {}),
            defaults=not self.no_default_redaction,
            keep=self.keep or (),
        )
        redactor.learn_secrets(server.secrets if server else {})
        logs.configure(self.log_format, redactor.text)
        return redactor
