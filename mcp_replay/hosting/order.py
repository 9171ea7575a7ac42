"""All that a hosted process needs, since its client gives it no arguments or environment."""

import os
from pathlib import Path

import msgspec

from mcp_replay.cassette.format import ServerDescription, TakeSettings
from mcp_replay.cassette.redaction.redactor import Redactor, redactor_for
from mcp_replay.cassette.variables import Variables
from mcp_replay.pipeline.take_plan import BegunTake, TakePlan
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.transports.live.server import Server

ORDER_FILE, JOURNAL_FILE, LOG_FILE = "order", "journal.jsonl", "server.log"


class Order(msgspec.Struct, kw_only=True):
    """With a cassette and `recording_into`, only what the cassette lacks is recorded."""

    transport: Transport  # The client's.
    cassette: str | None = None
    server: Server | None = None
    faults: tuple[str, ...] = ()
    settings: TakeSettings = msgspec.field(default_factory=TakeSettings)
    variables: Variables = msgspec.field(default_factory=Variables)
    adapt_era: bool = False
    speed: float | None = None
    limit: int = DEFAULT_MAX_MESSAGE_SIZE
    redact: tuple[str, ...] = ()
    redacts_by_default: bool = True
    recording_into: tuple[Path, BegunTake] | None = None
    is_for_python: bool = False  # Then calls are kept, and advice names keyword arguments.
    remedy: str | None = None  # For a miss.

    def redactor(self) -> Redactor:
        environment = os.environ | (self.server.environment if self.server else {})
        redactor = redactor_for(
            self.redact,
            self.settings.redact_env,
            environment,
            defaults=self.redacts_by_default,
            keep=self.settings.keep,
        )
        redactor.learn_secrets(self.server.secrets if self.server else {})
        redactor.learn_headers(self.server.headers if self.server else {})
        if self.server is not None and self.server.url:
            from mcp_replay.auth.store import grants_for

            for grant in grants_for(self.server.url):
                for name, secret in grant.secrets().items():
                    redactor.placeholders.watch(secret, name)
        return redactor

    def server_description(self) -> ServerDescription | None:
        """As a take would hold it."""
        if self.server is None:
            return None
        return self.redactor().hiding(self.variables).server(self.server.description())

    def take_plan(self, path: Path, redactor: Redactor) -> TakePlan:
        assert self.server is not None
        return TakePlan(path, self.server, self.settings, redactor.hiding(self.variables))

    def check(self) -> None:
        """Mistakes are found here, and not behind the client's back."""
        from mcp_replay.cassette.reader import read_cassette
        from mcp_replay.faults.scenario.loading import load_scenario
        from mcp_replay.utils.bundled import find_cassette

        self.redactor()
        for name in self.faults:
            load_scenario(name)
        if self.cassette is not None:
            read_cassette(find_cassette(self.cassette))
        elif self.server is not None:
            self.server.check()
