"""The options for listening, faults, redaction and logs, and checks that many commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig, RedactionConfig
from mcp_replay.protocol.eras import VERSIONS
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig, parse_limit
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback
from mcp_replay.utils.flags import Flag, as_arguments
from mcp_replay.utils.units import format_size, parse_duration

CassetteName = Annotated[
    str, Argument(metavar="CASSETTE", help="A file, or the bundled cassette 'demo'.")
]
CassetteOrFolder = Annotated[
    str, Argument(metavar="CASSETTE", help="A file, a folder with one for each server, or 'demo'.")
]
Timeout = Annotated[str, Option(metavar="TIME", help="How long each request may take.")]
Overwrite = Annotated[bool, Flag("Replace the cassette on success, instead of adding a take.")]
ProtocolVersion = Annotated[
    str | None, Option(metavar="DATE", help=f"One of {', '.join(VERSIONS)}. Default: detected.")
]
MaxMessageSize = Annotated[str, Option(metavar="SIZE", help="Refuse a larger message.")]
Mode = Annotated[
    str | None,
    Option(metavar="MODE", help="none, once, new_episodes or all. Also MCP_REPLAY_RECORD_MODE."),
]
USUAL_SIZE = format_size(DEFAULT_MAX_MESSAGE_SIZE)
Faults = Annotated[
    Sequence[str], Flag("A scenario file, or a name from 'faults list'. Repeatable.", "FILE|NAME")
]
Answers = Annotated[Sequence[str], Flag("Written answers, as YAML or Python. Repeatable.", "FILE")]
OptionalCassette = Annotated[
    str | None,
    Argument(
        metavar="[CASSETTE]",
        help="A file, a folder with one for each server, or 'demo'. Not needed with --answers.",
    ),
]


def require_source(cassette: str | None, answers: Sequence[str]) -> None:
    """Without a cassette, the answers stand alone, or in front of the live server."""
    if cassette is None and not answers:
        raise UsageError("give a CASSETTE, such as session.jsonl or demo, or give --answers FILE")


def port_option(text: str, envvar: str | None = None) -> Any:
    return Option(min=0, max=65535, metavar="N", envvar=envvar, show_default=False, help=text)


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


def refuse_replay_options(replay: ReplayConfig, needed: str) -> None:
    """Raise if a replay option is given to a command whose source is a live server."""
    if words := as_arguments(replay):
        raise UsageError(f"{words[0].partition('=')[0]} needs {needed}")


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
    """Where clients connect: stdio, or a port and who may use it."""

    port: Annotated[
        int | None, port_option("Serve HTTP on this port, not stdio; 0 picks one. Prints the URL.")
    ] = None
    host: Annotated[str | None, Flag(f"Address to bind. Default: {LOOPBACK}.", "ADDRESS")] = None
    allow_host: Annotated[Sequence[str], Flag("Also accept this Host. Repeatable.", "NAME")] = ()
    allow_origin: Annotated[Sequence[str], Flag("Allow this Origin. Repeatable.", "ORIGIN")] = ()
    max_message_size: MaxMessageSize = USUAL_SIZE
    share_token: Annotated[bool, Flag("Let clients on other machines use your token.")] = False

    def guarded(self, server: Server, *, signs_in: bool) -> Server:
        """Keeps the user's token from clients on other machines, unless `--share-token`."""
        is_exposed = bool(server.url) and not is_loopback(self._host)
        if self.share_token and not is_exposed:
            raise UsageError(
                "--share-token needs an HTTP server, and a --host that is not loopback"
            )
        if self.share_token or not is_exposed or "authorization" in server.headers:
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
        for origin in self.allow_origin:
            if origin not in ("*", "null") and "://" not in origin:
                raise UsageError(f"--allow-origin '{origin}': write it like https://{origin}")
        limit = parse_limit(self.max_message_size)
        if not is_loopback(host := self._host):
            logs.warning(f"--host {host}: anyone who can reach this port can use the server")
        return ListenerConfig(self.port, host, self.allow_host, self.allow_origin, limit)


@dataclass
class SecrecyOptions:
    """What to redact from cassettes and logs, and the format of the logs."""

    redaction: RedactionConfig = field(default_factory=RedactionConfig)
    log_format: Annotated[logs.LogFormat, Option(help="Format of the logs on stderr.")] = "text"


@dataclass
class FaultOptions:
    """The scenarios to inject, the written answers, and the journal that keeps their counters."""

    faults: Faults = ()
    answers: Answers = ()
    journal: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the fault counters here, across restarts.")
    ] = None

    def apply(self, config: PipelineConfig) -> PipelineConfig:
        if self.journal is not None and not (self.faults or self.answers):
            raise UsageError("--journal needs --faults or --answers")
        journal = self.journal and self.journal.expanduser()
        return replace(config, faults=self.faults, answers=self.answers, journal=journal)
