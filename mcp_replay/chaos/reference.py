"""Further runs of the client, which a check makes when it needs something to compare with."""

import re
import threading
from collections.abc import Callable, Sequence

from mcp_replay.chaos.client_run import ClientRun
from mcp_replay.chaos.requests import Request, RunView
from mcp_replay.chaos.trials import NO_FAULTS
from mcp_replay.faults.fault import Fault
from mcp_replay.faults.scenario.dumping import scenario_of
from mcp_replay.faults.scenario.format import Heading, Scenario, When

# Runs the client under a scenario, with its faults postponed by so many seconds.
RunClient = Callable[[Scenario, float], ClientRun]


class Reference:
    """The clean run, and the runs that were asked for since. Each is made once, by any thread."""

    def __init__(self, clean: ClientRun, run_client: RunClient) -> None:
        self.clean = RunView(clean, NO_FAULTS)
        self._run_client = run_client
        self._runs: dict[object, RunView] = {}
        self._locks: dict[object, threading.Lock] = {}

    def under(self, fault: Fault, usual: Request, postponement: float = 0) -> RunView:
        """With one fault, at one request of the clean run."""
        return self.under_rule(fault, usual.step.trigger(), postponement)

    def under_rule(self, fault: Fault, when: When, postponement: float = 0) -> RunView:
        return self.again(scenario_of(Heading(), [(fault, when)]), postponement)

    def again(self, scenario: Scenario, postponement: float = 0) -> RunView:
        key = scenario.text, postponement
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._runs:
                self._runs[key] = RunView(self._run_client(scenario, postponement), scenario)
            return self._runs[key]

    def has_usual_output(self, run: ClientRun, masks: Sequence[re.Pattern[str]]) -> bool | None:
        """None if two clean runs print different output, so that there is no usual one."""
        usual = sorted(masked_lines(self.clean.run, masks))
        if sorted(masked_lines(run, masks)) == usual:  # Concurrent calls end in any order.
            return True
        return False if sorted(masked_lines(self.again(NO_FAULTS).run, masks)) == usual else None


def masked_lines(run: ClientRun, masks: Sequence[re.Pattern[str]]) -> list[str]:
    text = run.output
    for mask in masks:
        text = mask.sub("", text)
    return [line for line in text.split("\n") if line.strip()]
