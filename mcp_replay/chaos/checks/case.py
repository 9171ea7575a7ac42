"""What every check is given."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.reference import Reference
from mcp_replay.chaos.requests import RunView
from mcp_replay.chaos.trials import Trial
from mcp_replay.faults.scenario.format import output_masks


@dataclass(frozen=True, slots=True)
class Criteria:
    """The options that say what is asked of the client. A scenario's `expect` adds to them."""

    clean_exits: Collection[int] = ()
    fail_on: Collection[str] = ()
    continues: bool = False
    masks: Sequence[re.Pattern[str]] = ()


@dataclass(frozen=True, slots=True)
class Case:
    """One run of the client, with what is asked of it and the runs to compare it with."""

    trial: Trial
    view: RunView
    reference: Reference
    criteria: Criteria

    @property
    def run(self) -> ClientRun:
        return self.view.run

    @property
    def clean(self) -> RunView:
        return self.reference.clean

    @property
    def is_clean(self) -> bool:
        return self.view is self.clean

    @property
    def continues(self) -> bool:
        return self.criteria.continues or self.trial.expect.continues

    @property
    def masks(self) -> list[re.Pattern[str]]:
        own = output_masks(self.trial.expect.ignore_output, "ignore_output")
        return [*self.criteria.masks, *own]

    def has_usual_output(self) -> bool | None:
        """None if two clean runs differ. It may run the client again."""
        return self.reference.has_usual_output(self.run, self.masks)
