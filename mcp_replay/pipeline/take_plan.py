"""What to record, where, and with which settings."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.overwrite import ReplacingWriter
from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import CassetteError
from mcp_replay.pipeline.recorder import Recorder
from mcp_replay.protocol.exchange import Source
from mcp_replay.transports.live.server import Server


@dataclass(frozen=True, slots=True)
class BegunTake:
    """One that several processes add to."""

    id: str
    began: float  # On the monotonic clock.


@dataclass(frozen=True, slots=True)
class TakePlan:
    path: Path
    server: Server
    settings: TakeSettings
    redactor: Redactor
    overwrite: bool = False
    begun: BegunTake | None = None
    session_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def open(self) -> CassetteWriter:
        server = self.redactor.server(self.server.description())
        if self.overwrite:
            return ReplacingWriter(self.path, server, self.settings, self.redactor, _mean_the_same)
        begun_take = self.begun.id if self.begun else None
        return CassetteWriter(self.path, server, self.settings, begun_take, self.redactor)

    def recorder(
        self, source: Source, writer: CassetteWriter, on_failure: Callable[[CassetteError], None]
    ) -> Recorder:
        return Recorder(
            source,
            writer,
            self.redactor,
            on_failure,
            is_http_server=self.server.transport == "http",
            session_numbers=self.session_numbers,
            began=self.begun.began if self.begun else None,
        )


def _mean_the_same(old: Path, new: Path) -> bool:
    from mcp_replay.compare.equivalence import mean_the_same

    return mean_the_same(old, new)
