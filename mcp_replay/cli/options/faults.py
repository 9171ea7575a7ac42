"""The options that switch faults on."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mcp_replay.errors import UsageError
from mcp_replay.journal import Journal
from mcp_replay.transports.listeners.config import ListenerConfig

if TYPE_CHECKING:
    from mcp_replay.faults.injector import FaultInjector

Faults = Annotated[
    list[str] | None,
    Option(metavar="FILE|NAME", help="A scenario, or one from 'faults list'. Repeatable."),
]


@dataclass
class FaultOptions:
    faults: Faults = None
    journal: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the fault counters here, across restarts.")
    ] = None

    def resolve(self, listening: ListenerConfig) -> "FaultInjector | None":
        if not self.faults:
            if self.journal is not None:
                raise UsageError("--journal needs --faults")
            return None
        from mcp_replay.faults.injector import FaultInjector

        journal = Journal(self.journal and self.journal.expanduser())
        return FaultInjector(self.faults, journal, on_stdio=listening.port is None)
