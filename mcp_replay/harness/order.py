"""All that a hosted process needs, since its client gives it no arguments or environment."""

import os
import re

import msgspec

from mcp_replay.cassette.redaction import Redactor
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.transports.servers import Server

ORDER_FILE, JOURNAL_FILE, LOG_FILE = "order", "journal.jsonl", "server.log"


class Order(msgspec.Struct, kw_only=True):
    transport: Transport  # The client's.
    cassette: str | None = None
    server: Server | None = None
    faults: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    speed: float | None = None
    limit: int = DEFAULT_MAX_MESSAGE_SIZE
    redact: tuple[str, ...] = ()
    redact_env: tuple[str, ...] = ()
    redacts_by_default: bool = True

    def redactor(self) -> Redactor:
        environment = os.environ | (self.server.environment if self.server else {})
        secrets = {name: environment[name] for name in self.redact_env}
        patterns = list(map(re.compile, self.redact))
        redactor = Redactor(patterns, secrets, defaults=self.redacts_by_default)
        redactor.learn_environment(environment)
        redactor.learn_headers(self.server.headers if self.server else {})
        return redactor
