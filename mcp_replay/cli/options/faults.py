"""The options that switch faults on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig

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

    def apply(self, config: PipelineConfig) -> PipelineConfig:
        if self.journal is not None and not self.faults:
            raise UsageError("--journal needs --faults")
        journal = self.journal and self.journal.expanduser()
        return replace(config, faults=self.faults or (), journal=journal)
