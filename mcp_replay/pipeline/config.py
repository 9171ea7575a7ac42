"""The one description of a pipeline. Commands, the Python API and the plugin only fill it in."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cassette.format import ServerDescription, TakeSettings
from mcp_replay.cassette.reader import Cassette, read_cassette
from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import McpReplayError, OptionError
from mcp_replay.protocol.text_patterns import pattern_in
from mcp_replay.redaction.redactor import Redactor, redactor_for
from mcp_replay.replay.config import ReplayConfig, check_pointers
from mcp_replay.replay.usable_takes import usable_part
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.utils.bundled import EMPTY_SERVER, find_cassette, is_bundled
from mcp_replay.utils.files import has_content, safe_name
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.options import Option, Section

if TYPE_CHECKING:
    from mcp_replay.faults.scenario.format import ScenarioSource
    from mcp_replay.transports.live.server import Server

IgnoreResult = Annotated[
    Sequence[str],
    Option(
        "Compare answers without this field, as /now, or without the text that re:REGEX matches.",
        "WHAT",
        Section.MATCHING,
    ),
]


class RedactionConfig(Struct, frozen=True):
    """What to remove from cassettes and logs besides the secrets that the default rules find."""

    SECTION = Section.SECRETS

    redact: Annotated[Sequence[str], Option("Also remove text that matches.", "REGEX")] = ()
    redact_env: Annotated[Sequence[str], Option("Also remove this variable's value.", "NAME")] = ()
    keep: Annotated[
        Sequence[str],
        Option("Do not redact values with this name, JSON pointer or pattern.", "WHAT"),
    ] = ()
    no_default_redaction: Annotated[bool, Option("Apply only --redact and --redact-env.")] = False


class BegunTake(NamedTuple):
    """A take that several processes add to."""

    id: str
    recorded: str
    began: float = 0  # On the monotonic clock. Each of those processes sets it.


class RecordConfig(Struct, frozen=True):
    """Where and how the live server is recorded. Without a path, nothing is recorded."""

    path: Path | None = None
    ignore_result: IgnoreResult = ()
    overwrite: bool = False
    oauth: bool = False  # The client signs in by itself.
    traits: Sequence[str] = ()  # Of a captured server.
    begun: BegunTake | None = None

    def __post_init__(self) -> None:
        example = "/structuredContent/created, or a pattern, such as 're:[0-9a-f]{40}'"
        for each in self.ignore_result:
            try:
                pattern = pattern_in(each)
            except ValueError as error:
                raise OptionError("ignore_result", f" '{each}': {error}") from None
            if pattern is None:
                check_pointers("ignore_result", [each], "result", example)


class PipelineConfig(Struct, frozen=True, kw_only=True):
    """Everything needed to build a pipeline, as plain data that can be pickled.

    With a cassette and a path to record to, the server answers what the cassette lacks.
    """

    name: str = ""  # Of the server, if it is one of a folder.
    position: int = 0  # Its place among those in their configuration file, from 1.
    listener: ListenerConfig = field(default_factory=ListenerConfig)
    cassette: str | None = None
    server: "Server | None" = None
    other_servers: "Sequence[Server]" = ()  # The client may pass their secrets on to this one.
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    recording: RecordConfig = field(default_factory=RecordConfig)
    redaction: RedactionConfig = field(default_factory=RedactionConfig)
    faults: "Sequence[ScenarioSource]" = ()
    answers: "Sequence[ScenarioSource]" = ()
    fault_postponement: float = 0  # With it, `chaos` tells a timeout from a backoff.
    journal: Path | None = None
    share_session: bool = False
    # Whether a stdio server's stderr becomes lines of our log. Otherwise it only loses its secrets.
    redacts_server_log: bool = False
    is_relayed: bool = False  # For `--live`: the traffic is only searched for secrets.
    test: str = ""  # The running test, whose takes are preferred in a shared cassette.
    remedy: str | None = None  # The advice in a miss report. By default, to run `record`.
    only_warns: bool = False  # An inexact answer is given, for a person to read with its warning.
    refusals_are_misses: bool = True  # If not, a request that breaks the protocol gets a warning.
    logs_misses: bool = True
    offers_loose: bool = True  # A miss report may advise `loose` or `match`.
    # All connections are one client's, and go on from each other. The journal gets the traffic and
    # the misses, and its reader judges the run and sums it up.
    is_run: bool = False
    # One of the servers that a client has connected to by itself. The options are for all of them,
    # and a client that passes may have expected this one to answer nothing.
    is_captured: bool = False
    logs_whole_calls: bool = False
    shares_secrets: bool = False  # The runs of one process tell each other their secrets.
    takes_added_answers: bool = False  # Answers may be added through the journal.
    option_style: OptionStyle = OptionStyle.FLAG

    @property
    def source(self) -> Literal["cassette", "server", "answers"]:
        """What stands behind the written answers. With "answers", nothing does."""
        if self.cassette is not None:
            return "cassette"
        return "answers" if self.server is None else "server"

    def check_faults(self) -> None:
        from mcp_replay.faults.scenario.loading import load_scenario
        from mcp_replay.faults.scenario.sides import check_sides

        is_proxy = self.source == "server" and self.recording.path is None and not self.is_run
        for source in self.faults:
            check_sides(load_scenario(source), is_proxy=is_proxy)

    def for_run(self) -> "PipelineConfig":
        """For a process that serves one client or one test, whose output may be saved."""
        return replace(self, is_run=True, redacts_server_log=True)

    @property
    def name_for_rules(self) -> str:
        """What `when.server` knows the server by. `wrap` names it only through its cassette."""
        entry = self.server and self.server.config and self.server.config[1]
        return self.name or entry or Path(self.cassette or "").stem

    def load_cassette(self, *, is_outline: bool = False) -> Cassette:
        if self.replay.on_miss == "live" and self.server is None and not self.name:
            raise OptionError("on_miss", " live needs a live server. Name one, as for recording")
        if self.cassette is None:
            return read_cassette(EMPTY_SERVER)
        path = Path(self.cassette).expanduser()
        if self.name and not has_content(path):
            return Cassette(path)  # It is no error unless the client calls that server.
        return read_cassette(find_cassette(self.cassette), is_outline=is_outline)

    def cassette_to_replay(self, *, is_outline: bool = False) -> Cassette:
        """Without the takes that this run cannot use."""
        cassette = self.load_cassette(is_outline=is_outline)
        is_named = self.server is not None and not is_bundled(self.cassette or "")
        server = self.server_description() if is_named else None
        with self.naming_server():
            return usable_part(
                cassette,
                server,
                self.replay.variables,
                test=self.test,
                needs_values=not self.only_warns,
                style=self.option_style,
            )

    @contextlib.contextmanager
    def naming_server(self) -> Iterator[None]:
        """Makes an error in the block say which server of a folder it is about."""
        try:
            yield
        except McpReplayError as error:
            error.place = f"server '{self.name}': " if self.name else ""
            raise

    def redactor(self) -> Redactor:
        """A new redactor, which knows the secrets in the environment and those of the servers."""
        rules, own = self.redaction, self.server.environment if self.server else {}
        others = {
            name: part for each in self.other_servers for name, part in each.environment.items()
        }
        redactor = redactor_for(
            rules.redact,
            rules.redact_env,
            others | os.environ | own,
            defaults=not rules.no_default_redaction,
            keep=rules.keep,
        )
        for server in filter(None, (*self.other_servers, self.server)):
            redactor.learn_environment(server.environment)
            redactor.learn_secrets(server.secrets)
            redacted_server(redactor, server.description())
            if server.url and self.is_run:
                from mcp_replay.auth.store import grants_for

                for grant in grants_for(server.url):  # The client's saved output may hold a token.
                    for name, secret in grant.secrets().items():
                        redactor.placeholders.watch(secret, name)
        return redactor

    def server_description(self) -> ServerDescription | None:
        """The live server as a take would describe it, with secrets and variables replaced."""
        redactor = self.redactor().with_variables(self.replay.variables)
        server = self._with_recorded_transport().server
        return redacted_server(redactor, server.description()) if server else None

    def with_known_transport(self) -> "PipelineConfig":
        """For a server that may fall back. A replay does not contact it, and goes by its takes."""
        config = self._with_recorded_transport()
        if config.server is None or (self.cassette is not None and self.recording.path is None):
            return config
        return replace(config, server=config.server.with_probed_transport())

    def _with_recorded_transport(self) -> "PipelineConfig":
        if self.server is not None and self.server.may_fall_back and self.cassette is not None:
            for take in reversed(take_lines(Path(self.cassette).expanduser())):
                if take.server and take.server.url:
                    transport = take.server.transport
                    server = replace(self.server, transport=transport, may_fall_back=False)
                    return replace(self, server=server)
        return self

    def take_settings(self) -> TakeSettings:
        return TakeSettings(
            ignore=list(self.replay.ignore),
            ignore_result=list(self.recording.ignore_result),
            vars=self.replay.variables.names,
            redact_env=list(self.redaction.redact_env),
            redact=bool(self.redaction.redact),
            keep=list(self.redaction.keep),
            read_only=list(self.replay.read_only),
            oauth=self.recording.oauth,
            test=self.test,
            name=self.name if self.name and safe_name(self.name) != self.name else "",
            position=self.position,
            traits=list(self.recording.traits),
        )
