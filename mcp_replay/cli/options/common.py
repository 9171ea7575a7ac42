"""The options for listening, faults, redaction and logs, and checks that many commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cli.signatures import Argument
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig, RedactionConfig
from mcp_replay.pipeline.options import USUAL_SIZE, Answers, Faults, MaxMessageSize
from mcp_replay.protocol.eras import VERSIONS
from mcp_replay.transports.listeners.config import LOOPBACK, ListenerConfig, parse_limit
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import is_loopback
from mcp_replay.utils.options import Option, Section

if TYPE_CHECKING:
    from mcp_replay.transports.live.server import Server

CassetteName = Annotated[str, Argument("CASSETTE", "A file, or the bundled cassette 'demo'.")]
CassetteOrFolder = Annotated[
    str, Argument("CASSETTE", "A file, a folder with one for each server, or 'demo'.")
]
Cassettes = Annotated[
    Sequence[str], Argument("CASSETTE", "A file, a folder or a tree of them, or 'demo'.")
]
Overwrite = Annotated[bool, Option("Replace the cassette on success, instead of adding a take.")]
ProtocolVersion = Annotated[
    str | None, Option(f"One of {', '.join(VERSIONS)}. Default: detected.", "DATE")
]
OptionalCassette = Annotated[
    str | None,
    Argument(
        "CASSETTE",
        "A file, a folder with one for each server, or 'demo'. Not needed with --answers.",
    ),
]


def require_source(cassette: str | None, answers: Sequence[str]) -> None:
    """Without a cassette, the answers stand alone, or in front of the live server."""
    if cassette is None and not answers:
        raise UsageError("give a CASSETTE, such as session.jsonl or demo, or give --answers FILE")


def port_option(text: str, variable: str = "") -> Option:
    return Option(text, "N", Section.OWN, least=0, most=65535, variable=variable)


def check_version(version: str | None) -> None:
    if version not in (None, *VERSIONS):
        raise UsageError(f"--protocol-version is one of {', '.join(VERSIONS)}")


def refuse_dash(path: Path | None) -> None:
    if str(path) == "-":
        raise UsageError("--output names a file. For stdout, leave it out, or give /dev/stdout")


class ListenOptions(Struct):
    """Where clients connect: stdio, or a port and who may use it."""

    SECTION = Section.EXPOSURE

    port: Annotated[
        int | None, port_option("Serve HTTP on this port, not stdio; 0 picks one. Prints the URL.")
    ] = None
    host: Annotated[str | None, Option(f"Address to bind. Default: {LOOPBACK}.", "ADDRESS")] = None
    allow_host: Annotated[Sequence[str], Option("Also accept this Host.", "NAME")] = ()
    allow_origin: Annotated[Sequence[str], Option("Allow this Origin.", "ORIGIN")] = ()
    max_message_size: MaxMessageSize = USUAL_SIZE
    share_token: Annotated[bool, Option("Let clients on other machines use your token.")] = False

    def guarded(self, server: "Server", *, signs_in: bool) -> "Server":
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
        if not is_loopback(self._host):
            logs.warning(f"--host {self._host}: anyone who can reach this port can use the server")
        return ListenerConfig(self.port, self._host, self.allow_host, self.allow_origin, limit)


class SecrecyOptions(Struct):
    """What to redact from cassettes and logs, and the format of the logs."""

    redaction: RedactionConfig = field(default_factory=RedactionConfig)
    log_format: Annotated[
        logs.LogFormat, Option("The format of the logs on stderr.", section=Section.OTHER)
    ] = "text"


class FaultOptions(Struct):
    """The scenarios to inject, the written answers, and the journal that keeps their counters."""

    faults: Faults = ()
    answers: Answers = ()
    journal: Annotated[
        Path | None, Option("Keep the fault counters here, across restarts.", "FILE")
    ] = None

    def apply(self, config: PipelineConfig) -> PipelineConfig:
        if self.journal is not None and not (self.faults or self.answers):
            raise UsageError("--journal needs --faults or --answers")
        journal = self.journal and self.journal.expanduser()
        return replace(config, faults=self.faults, answers=self.answers, journal=journal)
